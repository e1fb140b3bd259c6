"""The text of a Word file, as it reads with all changes accepted. A table's row is a paragraph."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from xml.etree.ElementTree import Element, fromstring

from conversations.attachments import limits
from conversations.attachments.reading.found import Document, Unreadable, parsing

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
SIDE_PARTS = ("footnotes", "endnotes", "comments", "header", "footer")
NOTES = ("footnote", "endnote", "comment")
# Deleted text, a second copy of a text box for older programs, and formatting.
UNSEEN = {"del", "moveFrom", "Fallback", "pPr", "rPr", "rt"}
MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


def read(data: bytes) -> Document:
    with parsing(), zipfile.ZipFile(io.BytesIO(data)) as archive:
        main = _main_part(archive)
        sides = _related(archive, main)
        parts = [main, *(name for kind in SIDE_PARTS for name in sides if sides[name] == kind)]
        if sum(archive.getinfo(name).file_size for name in parts) > limits.UNPACKED_BYTES:
            raise Unreadable("unpacks too far")
        paragraphs = [text for name in parts for text in _blocks(_parse(archive, name))]
        has_pictures = "image" in sides.values()
    paragraphs = list(filter(str.strip, paragraphs))
    if has_pictures and not paragraphs:
        raise Unreadable("scanned")
    return Document(MEDIA_TYPE, "paragraph", paragraphs)


def _main_part(archive: zipfile.ZipFile) -> str:
    if any(entry.flag_bits & 1 for entry in archive.infolist()):
        raise Unreadable("locked")
    if "mimetype" in archive.namelist():
        with archive.open("mimetype") as kind:
            raise Unreadable("spreadsheet" if b"spreadsheet" in kind.read(100) else "other office")
    # Word on the web calls it document2.xml.
    for name, relation in _related(archive, "").items():
        if relation == "officeDocument":
            if name.startswith("word/"):
                return name
            raise Unreadable("spreadsheet" if name.startswith("xl/") else "other office")
    raise Unreadable("archive")


def _related(archive: zipfile.ZipFile, part: str) -> dict[str, str]:
    """The parts that this one refers to, each with its kind."""
    folder, name = posixpath.split(part)
    listing = posixpath.join(folder, "_rels", f"{name}.rels")
    if listing not in archive.namelist():
        return {}
    related = {}
    for each in _parse(archive, listing):
        path = posixpath.normpath(posixpath.join(folder, each.attrib["Target"])).lstrip("/")
        related[path] = posixpath.basename(each.attrib["Type"])
    return related


def _parse(archive: zipfile.ZipFile, name: str) -> Element:
    if (size := archive.getinfo(name).file_size) > limits.UNPACKED_BYTES:
        raise Unreadable("unpacks too far")
    # Asked for no more than its stated size, a part that lies about it is never unpacked whole.
    with archive.open(name) as part:
        root = fromstring(part.read(size))
    # Strict and transitional files differ only in their namespaces.
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def _blocks(parent: Element) -> Iterator[str]:
    for element in parent:
        if element.tag == "p":
            is_listed = element.find("pPr/numPr") is not None
            text = "".join(_inline(element))
            yield f"- {text}" if is_listed and text else text
        elif element.tag == "tr":
            if element.find("trPr/del") is None:
                yield " | ".join(_cells(element))
        elif element.tag in NOTES:
            if text := " ".join(_blocks(element)).strip():
                yield f"[{element.tag} {_attribute(element, 'id')}] {text}"
        elif element.tag not in UNSEEN:
            yield from _blocks(element)


def _cells(parent: Element) -> Iterator[str]:
    for element in parent:
        if element.tag != "tc":
            yield from _cells(element)
            continue
        yield " ".join(_blocks(element))
        # A merged cell must not pull those after it under the wrong headings.
        if (span := element.find("tcPr/gridSpan")) is not None:
            yield from [""] * (min(int(_attribute(span, "val")), 63) - 1)


def _inline(parent: Element) -> Iterator[str]:
    for element in parent:
        if element.tag == "t":
            yield element.text or ""
        elif element.tag in MARKS:
            yield MARKS[element.tag]
        elif (note := element.tag.removesuffix("Reference")) in NOTES:
            yield f"[{note} {_attribute(element, 'id')}]"
        elif element.tag == "txbxContent":
            yield f" {' '.join(_blocks(element))} "
        elif element.tag not in UNSEEN:
            yield from _inline(element)


def _attribute(element: Element, name: str) -> str:
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")
