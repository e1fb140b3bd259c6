"""An image drawn anew: upright, small enough for a model, and without its metadata."""

import base64
import io
from typing import Any

from PIL import Image, ImageOps

from conversations.attachments import limits
from conversations.attachments.reading.found import Unreadable, parsing

FORMATS = ["PNG", "JPEG", "GIF", "WEBP", "BMP", "AVIF"]
# By area, so that a long screenshot stays legible.
PICTURE_PIXELS = 1_300_000
LONGEST_SIDE = 8000
# Screenshots stay sharp as PNG. What is larger that way is a photograph.
MOST_PNG_BYTES = 400_000

Image.MAX_IMAGE_PIXELS = None  # Checked below, with a better message.


def read(data: bytes) -> dict[str, Any]:
    with parsing(), Image.open(io.BytesIO(data), formats=FORMATS) as image:
        if image.width * image.height > limits.PIXELS:
            raise Unreadable("too many pixels")
        media_type = Image.MIME[image.format or ""]
        picture = _drawn(image)
    kind = "jpeg" if media_type == "image/jpeg" else "png"
    if len(saved := _saved(picture, kind)) > MOST_PNG_BYTES and kind == "png":
        saved = _saved(picture, kind := "jpeg")
    drawn = base64.b64encode(saved).decode()
    return {"media_type": media_type, "picture": drawn, "picture_format": kind}


def _drawn(image: Image.Image) -> Image.Image:
    by_area = (PICTURE_PIXELS / (image.width * image.height)) ** 0.5
    scale = min(1, by_area, LONGEST_SIDE / max(image.size))
    size = (max(1, int(image.width * scale)), max(1, int(image.height * scale)))
    image.draft(None, size)
    if image.mode.startswith("I"):  # Converting 16 bits of grey would clip them to white.
        image = image.point(lambda value: value / 256)
    if image.has_transparency_data or image.mode not in ("L", "RGB"):
        image = image.convert("RGBA")
    small = ImageOps.exif_transpose(image.resize(size, reducing_gap=3)).convert("RGBA")
    # Servers make what is transparent black, which hides black text.
    picture = Image.new("RGB", small.size, "white")
    picture.paste(small, mask=small)
    return picture


def _saved(picture: Image.Image, kind: str) -> bytes:
    picture.save(buffer := io.BytesIO(), kind, quality=88)
    return buffer.getvalue()
