import io
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.utils import timezone

from conversations.attachments import limits, search, storing, wording
from conversations.models import Assistant, Attachment, Conversation, Message, Passage
from tests.support.sample_files import image, long_text, paragraph, pdf, word

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def uploads(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    return lambda: [path for path in tmp_path.rglob("*") if path.is_file()]


def store(user, name="a.txt", data=b"Text", **options):
    return storing.store(user, name, io.BytesIO(data), **options)


def message_with(file):
    chat = Conversation.objects.create(user=file.user)
    message = Message.objects.create(conversation=chat, depth=0, role="user")
    message.attachments.add(file)
    return message


def upload(client, name, data):
    return client.post("/attachments/", {"file": SimpleUploadedFile(name, data)})


def test_a_file_goes_with_its_last_message_and_not_before(ada, uploads):
    file = store(ada, "a.png", image())
    first, second = message_with(file), message_with(file)
    first.delete()
    assert len(uploads()) == 2
    second.conversation.delete()
    assert (uploads(), Attachment.objects.count()) == ([], 0)


def test_files_go_with_their_assistant_and_with_their_user(ada, uploads):
    assistant = Assistant.objects.create(owner=ada, name="Clerk")
    store(ada, assistant=assistant)
    message_with(sent := store(ada))
    assistant.delete()
    assert uploads() == [Path(sent.file.path)]
    ada.delete()
    assert (uploads(), Passage.objects.count()) == ([], 0)


def test_only_old_uploads_that_were_never_sent_expire(ada, uploads):
    _, sent = store(ada), store(ada)
    message_with(sent)
    kept = store(ada, assistant=Assistant.objects.create(owner=ada, name="Clerk"))
    Attachment.objects.update(created_at=timezone.now() - timedelta(days=8))
    fresh = store(ada)
    storing.sweep()
    assert set(Attachment.objects.all()) == {sent, kept, fresh}
    assert len(uploads()) == 3


def test_a_refused_file_leaves_nothing_behind(ada, uploads, monkeypatch):
    bomb = word(paragraph(" " * (limits.UNPACKED_BYTES + 1)))
    with pytest.raises(storing.BadFile, match=r"bomb\.docx unpacks to more"):
        store(ada, "bomb.docx", bomb)
    with pytest.raises(storing.BadFile, match="larger than 50 MB"):
        store(ada, data=bytes(limits.FILE_BYTES + 1))
    with pytest.raises(storing.BadFile, match="only documents"):
        store(ada, "a.png", image(), assistant=Assistant.objects.create(owner=ada, name="Clerk"))
    monkeypatch.setattr(limits, "SECONDS", 0.001)
    with pytest.raises(storing.BadFile, match="seconds to read"):
        store(ada)
    assert (uploads(), Attachment.objects.count()) == ([], 0)


def test_a_file_is_not_kept_inside_a_transaction_that_could_roll_back(ada, uploads):
    with pytest.raises(RuntimeError, match="durable"), transaction.atomic():
        store(ada)
    assert uploads() == []


def test_each_user_has_a_quota_which_deleting_frees(ada, bob, settings):
    settings.USER_STORAGE_BYTES = 7
    first = store(ada)
    with pytest.raises(storing.BadFile, match="would take your files past"):
        store(ada)
    store(bob)
    first.delete()
    assert store(ada).size == 4


def test_a_name_is_only_a_label(ada, tmp_path):
    file = store(ada, "..\\../up/\u202ere\nport.txt")
    assert file.name == "report.txt"
    assert Path(file.file.path).relative_to(tmp_path).name == file.pk.hex


@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
def test_a_file_is_a_download_for_its_owner_and_nothing_for_anyone_else(client, ada, bob):
    client.force_login(ada)
    page = upload(client, "é.html", b"<script>alert(1)</script>").json()
    photo = upload(client, "a.png", image() + b"<script>").json()
    response = client.get(page["address"], headers={"Accept-Encoding": "gzip"})
    assert b"".join(response) == b"<script>alert(1)</script>"
    assert response["Content-Disposition"] == "attachment; filename*=utf-8''%C3%A9.html"
    assert response["Content-Type"] == "application/octet-stream"
    picture = client.get(photo["picture"])
    assert (picture["Content-Type"], b"<script>" in picture.content) == ("image/png", False)
    for served in (response, picture):
        assert served["X-Content-Type-Options"] == "nosniff"
        assert served["Content-Security-Policy"].startswith("sandbox;")
    assert client.get(page["address"] + "picture/").status_code == 404

    bob.is_superuser = bob.is_staff = True
    bob.save()
    client.force_login(bob)
    assert [client.get(url).status_code for url in (page["address"], photo["picture"])] == [404] * 2
    client.delete(page["address"])
    assert Attachment.objects.count() == 2
    client.logout()
    assert client.get(page["address"]).status_code == 302


def test_taking_back_an_upload_deletes_it_unless_it_was_sent(client, ada):
    client.force_login(ada)
    draft, sent = store(ada), store(ada)
    message_with(sent)
    for file in (draft, sent):
        client.delete(f"/attachments/{file.pk}/")
    assert list(Attachment.objects.all()) == [sent]


def test_a_passage_is_found_in_any_script_by_number_and_by_place(ada):
    lines = {
        "When was the boiler inspected?": "The boiler's inspection was in May.",
        "保修期多久？": "本产品的保修期为两年。",
        "猫": "我家的猫很可爱。",
        "การรับประกัน": "สินค้านี้มีการรับประกันสองปี",
        "ضمان": "مدة الضَّمان سنتان",
        "ГАРАНТИЯ": "Срок гарантии два года",
        "वारंटी": "वारंटी दो साल की है",
        "invoice 48213": "Paid: 48213",
        "What is on line 2700?": "An unremarkable remark.",
    }
    special = {f"at_{300 * n}": line for n, line in enumerate(lines.values(), 1)}
    documents = [store(ada, data=long_text(**special))]
    for n, (question, line) in enumerate(lines.items(), 1):
        places = search.find(documents, {question: 1})
        best = search.passages_at(documents, places)[places[0]]
        assert line in best.text
        assert best.first <= 300 * n <= best.last
    assert search.find(documents, {"zebra": 1}) == []


def test_a_passage_cites_its_page_and_brings_its_table_s_header(ada):
    rows = long_text(at_1="sep=;", at_2="item;price", at_2000="lamp;12")
    documents = [store(ada, "a.pdf", pdf("Chairs", "Lamps")), store(ada, "b.csv", rows)]
    found = search.passages_at(documents, search.find(documents, {"lamp": 1}))
    quoted = wording.quoted(list(found.values()))
    assert '<passage from="a.pdf, page 2">\nLamps\n</passage>' in quoted
    assert '<passage from="b.csv, its top">\nsep=;\nitem;price\n' in quoted
    assert "lamp;12" in quoted
