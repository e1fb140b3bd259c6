"""Restoring an archive's preferences, folders and assistants. Nothing here is overwritten."""

from functools import partial
from zoneinfo import available_timezones

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from conversations.models import Assistant, Preferences
from conversations.transfer.destination import Destination, Omit, valid_instructions, valid_options
from conversations.transfer.records import AssistantRecord, Manifest, PreferencesRecord
from conversations.transfer.tree import key_of
from tools.models import CatalogTool, OwnSwitch


def save_settings(manifest: Manifest, into: Destination) -> None:
    _save_preferences(manifest.preferences, into, partial(into.report.omit, _("Preferences")))
    for name in manifest.folders:
        into.check_in()
        into.folder(name)
    for record in manifest.assistants:
        into.check_in()
        _save_assistant(record, into, partial(into.report.omit, record.name))


def _save_preferences(record: PreferencesRecord, into: Destination, omit: Omit) -> None:
    preferences, defaults = Preferences.of(into.user), Preferences()
    for name, label, value, is_usable in [
        ("model_name", _("Default model"), record.model, record.model in into.models),
        ("instructions", _("Instructions"), valid_instructions(record.instructions, omit), True),
        ("time_zone", _("Time zone"), record.time_zone, record.time_zone in available_timezones()),
        ("theme", _("Theme"), record.theme, True),
    ]:
        here, default = getattr(preferences, name), getattr(defaults, name)
        if value in (here, default):
            continue
        if here != default:
            omit(_("%(setting)s: you have set another here, which stays.") % {"setting": label})
        elif is_usable:
            setattr(preferences, name, value)
        else:
            omit(_not_here(value))
    preferences.save()
    for tool in _tools(record.tools_off, omit):
        OwnSwitch.objects.get_or_create(user_id=into.user.pk, tool=tool)


def _save_assistant(record: AssistantRecord, into: Destination, omit: Omit) -> None:
    same = Q(pk=key_of(record.id)) | Q(name=record.name, created_at=record.created_at)
    assistant = Assistant.objects.filter(same, owner=into.user.pk).first()
    instructions = valid_instructions(record.instructions, omit)
    if assistant is None:
        assistant = Assistant.objects.create(
            owner_id=into.user.pk,
            name=record.name,
            instructions=instructions,
            model_name=into.model(record.model),
            options=valid_options(record.options, omit),
            limits_tools=record.tools is not None,
            created_at=record.created_at or timezone.now(),
        )
        assistant.tools.set(_tools(record.tools or [], omit))
        into.report.assistants += 1
        if assistant.model_name != record.model:
            omit(_not_here(record.model))
        # A group of the same name may be other people here.
        if record.groups:
            omit(_("Its sharing with %(names)s.") % {"names": ", ".join(record.groups)})
    elif assistant.instructions != instructions:
        omit(
            _("%(setting)s: you have set another here, which stays.")
            % {"setting": _("Instructions")}
        )
    into.assistants[record.id] = assistant.pk
    had = set(assistant.documents.values_list("name", flat=True))
    for document in record.documents:
        if document.name not in had:
            into.attach(document, omit, assistant)


def _tools(names: list[str], omit: Omit) -> list[CatalogTool]:
    rows = {row.name: row for row in CatalogTool.objects.only("name")} if names else {}
    for name in sorted(set(names) - rows.keys()):
        omit(_not_here(name))
    return [rows[name] for name in rows.keys() & set(names)]


def _not_here(name: str) -> str:
    return _("%(name)s, which is not available here.") % {"name": name}
