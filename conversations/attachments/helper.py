"""The tool with which a model looks further into documents that it was not given whole."""

from conversations.attachments import search, wording
from conversations.turn.helpers import Scope
from conversations.turn.prompting import budget
from tools import ToolContext, ToolError, tool


@tool(read_only=True)
def search_documents(context: ToolContext, keywords: str) -> str:
    """Search the attached files for passages.

    Args:
        keywords: Words that the passage would contain, or a place such as "page 12".
    """
    context.keep_private()
    scope = context.scope
    if not isinstance(scope, Scope) or not scope.transcript.documents:
        raise ToolError("This chat has no documents to search.")
    documents = scope.transcript.documents
    places = search.find(documents, {keywords: 1})
    passages = search.passages_at(documents, places)
    found = [passages[place] for place in places if place in passages]
    shown = wording.fitting(found, budget.result_tokens(scope.model))
    return (
        wording.quoted(shown) or "No passage has those words. Try others, in the file's language."
    )
