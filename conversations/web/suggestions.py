"""Prompts for an empty chat, each of which one of the user's tools can answer."""

from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from tools.access import Access

MOST = 4


def suggestions_for(user: User) -> list[dict[str, str]]:
    prompts = {
        "get_current_time": ("clock", _("What is the current time in Illzach, France?")),
        "get_current_weather": (
            "sun",
            _("I live in Seoul. What should I wear for today's weather?"),
        ),
        "compare_numbers": ("scales", _("Which is bigger, 9.9 or 9.11?")),
        "convert_units": ("swap", _("How many kilometres is 26.2 miles?")),
        "calculate": ("sum", _("What is 1234 * 5678?")),
    }
    usable = {entry.row.callable_name for entry in Access.of(user).usable_entries()}
    found = [prompt for name, prompt in prompts.items() if name in usable]
    return [{"icon": icon, "text": text} for icon, text in found[:MOST]]
