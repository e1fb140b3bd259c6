"""Draw static/icons from the favicon, with Chromium: python scripts/build_icons.py"""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

STATIC = Path(__file__).resolve().parents[1] / "static"
# Phones cut the last two to a shape of their own, so the colour must reach their edges.
FILLED = "background: #0d7a6c; padding: 6vw"
ICONS = {"192": (192, ""), "512": (512, ""), "maskable": (512, FILLED), "apple": (180, FILLED)}


def main() -> None:
    favicon = (STATIC / "favicon.svg").read_text(encoding="utf-8")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for name, (size, style) in ICONS.items():
            page.set_viewport_size({"width": size, "height": size})
            page.set_content(f'<body style="margin: 0; {style}">{favicon}')
            page.screenshot(path=STATIC / f"icons/{name}.png", omit_background=True)


if __name__ == "__main__":
    main()
