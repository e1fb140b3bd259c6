"""The chat page, as a person uses it."""

from playwright.sync_api import expect


class ChatPage:
    def __init__(self, page, username):
        self.page, self.username = page, username
        self.field = page.get_by_label("Message")
        self.reply = page.locator(".reply").last
        self.text = self.reply.locator(".markdown").last
        self.cards = self.reply.locator(".card")
        self.rows = page.locator("#chats li")
        self.dialog = page.get_by_role("dialog")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def choose(self, name, item):
        """From the menu of the sidebar's chat or folder of that name."""
        self.button(f"More for {name}").press("Enter")
        self.page.get_by_role("menuitem", name=item, exact=True).click()

    def say(self, text="Hi"):
        self.field.fill(text)
        self.field.press("Enter")
        expect(self.field).to_have_value("")

    def expect_status(self, status):
        expect(self.reply.locator("footer")).to_have_attribute("data-status", status)

    def second_tab(self):
        tab = self.page.context.new_page()
        tab.goto(self.page.url)
        return ChatPage(tab, self.username)
