"""Files as people save them are read, and unfit ones are refused with the cause."""

import io
import json
import zipfile
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conversations.jobs import JobError
from conversations.transfer import json_stream, limits
from tests.support.exports import as_bytes, gpt_exchange, left_out, outline, run_import, zipped

EXPORT = [gpt_exchange("Où? 你好 🙂"), gpt_exchange(key="c2", title="Second")]
TEXT = json.dumps(EXPORT, ensure_ascii=False, indent=2)
ZIP = zipped({"conversations.json": EXPORT}, zipfile.ZIP_STORED)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("pack", [bytes, lambda data: zipped({"My export\\chats (1).JSON": data})])
def test_a_file_saved_on_windows_reads_the_same(ada, encoding, pack):
    assert run_import(ada, pack(TEXT.replace("\n", "\r\n").encode(encoding))).added == 2
    assert outline(ada.conversations.get(title="Trip"))[0] == "*Où? 你好 🙂"


def test_half_an_emoji_and_a_nul_are_replaced(ada):
    run_import(ada, [gpt_exchange("a\ud83d b\ude00 c\0 \\u0000 🙂")])
    assert outline(ada.conversations.get())[0] == "*a\ufffd b\ufffd c\ufffd \\u0000 🙂"


def test_a_long_run_of_digits_in_a_text_is_kept(ada):
    run_import(ada, [gpt_exchange(digits := "é" + "31415" * 2000)])
    assert outline(ada.conversations.get())[0] == f"*{digits}"


TEXTS = st.text(st.sampled_from('\\u0d8"é🙂\n '))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)


@given(st.lists(st.dictionaries(TEXTS, VALUES, max_size=3), max_size=3), st.integers(1, 20))
def test_json_reads_the_same_wherever_its_chunks_end(values, size):
    def stream():
        return json_stream.JsonStream("x", io.BytesIO(as_bytes(values)), lambda: None)

    with mock.patch.object(json_stream, "CHUNK_CHARACTERS", size):
        assert (list(stream().values()), stream().count()) == (values, len(values))


def with_password(data):
    flags = data.index(b"PK\1\2") + 8
    return data[:flags] + b"\1" + data[flags + 1 :]


UNFIT = {
    "cut JSON": (TEXT.encode()[:-40], "ends early"),
    "garbled JSON": (TEXT.encode()[:-40] + b'"}}}}]]', "is damaged"),
    "a page": (b"<!doctype html><title>ChatGPT</title>", "not a JSON export"),
    "a picture": (b"\x89PNG\r\n\x1a\n", "not UTF-8"),
    "other JSON": ([{"name": "Ada"}], "has no chats"),
    "nesting": (b"[" * 100_000, "nested too deeply"),
    "a huge number": (b'[{"a": ' + b"9" * 5000 + b"}]", "is damaged"),
    "a huge exponent": (b'[{"a": 1e' + b"9" * 30 + b"}]", "is damaged"),
    "cut zip": (ZIP[:-60], "damaged or cut short"),
    "a changed byte": (
        ZIP.replace(b"Second", b"Sekond"),
        "conversations.json is damaged in the zip",
    ),
    "one bad file of two": (zipped({"a.json": EXPORT, "b.json": TEXT.encode()[:900]}), "b.json"),
    "a password": (with_password(ZIP), "has a password"),
    "bzip2": (zipped({"a.json": EXPORT}, zipfile.ZIP_BZIP2), "unusual compression"),
    "a zip in a zip": (zipped({"inner.zip": ZIP}), "such as inner.zip"),
    "a later chat": ({"format": "callboard-chat", "version": 2}, "version 2"),
    "a later archive": (
        zipped(
            {"callboard.json": {"format": "callboard-archive", "version": 2}, "chats.jsonl": b""}
        ),
        "version 2",
    ),
    "half an archive": (
        zipped({"callboard.json": {"format": "callboard-archive", "version": 1}}),
        "chats.jsonl is missing",
    ),
}


@pytest.mark.parametrize("case", UNFIT)
def test_an_unfit_file_is_refused_with_the_cause_and_nothing_is_stored(ada, case):
    content, cause = UNFIT[case]
    with pytest.raises(JobError, match=cause):
        run_import(ada, content)
    assert not ada.conversations.exists()


@pytest.mark.parametrize(
    ("limit", "value", "content", "cause"),
    [
        ("UNPACKED_ALLOWANCE", 10**6, zipped({"a.json": b" " * 3 * 10**6}), "unpacks to 3 MB"),
        ("ZIP_INDEX_BYTES", 100, zipped({f"{n}.png": b"" for n in range(9)}), "more files"),
        ("CHATS", 1, EXPORT, "at most 1 chats"),
        ("CHAT_CHARACTERS", 1000, [gpt_exchange("x" * 500_000)], "single text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_past_a_limit_is_refused(ada, monkeypatch, limit, value, content, cause):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(JobError, match=cause):
        run_import(ada, content)


def test_one_oversized_chat_is_listed_and_the_others_come_in(ada, monkeypatch):
    monkeypatch.setattr(limits, "CHAT_VALUES", 200)
    report = run_import(ada, [gpt_exchange(key="big", title="Big", safe_urls=[""] * 200), *EXPORT])
    assert report.added == 2
    assert (
        left_out(report) == "Big: The chat was skipped. It is larger than the limit for one chat."
    )
