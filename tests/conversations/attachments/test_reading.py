"""The readers, called in this process. test_storing.py goes through theirs."""

import base64
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pypdf.annotations import FreeText
from pypdf.generic import DictionaryObject, NameObject, TextStringObject

from conversations.attachments import limits
from conversations.attachments.reading import passages
from conversations.attachments.reading.found import Document, Unreadable
from conversations.attachments.reading.script import read
from conversations.attachments.refusals import CAUSES
from conversations.models import Attachment
from conversations.turn.prompting import tokens
from tests.support.sample_files import SCAN, archive, image, paragraph, pdf, relations, word

TABLE = "name;city;price\nRenée Müller;Zürich;3,50 €\nFrançois;Besançon;4,00 €\n"
OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500)


def text_of(name, data):
    return "".join(text for *_, text in read(name, data)["passages"])


def picture_of(data):
    return Image.open(io.BytesIO(base64.b64decode(read("a", data)["picture"])))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_table_reads_the_same_however_it_was_saved(encoding, ending):
    assert text_of("a.csv", TABLE.replace("\n", ending).encode(encoding)) == TABLE


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Привет, мир. Это отчёт за март.\n", "cp1251"),
        (TABLE, "cp1252"),
        ("name,city\nJoão,São Paulo\n", "cp1252"),
        ("name,city\nJan,Poznań\n", "cp1250"),
        ("jméno\nDvořák\n", "cp1250"),
        ("名前,価格\nりんご,100\n", "cp932"),
        ("姓名,城市\n张三,北京\n", "gb18030"),
    ],
)
def test_a_windows_code_page_is_read_and_the_guess_is_noted(text, encoding):
    assert text_of("a.txt", text.encode(encoding)) == text
    assert read("a.txt", text.encode(encoding))["guessed_encoding"] == encoding


@pytest.mark.parametrize("text", ["name;price\nJosé Muñoz;3\n", "price\n£5\n"])
def test_bytes_that_fit_several_code_pages_get_a_warning_that_names_the_one_taken(text):
    data = text.encode("cp1252")
    taken = read("a.csv", data)["guessed_encoding"]
    assert text_of("a.csv", data) == data.decode(taken)
    assert f"read as {taken}" in Attachment(name="a.csv", guessed_encoding=taken).warning


@pytest.mark.parametrize(
    "text",
    [
        "\x1b[31mfailed\x1b[0m\n" * 5,
        "a,b\n" * 60_000 + "é\n",
        "BMW sells cars\n",
        "GIF89a is a format\n",
        "A PDF starts with %PDF-1.7\n",
        '<meta charset="iso-8859-1">é ü\n',
        "<svg><script>alert(1)</script></svg>\n",
    ],
    ids=lambda text: text[:12],
)
def test_text_that_looks_like_something_else_stays_as_written(text):
    assert text_of("a.txt", text.encode()) == text


def test_a_stray_nul_does_not_cost_the_whole_text():
    assert text_of("a.csv", TABLE.encode() + b"\0") == TABLE + "\N{REPLACEMENT CHARACTER}\n"


def test_a_pdf_is_read_by_page_and_its_scans_are_counted():
    found = read("a.pdf", pdf("First", SCAN, "Third"))
    assert found["passages"] == [(1, 1, "First\n"), (2, 2, "\n"), (3, 3, "Third\n")]
    assert found["scanned_pages"] == 1


def test_a_pdf_that_only_forbids_copying_is_read():
    assert text_of("a.pdf", pdf("Open", password="")) == "Open\n"


def test_a_pdf_is_read_with_its_form_answers_and_comments():
    def fill_in(writer):
        field = {"/T": TextStringObject("Name"), "/V": TextStringObject("Ada")}
        field |= {"/Subtype": NameObject("/Widget")}
        writer.add_annotation(0, DictionaryObject({NameObject(k): v for k, v in field.items()}))
        writer.add_annotation(0, FreeText(text="Check this", rect=(0, 0, 9, 9)))

    assert (
        text_of("a.pdf", pdf("Form", change=fill_in)) == "Form\nName: Ada\n[Comment: Check this]\n"
    )


def test_a_word_file_reads_with_its_tables_notes_and_changes():
    body = f"""
    <w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>Pay </w:t></w:r>
      <w:del><w:r><w:delText>10</w:delText></w:r></w:del><w:ins><w:r><w:t>20</w:t></w:r></w:ins>
      <w:r><w:footnoteReference w:id="2"/></w:r></w:p>
    <w:p/>
    <w:sdt><w:p><w:pPr><w:numPr/></w:pPr><w:r><w:t>Soon</w:t></w:r></w:p></w:sdt>
    <w:tbl><w:tr><w:tc><w:tcPr><w:gridSpan w:val="2"/></w:tcPr>{paragraph("Sum")}</w:tc>
      <w:tc>{paragraph("7")}</w:tc></w:tr></w:tbl>"""
    notes = f'<w:footnote w:id="2">{paragraph("In euros")}</w:footnote>'
    assert text_of("a.docx", word(body, footnotes=notes, main="document2.xml")) == (
        "Pay 20[footnote 2]\n- Soon\nSum |  | 7\n[footnote 2] In euros\n"
    )


