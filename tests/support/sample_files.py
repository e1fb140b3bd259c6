"""Small files of each kind that can be attached."""

import io
import zipfile

from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
SCAN = None


def image(kind="PNG", size=(60, 40), mode="RGB", colour="teal", **options):
    Image.new(mode, size, colour).save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def pdf(*pages, password=None, change=lambda writer: None):
    """Each page is its text, or SCAN."""
    writer = PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    for text in pages:
        if text is SCAN:
            writer.append(io.BytesIO(image("PDF")))
            continue
        page = writer.add_blank_page(595, 842)
        fonts = DictionaryObject({NameObject("/F"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        content = ContentStream(None, writer)
        content.set_data(f"BT /F 12 Tf 50 800 Td ({text}) Tj ET".encode())
        page.replace_contents(content)
    change(writer)
    if password is not None:
        writer.encrypt(password, "the owner's", algorithm="AES-128")
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()


def archive(parts):
    with zipfile.ZipFile(
        buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as file:
        for name, content in parts.items():
            file.writestr(name, content)
    return buffer.getvalue()


def relations(kind, target):
    relation = f'<Relationship Type="{RELATION}/{kind}" Target="{target}"/>'
    return f"<Relationships>{relation}</Relationships>"


def paragraph(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def word(body, *, footnotes="", main="document.xml"):
    return archive(
        {
            "_rels/.rels": relations("officeDocument", f"/word/{main}"),
            f"word/{main}": f'<w:document xmlns:w="{WORD}"><w:body>{body}</w:body></w:document>',
            f"word/_rels/{main}.rels": relations("footnotes", "footnotes.xml"),
            "word/footnotes.xml": f'<w:footnotes xmlns:w="{WORD}">{footnotes}</w:footnotes>',
        }
    )


def long_text(**special):
    """3,000 dull lines, with others in places: `at_1500="…"`."""
    lines = (special.get(f"at_{n}", "Nothing of note happened today.") for n in range(1, 3001))
    return "\n".join(lines).encode()
