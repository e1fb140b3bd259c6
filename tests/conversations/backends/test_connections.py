"""How a model server is reached, by its stream and by its other requests alike."""

import asyncio
import base64
import contextlib
import gzip
import json
import re
import socket
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import aiohttp
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from conversations.backends import streaming
from conversations.backends.ollama import Ollama
from conversations.backends.protocol import ModelRequest, PromptMessage, ServerFault, Text
from conversations.models import ChatModel, ModelServer

DONE = b'{"done": true}\n'


def line(text):
    return json.dumps({"message": {"content": text}}).encode() + b"\n"


def chunked(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def whole(body, headers=b""):
    return b"HTTP/1.1 200 OK\r\n%scontent-length: %d\r\n\r\n%s" % (headers, len(body), body)


def saying(data):
    async def answer(writer):
        writer.write(data)

    return answer


HELLO = saying(whole(line("Hello") + DONE))


class Served:
    def __init__(self):
        self.heads, self.bodies, self.writers = [], [], []


@contextlib.asynccontextmanager
async def serving(answer=HELLO, tls=None):
    """It keeps a connection open for the next request."""

    async def handle(reader, writer):
        served.writers.append(writer)
        with contextlib.closing(writer), contextlib.suppress(asyncio.IncompleteReadError, OSError):
            while not writer.is_closing():
                served.heads.append(head := await reader.readuntil(b"\r\n\r\n"))
                length = re.search(rb"(?i)content-length: (\d+)", head)
                served.bodies.append(await reader.readexactly(int(length[1]) if length else 0))
                await answer(writer)

    served = Served()
    async with await asyncio.start_server(handle, "127.0.0.1", 0, ssl=tls) as server:
        served.port = server.sockets[0].getsockname()[1]
        served.url = f"{'https' if tls else 'http'}://127.0.0.1:{served.port}"
        try:
            yield served
        finally:
            for writer in served.writers:
                writer.transport.abort()


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A server's context, whose certificate is the one in SSL_CERT_FILE."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.now(UTC), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    path = tmp_path / "server.pem"
    path.write_bytes(
        certificate.public_bytes(pem) + key.private_bytes(pem, form, serialization.NoEncryption())
    )
    monkeypatch.setenv("SSL_CERT_FILE", str(path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


def client_at(url, is_local=True):
    return Ollama(ModelServer(name="box", kind="ollama", url=url, is_local=is_local))


async def ask(client, question="Hi", words=None):
    words = [] if words is None else words
    request = ModelRequest(ChatModel(name="m"), [PromptMessage("user", question)])
    async for chunk in client.stream(request):
        words += [chunk.text] if isinstance(chunk, Text) else []
    return "".join(words)


@pytest.mark.parametrize("is_local", [True, False])
@pytest.mark.parametrize("scheme", ["https", "HTTPS"])
async def test_the_certificate_in_ssl_cert_file_is_trusted(tls, scheme, is_local):
    async with serving(tls=tls) as served:
        client = client_at(f"{scheme}://127.0.0.1:{served.port}", is_local)
        await client.ping()
        assert await ask(client) == "Hello"


async def test_any_other_certificate_is_not(tls, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    async with serving(tls=tls) as served:
        with pytest.raises(ServerFault, match="not answering"):
            await ask(client_at(served.url))
    assert served.heads == []


async def test_every_request_has_the_path_and_the_password_of_the_url():
    async with serving() as served:
        client = client_at(f"http://ada:p%40ß€@127.0.0.1:{served.port}/my%20ollama")
        await client.ping()
        await ask(client)
    assert [head.split()[1] for head in served.heads] == [
        b"/my%20ollama/api/version",
        b"/my%20ollama/api/chat",
    ]
    assert all(b"Basic " + base64.b64encode("ada:p@ß€".encode()) in head for head in served.heads)


async def test_a_gateway_may_compress_the_answer_and_add_long_headers():
    headers = b"content-encoding: gzip\r\nset-cookie: a=%s\r\n" % (b"b" * 20_000)
    answer = whole(gzip.compress(line("Hello") * 50_000 + DONE), headers)
    async with serving(saying(answer)) as served:
        assert await ask(client_at(served.url)) == "Hello" * 50_000


async def test_half_a_surrogate_pair_does_not_stop_a_request():
    async with serving() as served:
        assert await ask(client_at(served.url), "\ud83d") == "Hello"


async def test_a_kept_connection_that_the_server_has_just_closed_is_replaced():
    async with serving() as served:
        client = client_at(served.url)
        await ask(client)
        await ask(client)
        [kept] = served.writers
        with socket.socket(fileno=socket.dup(kept.get_extra_info("socket").fileno())) as same:
            same.shutdown(socket.SHUT_RDWR)
        assert await ask(client) == "Hello"
    assert len(served.writers) == 2


async def test_a_request_is_not_repeated_when_a_new_connection_breaks():
    async def hang_up(writer):
        writer.close()

    async with serving(hang_up) as served:
        with pytest.raises(ServerFault, match="broke off"):
            await ask(client_at(served.url))
    assert len(served.heads) == 1


async def test_a_server_that_never_reads_a_large_request_is_given_up_on(monkeypatch):
    monkeypatch.setattr(streaming, "READ_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as frozen:
        client = client_at(f"http://127.0.0.1:{frozen.getsockname()[1]}")
        with pytest.raises(ServerFault, match="sent nothing"):
            await asyncio.wait_for(ask(client, "a" * 20_000_000), 30)


async def test_a_name_is_looked_up_again_for_each_new_connection(monkeypatch):
    """A container that restarts can come back at another address."""
    asked, resolve = [], aiohttp.ThreadedResolver.resolve

    async def note(self, host, *rest, **options):
        asked.append(host)
        return await resolve(self, "127.0.0.1", *rest, **options)

    monkeypatch.setattr(aiohttp.DefaultResolver, "resolve", note)
    async with serving(saying(whole(DONE, b"connection: close\r\n"))) as served:
        client = client_at(f"http://localhost:{served.port}")
        await ask(client)
        await ask(client)
    assert asked == ["localhost", "localhost"]


def slowly(ending):
    """The last words, and then the ending, come while the stream is left unread."""

    async def answer(writer):
        writer.write(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n")
        for letter in "ABCDEFGH":
            writer.write(chunked(line(letter)))
            await asyncio.sleep(0.003)
        ending(writer)

    return answer


def finish(writer):
    writer.write(chunked(DONE) + chunked(b""))


def finish_and_close(writer):
    finish(writer)
    writer.close()


def finish_and_drop(writer):
    finish(writer)
    asyncio.get_running_loop().call_later(0.003, writer.transport.abort)


@pytest.mark.parametrize("is_secure", [False, True])
@pytest.mark.parametrize("ending", [finish, finish_and_close, finish_and_drop])
async def test_a_reply_that_ends_between_two_reads_is_whole(tls, is_secure, ending):
    async with serving(slowly(ending), tls if is_secure else None) as served:
        assert await ask(client_at(served.url)) == "ABCDEFGH"


@pytest.mark.parametrize("ending", [finish, finish_and_close])
async def test_the_next_request_can_follow_at_once(ending):
    async with serving(slowly(ending)) as served:
        client = client_at(served.url)
        assert [await ask(client), await ask(client)] == ["ABCDEFGH"] * 2


@pytest.mark.parametrize("is_secure", [False, True])
@pytest.mark.parametrize("how", ["close", "abort"])
async def test_a_reply_that_breaks_between_two_reads_keeps_its_words(tls, is_secure, how):
    answer, words = slowly(lambda writer: getattr(writer.transport, how)()), []
    async with serving(answer, tls if is_secure else None) as served:
        with pytest.raises(ServerFault, match="broke off"):
            await ask(client_at(served.url), words=words)
    assert "".join(words) == "ABCDEFGH"


@pytest.mark.parametrize("is_secure", [False, True])
async def test_stop_between_two_reads_closes_the_connection(tls, is_secure):
    async def answer(writer):
        await slowly(lambda _: reply.cancel())(writer)

    async with serving(answer, tls if is_secure else None) as served:
        reply = asyncio.create_task(ask(client_at(served.url)))
        await asyncio.wait([reply])
        assert reply.cancelled()
        with contextlib.suppress(ConnectionResetError):
            await asyncio.wait_for(served.writers[0].wait_closed(), 5)
