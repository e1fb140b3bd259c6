from conversations.models.api_key import ApiKey
from conversations.models.attachments import Attachment, IndexShard, Lookup, Passage
from conversations.models.chat_model import ChatModel, ToolVector
from conversations.models.chats import Consent, Conversation, Message, Part, Turn
from conversations.models.eval_case import EvalCase
from conversations.models.jobs import Job
from conversations.models.personal import Assistant, Folder, Preferences
from conversations.models.search import SearchEntry
from conversations.models.servers import ModelServer, ServerKey
from conversations.models.snapshots import Snapshot, SnapshotMessage

__all__ = [
    "ApiKey",
    "Assistant",
    "Attachment",
    "ChatModel",
    "Consent",
    "Conversation",
    "EvalCase",
    "Folder",
    "IndexShard",
    "Job",
    "Lookup",
    "Message",
    "ModelServer",
    "Part",
    "Passage",
    "Preferences",
    "SearchEntry",
    "ServerKey",
    "Snapshot",
    "SnapshotMessage",
    "ToolVector",
    "Turn",
]
