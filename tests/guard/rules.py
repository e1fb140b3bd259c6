"""Who is let in where. A route without a line here fails test_every_route.py.

Every id in an address names something of the owner's, and every token is a wrong one. The reviewer
is staff with "Can view call" alone, and the admin is a superuser.
"""

from typing import NamedTuple

NOBODY = frozenset()
OWNER = frozenset({"owner"})
ADMIN = frozenset({"admin"})
STAFF = ADMIN | {"reviewer"}
SIGNED_IN = STAFF | {"owner", "other"}
ANYONE = SIGNED_IN | {"anonymous", "disabled"}


class Rule(NamedTuple):
    who: frozenset
    method: str = "GET"


def rules(who, routes, method="GET"):
    return dict.fromkeys(routes.split(), Rule(who, method))


def model_pages(path, *, read=ADMIN, add=ADMIN, delete=ADMIN):
    page = f"admin/{path}/"
    return {
        **rules(read, f"{page} {page}<object_id>/change/ {page}<object_id>/history/"),
        **rules(add, f"{page}add/"),
        **rules(delete, f"{page}<object_id>/delete/"),
        f"{page}<object_id>/": Rule(STAFF),  # Only a redirect.
    }


PAGES = {
    **rules(ANYONE, "healthz manifest.webmanifest sign-in/ admin/password_change/"),
    **rules(ANYONE, "sign-out/", "POST"),
    **rules(NOBODY, "welcome/<token>/ invitation/<token>/ reset/<token>/"),
    "metrics": Rule(NOBODY),  # No session opens it: it has a token of its own.
    "": Rule(SIGNED_IN),
    **rules(
        SIGNED_IN,
        """preferences/ password/ chats/ search/ search/results/ folders/new/ api-keys/
        assistants/ assistants/new/ snapshots/<snapshot_id>/
        your-data/ your-data/import/ your-data/archive/ your-data/delete-account/""",
    ),
    # A new chat has these before it has a row, so another user's chat looks like an empty one.
    **rules(SIGNED_IN, "chats/<chat_id>/settings/ chats/<chat_id>/tools/"),
    **rules(
        SIGNED_IN,
        """attachments/ your-data/import/end/
        tools/<tool_id>/switch/ tools/<tool_id>/secrets/<name>/""",
        "POST",
    ),
    **rules(
        OWNER,
        """chats/<chat_id>/ chats/<chat_id>/gap/<start>/<before>/<end>/ chats/<chat_id>/menu/
        chats/<chat_id>/rename/ chats/<chat_id>/delete/ chats/<chat_id>/move/
        chats/<chat_id>/share/ chats/<chat_id>/export/<kind>/
        replies/<reply_id>/source/ replies/<reply_id>/cost/ replies/<reply_id>/models/
        calls/<call_id>/images/<position>/ calls/<call_id>/rows/
        calls/<call_id>/arguments/ calls/<call_id>/outcome/
        folders/<folder_id>/menu/ folders/<folder_id>/rename/ folders/<folder_id>/delete/
        attachments/<attachment_id>/ attachments/<attachment_id>/picture/
        assistants/<assistant_id>/ assistants/<assistant_id>/edit/ assistants/<assistant_id>/delete/
        your-data/import/left-out/""",
    ),
    **rules(
        OWNER,
        """chats/<chat_id>/pin/ chats/<chat_id>/archive/ chats/<chat_id>/tools/<tool_id>/revoke/
        replies/<reply_id>/rating/ snapshots/<snapshot_id>/revoke/
        api-keys/<key_id>/ api-keys/<key_id>/revoke/""",
        "POST",
    ),
    **rules(ADMIN, "setup/ setup/status/"),
    **rules(ADMIN, "setup/jobs/<job_id>/cancel/ setup/jobs/<job_id>/dismiss/", "POST"),
    **rules(
        STAFF,
        r"""admin/ admin/login/ admin/password_change/done/ admin/jsi18n/ admin/<app_label>/
        admin/tools/dashboard/ admin/tools/toolcall/export.<kind>
        admin/tools/toolcall/<pk>/<name>.txt admin/tools/toolcall/<pk>/images/<n>""",
    ),
    **rules(STAFF, "admin/logout/", "POST"),
    # Django's own, which nothing here uses.
    **rules(NOBODY, "admin/autocomplete/ admin/r/<content_type_id>/<object_id>/ admin/<url>"),
    **rules(
        ADMIN,
        """admin/tools/access/ admin/tools/try/<pk>/ admin/tools/catalogtool/openapi/
        admin/tools/catalogtool/<pk>/access/ admin/auth/group/<pk>/access/
        admin/auth/user/<pk>/access/ admin/auth/user/<id>/password/""",
    ),
    **rules(
        ADMIN,
        """admin/tools/toolcall/<pk>/replay/ admin/tools/catalogtool/reload/
        admin/tools/catalogtool/<pk>/switch/ admin/tools/mcpserver/reload/
        admin/conversations/evalcase/save/<turn_id>/ admin/conversations/modelserver/<pk>/test/""",
        "POST",
    ),
    **model_pages("tools/toolcall", read=STAFF, add=NOBODY, delete=NOBODY),
    **model_pages("tools/catalogtool"),
    **model_pages("tools/mcpserver"),
    **model_pages("tools/mcptool", add=NOBODY, delete=NOBODY),
    **model_pages("auth/user"),
    **model_pages("auth/group"),
    **model_pages("chatsite/invitation", delete=NOBODY),
    **model_pages("chatsite/resetlink", delete=NOBODY),
    **model_pages("conversations/apikey", add=NOBODY),
    **model_pages("conversations/chatmodel", delete=NOBODY),
    **model_pages("conversations/conversation", add=NOBODY, delete=NOBODY),
    **model_pages("conversations/evalcase", add=NOBODY),
    **model_pages("conversations/modelserver"),
    # Routed only when a provider is set up. tests/chatsite/oidc/ has who gets through them then.
    **rules(NOBODY, "oidc/start/ oidc/link/ oidc/callback/"),
}

# With each one's own key. A session counts for nothing here.
API = {
    "chat/completions": Rule(SIGNED_IN, "POST"),
    "models": Rule(SIGNED_IN),
    "models/(.+)": Rule(SIGNED_IN),
}

SOCKETS = {"ws/chats/<chat_id>/": OWNER}
# The fields in which each message can name something of the owner's.
MESSAGES = {
    "show": [{"message": "reply_id"}],
    "decide": [{"call": "waiting_id"}],
    "stop": [{"reply": "reply_id"}],
    "resume": [{}],
    "regenerate": [{"reply": "reply_id"}],
    "send": [{"replaces": "question_id"}, {"attachments": "draft_ids"}],
    "typing": [{}],
    "receipt": [{}],
}