def test_a_photo_is_turned_upright_scaled_and_stripped_of_its_metadata():
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "A camera"
    picture = picture_of(image("JPEG", (4000, 3000), exif=exif))
    assert (picture.format, picture.size, dict(picture.getexif())) == ("JPEG", (987, 1316), {})


@pytest.mark.parametrize("kind", ["PNG", "GIF", "WEBP", "BMP", "AVIF"])
def test_each_kind_of_image_becomes_one_that_every_server_takes(kind):
    assert picture_of(image(kind)).format == "PNG"


def test_what_is_transparent_becomes_white_and_deep_grey_stays_grey():
    assert picture_of(image(mode="RGBA", colour=(0, 0, 0, 0))).getpixel((0, 0)) == (255, 255, 255)
    assert picture_of(image(mode="I;16", colour=0x8000)).getpixel((0, 0)) == (128, 128, 128)


REFUSED = {
    "empty.txt": (b"", "empty"),
    "blank.txt": (b"\xef\xbb\xbf \r\n", "empty"),
    "scan.pdf": (pdf(SCAN, SCAN), "scanned"),
    "locked.pdf": (pdf("Secret", password="open sesame"), "locked"),
    "half.pdf": (pdf("Text")[:300], "damaged"),
    "page.pdf": (b"<html>Not found</html>", "damaged"),
    "half.docx": (word(paragraph("Text"))[:200], "damaged"),
    "half.png": (image(size=(600, 400))[:200], "damaged"),
    "locked.docx": (OFFICE + "EncryptedPackage".encode("utf-16-le"), "locked"),
    "old.doc": (OFFICE, "old word"),
    "rich.doc": (rb"{\rtf1 Text}", "old word"),
    "old.xls": (OFFICE, "spreadsheet"),
    "a.xlsx": (archive({"_rels/.rels": relations("officeDocument", "xl/a.xml")}), "spreadsheet"),
    "a.odt": (archive({"mimetype": "application/vnd.oasis.opendocument.text"}), "other office"),
    "a.zip": (archive({"a.txt": "Text"}), "archive"),
    "a.heic": (b"\0\0\0\x18ftypheic" + bytes(50), "other image"),
    "a.exe": (bytes(range(256)) * 8, "unknown"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_cannot_be_read_is_refused_for_its_own_cause(name):
    data, cause = REFUSED[name]
    with pytest.raises(Unreadable, match=f"^{cause}$"):
        read(name, data)
    assert cause in CAUSES


@pytest.mark.parametrize(
    ("limit", "data", "cause"),
    [
        ("CHARACTERS", b"x" * 11, "too long"),
        ("CHARACTERS", pdf("x" * 11), "too long"),
        ("CHARACTERS", word(paragraph("x" * 11)), "too long"),
        ("PAGES", pdf(*"x" * 11), "too many pages"),
        ("PIXELS", image(), "too many pixels"),
        ("UNPACKED_BYTES", word(paragraph("x")), "unpacks too far"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_past_a_limit_is_refused(monkeypatch, limit, data, cause):
    monkeypatch.setattr(limits, limit, 10)
    with pytest.raises(Unreadable, match=cause):
        read("a", data)


@settings(max_examples=60)
@given(st.lists(st.tuples(st.text("ab 1。猫\n", max_size=9), st.integers(1, 300)), min_size=1))
def test_passages_are_short_and_together_are_the_whole_text(repeated):
    pieces = [text * times for text, times in repeated]
    cut = list(passages.cut(Document("", "line", pieces)))
    assert "".join(text for *_, text in cut) == "".join(f"{piece}\n" for piece in pieces)
    for first, last, text in cut:
        assert tokens.estimate(text) <= passages.PASSAGE_TOKENS * 1.5
        assert text in "".join(f"{piece}\n" for piece in pieces[first - 1 : last])


@settings(max_examples=150)
@given(st.sampled_from([pdf("Text"), word(paragraph("Text")), image(), TABLE.encode()]), st.data())
def test_a_file_with_bytes_changed_is_read_or_refused_and_never_crashes(whole, data):
    at = data.draw(st.integers(0, len(whole)))
    changed = whole[:at] + data.draw(st.binary(max_size=4)) + whole[at + 2 :]
    try:
        assert read("a", changed)["media_type"]
    except Unreadable as refusal:
        assert refusal.args[0] in CAUSES
