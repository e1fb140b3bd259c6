"""Chromium, the real server, and oidc-provider-mock on another origin."""

import socket
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from oidc_provider_mock import run_server_in_thread
from playwright.sync_api import expect

from tests.support.browser import OTHER_NAME, sign_in
from tests.support.live_server import PASSWORD, LiveServer, submit

pytestmark = [pytest.mark.browser, pytest.mark.filterwarnings("ignore::DeprecationWarning")]


@contextmanager
def callboard(issuer):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    public_url = f"http://{OTHER_NAME}:{port}"
    variables = {"ISSUER": issuer, "CLIENT_ID": "chat", "CLIENT_SECRET": "hush", "NAME": "Acme"}
    env = {f"CALLBOARD_OIDC_{name}": value for name, value in variables.items()}
    server = LiveServer(env=env | {"CALLBOARD_URL": public_url, "no_proxy": "127.0.0.1"})
    server.port, server.public_url = port, public_url
    with server:
        server.create_user("root", admin=True)
        yield server
        assert "Traceback" not in server.output


@pytest.fixture(scope="module")
def provider():
    with pytest.MonkeyPatch.context() as patch, run_server_in_thread() as running:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        url = f"http://127.0.0.1:{running.server_port}"
        with httpx.Client(base_url=url, trust_env=False) as client:
            yield client


@pytest.fixture(scope="module")
def server(provider):
    with callboard(str(provider.base_url)) as server:
        yield server


@pytest.fixture
def authorize(provider):
    def at_the_provider(page, subject, **claims):
        provider.put(f"/users/{subject}", json=claims).raise_for_status()
        page.get_by_role("link", name="Continue with Acme").click()
        page.locator("input[name=sub]").fill(subject)
        page.get_by_role("button", name="Authorize").click()
        page.wait_for_url(lambda address: urlsplit(address).hostname == OTHER_NAME)
        return page

    return at_the_provider


@pytest.fixture
def visitor(server, new_page):
    def arrive(path="/"):
        (page := new_page()).goto(server.public_url + path)
        return page

    return arrive


def groups_of(server, username):
    query = """SELECT name FROM auth_group JOIN auth_user_groups ON group_id = auth_group.id
        JOIN auth_user ON user_id = auth_user.id WHERE username = ? ORDER BY name"""
    return [name for (name,) in server.sql(query, username)]


def test_a_colleague_signs_in_and_their_tools_follow_the_directory(server, visitor, authorize):
    def decision():
        listing = server.run("tools", "list", "--user", "grace").stdout
        return next(line for line in listing.splitlines() if line.startswith("calculate"))

    page = visitor("/preferences/")
    authorize(page, "g1", preferred_username="grace", groups=["finance", "interns"])
    expect(page).to_have_url(f"{server.public_url}/preferences/")
    assert groups_of(server, "grace") == ["finance", "interns"]
    page.get_by_role("link", name="Password").click()
    expect(page.get_by_text("You sign in with Acme.")).to_be_visible()
    server.run("tools", "deny", "calculate", "--group", "interns")
    assert "denied to the group interns" in decision()

    authorize(visitor(), "g1", preferred_username="grace", groups=["finance"])
    assert groups_of(server, "grace") == ["finance"]
    assert "allowed" in decision()

    server.sql("UPDATE auth_user SET is_active = 0 WHERE username = 'grace'")
    expect(authorize(visitor(), "g1").get_by_role("alert")).to_contain_text("disabled")


def test_the_admin_uses_the_same_door_and_only_a_verified_address_opens_it(
    server, visitor, authorize
):
    server.sql("UPDATE auth_user SET email = 'root@example.com' WHERE username = 'root'")
    page = authorize(visitor("/admin/"), "e1", email="root@example.com", email_verified=False)
    expect(page.get_by_role("alert")).to_contain_text("does not prove")
    page = authorize(visitor("/admin/"), "e2", preferred_username="root")
    expect(page.get_by_text("You are signed in as root-2.")).to_be_visible()

    page = authorize(visitor("/admin/"), "r1", email="root@example.com", email_verified=True)
    expect(page.get_by_role("heading", name="Administration")).to_be_visible()
    expect(page.get_by_text("Social")).to_have_count(0)
    page.goto(f"{server.public_url}/admin/auth/user/1/change/")
    expect(page.get_by_role("cell", name="r1", exact=True)).to_be_visible()
    sign_in(visitor(), server.public_url, "root")


def test_a_user_links_their_account_and_then_needs_the_provider(server, page, authorize):
    server.create_user("ada")
    sign_in(page, server.public_url, "ada")
    page.goto(f"{server.public_url}/password/")
    page.get_by_label("Your password here").fill("a guess")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not your password")
    page.get_by_label("Your password here").fill(PASSWORD)
    page.keyboard.press("Enter")
    authorize(page, "a1", groups=["sales"])
    expect(page.get_by_role("status")).to_have_text("Your account is linked.")
    assert groups_of(server, "ada") == ["sales"]
    with server.client() as client:
        refusal = submit(client, "/sign-in/", username="ada", password=PASSWORD)
    assert "This account signs in with Acme." in refusal.text


def test_denying_at_the_provider_leads_back_with_a_reason(visitor):
    (page := visitor()).get_by_role("link", name="Continue with Acme").click()
    page.get_by_role("button", name="Deny").click()
    expect(page.get_by_role("alert")).to_contain_text("cancelled or denied")


def test_an_answer_counts_once_in_the_browser_that_asked_and_leads_nowhere_else(server, provider):
    with server.client() as asker, server.client() as other:
        start = asker.get("/oidc/start/", params={"next": "https://other.test/"})
        asked = parse_qs(urlsplit(start.headers["Location"]).query)
        assert asked["redirect_uri"] == [f"{server.public_url}/oidc/callback/"]
        assert asked["code_challenge_method"] == ["S256"]
        answer = provider.post(start.headers["Location"], data={"sub": "s1"})
        callback = answer.headers["Location"].removeprefix(server.public_url)
        assert "out of date" in other.get(callback, follow_redirects=True).text
        assert asker.get(callback).headers["Location"] == "/"
        assert "out of date" in asker.get(callback, follow_redirects=True).text


def test_a_session_from_the_provider_ends_after_twelve_hours(server, provider):
    with server.client() as client:
        answer = provider.post(client.get("/oidc/start/").headers["Location"], data={"sub": "t1"})
        client.get(answer.headers["Location"].removeprefix(server.public_url))
        assert client.get("/preferences/").status_code == 200
        [(hours,)] = server.sql(
            "SELECT (julianday(expire_date) - julianday('now')) * 24 FROM django_session"
            " WHERE session_key = ?",
            client.cookies["callboard_session"],
        )
    assert hours == pytest.approx(12, abs=0.1)


def test_a_wrong_issuer_is_explained_and_passwords_still_work(provider):
    with callboard(f"{provider.base_url}/misspelt") as server, server.client() as client:
        assert "did not work" in client.get("/oidc/start/", follow_redirects=True).text
        assert "404" in server.output
        server.client("root").close()
