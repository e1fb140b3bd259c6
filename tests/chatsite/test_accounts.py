import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client

from chatsite.accounts import first_admin

pytestmark = pytest.mark.django_db


def account(username="root", password="a long passphrase"):
    return {"username": username, "password1": password, "password2": password}


@pytest.fixture
def link():
    yield first_admin.link_path()
    first_admin.use_up()


def test_the_link_creates_an_admin_who_is_signed_in_and_sent_to_setup(client, link):
    assert client.post(link, account()).url == "/setup/"
    assert User.objects.get().is_superuser
    assert client.get("/admin/").status_code == 200


def test_the_link_survives_a_restart_and_a_visit(client, link):
    assert client.get(link).status_code == 200
    assert first_admin.link_path() == link


def test_the_link_works_on_a_worker_with_another_data_folder(client, link, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    assert first_admin.link_path() == link
    assert client.post(link, account()).url == "/setup/"


def test_the_link_works_once_even_if_every_user_is_deleted(client, link):
    client.post(link, account())
    User.objects.all().delete()
    assert Client().post(link, account("eve")).status_code == 404
    assert first_admin.link_path() != link


@pytest.mark.parametrize("token", ["guess", "é", "%20"])
def test_nobody_without_the_link_can(client, link, token):
    assert client.post(f"/welcome/{token}/", account()).status_code == 404
    assert not User.objects.exists()


def test_the_link_dies_once_there_is_a_user(client, link):
    User.objects.create_user("ada")
    assert client.post(link, account()).status_code == 404
    assert first_admin.link_path() is None


def test_a_weak_password_is_refused_and_the_link_still_works(client, link):
    assert "too common" in client.post(link, account(password="password")).text
    assert client.post(link, account()).status_code == 302


def test_two_racing_uses_make_one_admin(transactional_db, link, monkeypatch):
    both_checked, use_up = threading.Barrier(2, timeout=30), first_admin.use_up

    def use_up_together():
        both_checked.wait()
        return use_up()

    def post(name):
        try:
            return Client().post(link, account(name)).status_code
        finally:
            connection.close()

    with monkeypatch.context() as patch, ThreadPoolExecutor() as pool:
        patch.setattr(first_admin, "use_up", use_up_together)
        assert sorted(pool.map(post, ["ada", "bob"])) == [302, 404]
    assert User.objects.count() == 1


def test_an_empty_install_points_at_the_console_without_showing_the_link(client, link):
    page = client.get("/sign-in/").text
    assert "Look at the console" in page
    assert link.split("/")[2] not in page
    User.objects.create_user("ada")
    assert "Look at the console" not in client.get("/sign-in/").text


@pytest.mark.parametrize(("wanted", "reached"), [("/x/", "/x/"), ("https://other.test/", "/")])
def test_signing_in_leads_only_to_callboards_own_pages(client, ada, wanted, reached):
    fields = {"username": "ada", "password": "ada's password", "next": wanted}
    response = client.post("/sign-in/", fields)
    assert response.url == reached
    assert set(response.cookies) == {"callboard_session", "callboard_csrf", "callboard_device"}


def test_a_wrong_password_says_so_and_keeps_the_name(client, ada):
    page = client.post("/sign-in/", {"username": "ada", "password": "wrong"}).text
    assert "t match" in page
    assert 'value="ada"' in page


def test_signing_out_takes_a_post(client, ada):
    client.force_login(ada)
    assert client.get("/sign-out/").status_code == 405
    assert client.post("/sign-out/").url == "/sign-in/"
    assert client.get("/").url == "/sign-in/?next=/"


def test_the_admin_signs_in_on_the_same_page(client):
    response = client.get("/admin/auth/user/", follow=True)
    assert response.redirect_chain[-1][0] == "/sign-in/?next=/admin/auth/user/"


def test_someone_who_is_not_staff_is_told_so_by_the_admin(client, ada):
    client.force_login(ada)
    response = client.get("/admin/", follow=True)
    assert response.status_code == 403
    assert "signed in as ada" in response.text
