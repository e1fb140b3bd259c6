import http.client
import json
import threading
from contextlib import closing

import psutil
import pytest
from django.urls import reverse

from chatsite.request_bodies import IMPORT_LIMIT, LIMIT, MEGABYTE
from tests.support.live_server import LiveServer

IMPORT_PAGE = reverse("your-data")
TOKEN = "a" * 32


@pytest.fixture(scope="module")
def server():
    with LiveServer() as server:
        yield server
        assert "Traceback" not in server.output


@pytest.fixture(scope="module")
def session(server):
    server.create_user("ada")
    with closing(server.client("ada")) as client:
        return client.cookies["callboard_session"]


def announce(server, path, length, session=""):
    """Send headers alone, and return the first line of the answer and what follows it."""
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)) as connection:
        headers = {"Content-Length": length, "Expect": "100-continue"}
        connection.request("POST", path, None, headers | {"Cookie": f"callboard_session={session}"})
        head, _, body = connection.sock.recv(4096).decode().partition("\r\n\r\n")
    return int(head.split()[1]), body


def form_with_file(megabytes):
    """The CSRF token comes last, so it is found only if the whole body arrives."""
    yield b'--edge\r\nContent-Disposition: form-data; name="file"; filename="a.zip"\r\n\r\n'
    for _ in range(megabytes):
        yield b"x" * MEGABYTE
    yield b'\r\n--edge\r\nContent-Disposition: form-data; name="csrfmiddlewaretoken"\r\n\r\n'
    yield f"{TOKEN}\r\n--edge--\r\n".encode()


def upload(server, path, megabytes, session="", *, chunked=False):
    headers = {
        "Content-Type": "multipart/form-data; boundary=edge",
        "Cookie": f"callboard_csrf={TOKEN}; callboard_session={session}",
    }
    if not chunked:
        headers["Content-Length"] = str(sum(map(len, form_with_file(megabytes))))
    with server.client() as client:
        return client.post(path, content=form_with_file(megabytes), headers=headers)


@pytest.mark.parametrize(("path", "limit"), [("/sign-in/", LIMIT), (IMPORT_PAGE, IMPORT_LIMIT)])
def test_a_body_past_the_limit_is_refused_before_it_is_sent(server, session, path, limit):
    assert announce(server, path, limit, session) == (100, "")
    status, text = announce(server, path, limit + 1, session)
    assert status == 413
    assert f"{limit // MEGABYTE:,} MB" in text


@pytest.mark.parametrize("cookie", ["", "a" * 32, "é" * 32])
def test_a_large_import_is_not_asked_for_without_a_session(server, cookie):
    status, text = announce(server, IMPORT_PAGE, LIMIT + 1, cookie)
    assert (status, text) == (413, "Sign in first, then send the file again.")


@pytest.mark.parametrize("chunked", [False, True])
def test_a_stranger_who_sends_a_large_import_anyway_is_refused(server, chunked):
    assert upload(server, IMPORT_PAGE, 65, chunked=chunked).status_code == 413


def test_the_api_is_refused_in_its_own_shape(server):
    _, text = announce(server, "/v1/chat/completions", LIMIT + 1)
    assert "64 MB" in json.loads(text)["error"]["message"]


@pytest.mark.parametrize("chunked", [False, True])
def test_a_client_that_sends_too_much_anyway_still_reads_the_refusal(server, chunked):
    assert upload(server, "/sign-in/", 65, chunked=chunked).status_code == 413
    assert upload(server, "/sign-in/", 3).status_code == 200


def test_a_large_import_passes_through_without_being_held_in_memory(server, session):
    upload(server, IMPORT_PAGE, 1, session)
    process, done = psutil.Process(server.process.pid), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.01):
            sizes.append(process.memory_info().rss)

    (watcher := threading.Thread(target=watch)).start()
    try:
        response = upload(server, IMPORT_PAGE, 200, session)
    finally:
        done.set()
        watcher.join()
    assert response.status_code == 200
    assert max(sizes) - sizes[0] < 50 * MEGABYTE, (sizes[0], max(sizes))
