"""What the composer must know of the limits, to refuse a file without uploading it."""

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from conversations.attachments import limits, refusals

register = template.Library()


@register.simple_tag
def upload_limits() -> SafeString:
    return format_html(
        'data-most-bytes="{}" data-too-big="{}" data-most-files="{}" data-too-many="{}"',
        limits.FILE_BYTES,
        refusals.refusal("{name}", "too big"),
        limits.FILES_PER_MESSAGE,
        refusals.TOO_MANY % {"count": limits.FILES_PER_MESSAGE},
    )
