"""What a phone needs to put Callboard on its home screen.

There is no service worker: browsers install without one, and so nothing private is ever cached.
"""

from django.http import HttpRequest, JsonResponse
from django.templatetags.static import static
from django.utils.translation import gettext as _

ICONS = [("192", 192, "any"), ("512", 512, "any"), ("maskable", 512, "maskable")]


def manifest(request: HttpRequest) -> JsonResponse:
    icons = [
        {
            "src": static(f"icons/{name}.png"),
            "sizes": f"{size}x{size}",
            "type": "image/png",
            "purpose": purpose,
        }
        for name, size, purpose in ICONS
    ]
    app = {
        "id": "/",
        "name": "Callboard",
        "description": _("A chat in which your own model uses tools."),
        "start_url": "/",
        "scope": "/",
        "display": "standalone",
        "background_color": "#0d7a6c",
        "theme_color": "#0d7a6c",
        "icons": icons,
    }
    # Browsers ask for it with every page.
    headers = {"Cache-Control": "public, max-age=3600"}
    return JsonResponse(app, content_type="application/manifest+json", headers=headers)
