import asyncio
import contextlib
import ssl

import httpx
import pytest

from conversations.backends import pacing
from conversations.backends.protocol import End, Text, Thinking
from conversations.backends.streaming import Endpoint, Refusal

OPENING = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n"
CLOSING = b"0\r\n\r\n"


def lines(*texts):
    return b"".join(b"%x\r\n%s\n\r\n" % (len(text) + 1, text.encode()) for text in texts)


def read_line(line):
    if line == b"bad":
        raise ValueError("bad line")
    text = line.decode()
    yield End() if text == "end" else Thinking(text) if text.islower() else Text(text)


@contextlib.asynccontextmanager
async def serving(answer):
    async def handle(reader, writer):
        with contextlib.closing(writer):
            heard.append(await reader.readuntil(b"\r\n\r\n"))
            await answer(writer)

    heard = []
    async with await asyncio.start_server(handle, "127.0.0.1", 0) as server:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}", heard


def saying(data):
    async def answer(writer):
        writer.write(data)
        await writer.drain()

    return answer


async def read(url, into, may_use_proxy=False):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    endpoint = Endpoint(url, {"authorization": "Bearer secret"}, tls, may_use_proxy)
    async for chunk in endpoint.post("chat", {}, read_line):
        into.append(chunk)


async def test_words_that_arrive_together_are_joined_by_kind():
    chunks = []
    async with serving(saying(OPENING + lines("a", "b", "C", "D", "end") + CLOSING)) as (host, _):
        await read(f"http://{host}", chunks)
    assert chunks == [Thinking("ab"), Text("CD"), End()]


@pytest.mark.parametrize(("last", "expected"), [(b"end", [End()]), (b"bad", [])])
async def test_a_last_line_with_no_line_break_counts_if_it_is_whole(last, expected):
    chunks = []
    async with serving(saying(OPENING + b"3\r\n%s\r\n" % last + CLOSING)) as (host, _):
        await read(f"http://{host}", chunks)
    assert chunks == expected


async def test_the_words_before_a_bad_line_are_kept():
    chunks = []
    async with serving(saying(OPENING + lines("A", "B", "bad", "C") + CLOSING)) as (host, _):
        with pytest.raises(ValueError, match="bad line"):
            await read(f"http://{host}", chunks)
    assert chunks == [Text("AB")]


@pytest.mark.parametrize("pause", [0, 0.002])
async def test_the_words_before_a_broken_connection_are_kept(pause):
    async def answer(writer):
        writer.write(OPENING)
        for letter in "ABCDEFGH":
            writer.write(lines(letter))
            if pause:
                await asyncio.sleep(pause)

    chunks = []
    async with serving(answer) as (host, _):
        with pytest.raises(httpx.ReadError):
            await read(f"http://{host}", chunks)
    assert "".join(chunk.text for chunk in chunks) == "ABCDEFGH"


async def test_a_redirect_is_refused_and_not_followed():
    moved = b"HTTP/1.1 307 Moved\r\nlocation: /elsewhere\r\ncontent-length: 2\r\n\r\nGo"
    async with serving(saying(moved)) as (host, heard):
        with pytest.raises(Refusal) as refusal:
            await read(f"http://{host}", [])
    assert (refusal.value.response.status_code, refusal.value.response.text) == (307, "Go")
    assert len(heard) == 1


async def test_a_proxy_is_used_only_where_it_may_be_and_never_sees_the_key(monkeypatch):
    refused = saying(b"HTTP/1.1 403 No\r\ncontent-length: 0\r\n\r\n")
    async with serving(refused) as (proxy, heard):
        monkeypatch.setenv("https_proxy", proxy)
        for may_use_proxy, exempt in [(False, ""), (True, "127.0.0.1"), (True, "")]:
            monkeypatch.setenv("no_proxy", exempt)
            with pytest.raises(httpx.ConnectError):
                await read("https://127.0.0.1:0", [], may_use_proxy)
    [request] = heard
    assert request.startswith(b"CONNECT 127.0.0.1:0 ")
    assert b"secret" not in request


@pytest.mark.parametrize(("streams", "longest"), [(1, 0.1), (14, 0.1), (18, 0.15), (5000, 0.21)])
async def test_a_busy_worker_reads_less_often_up_to_a_bound(monkeypatch, streams, longest):
    monkeypatch.setattr(pacing, "_streams", range(streams))
    loop = asyncio.get_running_loop()
    before, due, after = loop.time(), pacing._next_read(), loop.time()
    assert due - before > longest - 2 * pacing.TICK_SECONDS
    assert due - after < longest
