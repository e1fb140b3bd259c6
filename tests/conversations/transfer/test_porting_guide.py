"""Both forms of the tool in "Coming from Open WebUI" run, and agree."""

import asyncio

from tests.test_docs import ROOT, blocks, check

GUIDE = (ROOT / "docs/coming-from-open-webui.md").read_text(encoding="utf-8")


def test_the_ported_tool_answers_as_the_original_does(ada, drop_in):
    original, ported = blocks(GUIDE, "python")
    [calls] = blocks(GUIDE, "text")
    drop_in(ported)
    check(ada, calls)

    async def emit(event):
        pass

    exec(original, names := {})
    answer = asyncio.run(names["Tools"]().quote_stay(3, {"name": "ada"}, emit))
    assert f"succeeded: {answer}\n" in calls
