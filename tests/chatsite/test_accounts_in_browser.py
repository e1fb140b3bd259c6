import shutil

import pytest
from playwright.sync_api import expect

from tests.support.browser import ARGUMENTS, PROGRAMS, sign_in
from tests.support.live_server import PASSWORD, LiveServer

pytestmark = pytest.mark.browser

NEW_PASSWORD = "another long phrase"
BACKGROUNDS = {"light": "rgb(255, 255, 255)", "dark": "rgb(30, 32, 32)"}


@pytest.fixture(scope="module")
def server():
    with LiveServer() as server:
        server.create_user("root", admin=True)
        yield server
        assert "Traceback" not in server.output


def issued_link(page):
    page.get_by_role("button", name="Create the link").click()
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("status")).to_have_text("Copied")
    return page.get_by_label("Link", exact=True).input_value()


def type_new_password(page, label, password):
    page.get_by_label(label, exact=True).fill(password)
    page.get_by_label("Type it again").fill(password)
    page.keyboard.press("Enter")


def test_someone_is_invited_forgets_their_password_and_gets_back_in(server, page, new_page):
    sign_in(page, server.url, "root")
    page.goto(f"{server.url}/admin/auth/user/")
    page.get_by_role("link", name="Invite by link").click()
    page.get_by_label("For:").fill("Cleo")
    (cleo := new_page()).goto(issued_link(page))
    cleo.get_by_label("Username").fill("cleo")
    type_new_password(cleo, "Password", PASSWORD)
    expect(cleo).to_have_url(f"{server.url}/")

    (phone := new_page()).goto(f"{server.url}/admin/")
    phone.get_by_label("Username").fill("cleo")
    for _ in range(6):
        phone.get_by_label("Password").fill("a guess")
        with phone.expect_navigation():
            phone.keyboard.press("Enter")
    expect(phone.get_by_role("alert")).to_contain_text("Try again in 5 minutes")

    page.goto(f"{server.url}/admin/auth/user/")
    page.get_by_role("link", name="cleo").click()
    page.get_by_role("link", name="Password reset link", exact=True).click()
    phone.goto(issued_link(page))
    type_new_password(phone, "New password", NEW_PASSWORD)
    expect(phone.get_by_role("status")).to_contain_text("Your password is set")
    sign_in(phone, server.url, "cleo", NEW_PASSWORD)
    # The tab that was signed in with the old password leaves by itself.
    expect(cleo.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_user_changes_their_password(server, page, new_page):
    server.create_user("ada")
    sign_in(page, server.url, "ada")
    page.goto(f"{server.url}/preferences/")
    page.get_by_role("link", name="Password").click()
    page.get_by_label("Current password").fill(PASSWORD)
    type_new_password(page, "New password", NEW_PASSWORD)
    expect(page.get_by_role("status")).to_contain_text("Your password is changed")
    sign_in(new_page(), server.url, "ada", NEW_PASSWORD)


@pytest.mark.parametrize(("system", "chosen"), [("light", "dark"), ("dark", "light")])
def test_the_chosen_theme_overrules_the_system_with_no_script(server, new_page, system, chosen):
    server.create_user(chosen, admin=True)
    page = new_page(color_scheme=system, java_script_enabled=False)
    sign_in(page, server.url, chosen)

    def every_page_is(theme):
        for path in ["/", "/admin/", "/setup/", "/nowhere/", "/preferences/"]:
            page.goto(server.url + path)
            expect(page.locator("body")).to_have_css("background-color", BACKGROUNDS[theme])

    every_page_is(system)
    page.get_by_label(chosen.title(), exact=True).check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("Your preferences are saved.")
    every_page_is(chosen)


def test_no_style_sheet_goes_by_the_system_alone(settings):
    sheets = (settings.ASSETS / "static/css").glob("*.css")
    assert [path.name for path in sheets if "prefers-color-scheme" in path.read_text("utf-8")] == []


def test_chromium_would_install_it(server, browser, tmp_path):
    # An ordinary context is a private window, from which nothing can be installed.
    context = browser.browser_type.launch_persistent_context(
        tmp_path, executable_path=next(filter(None, map(shutil.which, PROGRAMS))), args=ARGUMENTS
    )
    with context:
        page = context.new_page()
        devtools = context.new_cdp_session(page)

        def obstacles():
            errors = devtools.send("Page.getInstallabilityErrors")["installabilityErrors"]
            return [error["errorId"] for error in errors]

        page.goto(f"{server.url}/healthz")
        assert "no-manifest" in obstacles()
        sign_in(page, server.url, "root")
        assert obstacles() == []
        assert devtools.send("Page.getAppManifest")["errors"] == []
        icon = page.locator("[rel=apple-touch-icon]").get_attribute("href")
        assert page.request.get(server.url + icon).body().startswith(b"\x89PNG")
