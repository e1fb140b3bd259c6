from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.cache import cache
from django.db import connection
from django.db.models import F
from django.test import Client

from chatsite.accounts.addresses import client_network
from chatsite.models import CacheEntry

pytestmark = pytest.mark.django_db

RIGHT = "ada's password"
WRONG, IN, REFUSED = 200, 302, 429


def attempt(password="wrong", address="192.0.2.1", username="ada", client=None):
    fields = {"username": username, "password": password}
    return (client or Client()).post("/sign-in/", fields, REMOTE_ADDR=address).status_code


def wait(minutes):
    CacheEntry.objects.update(expires=F("expires") - timedelta(minutes=minutes, seconds=1))


def guess_from_many_addresses():
    return [attempt(address=f"198.51.100.{number}") for number in range(26)]


@pytest.mark.parametrize("username", ["ada", "nobody"])
def test_the_sixth_wrong_password_is_refused_whether_or_not_the_account_exists(ada, username):
    assert [attempt(username=username) for _ in range(6)] == [WRONG] * 5 + [REFUSED]


def test_the_right_password_waits_too_and_trying_does_not_prolong_the_wait(ada):
    for _ in range(5):
        attempt()
    wait(4)
    assert attempt(RIGHT) == REFUSED
    wait(1)
    assert attempt(RIGHT) == IN


def test_right_passwords_are_not_counted(ada):
    assert {attempt(RIGHT) for _ in range(7)} == {IN}


def test_one_address_cannot_lock_an_account_however_long_it_tries(ada):
    for _ in range(4):
        assert [attempt() for _ in range(8)].count(WRONG) == 5
        assert attempt(RIGHT, "192.0.2.2") == IN
        wait(5)


def test_one_address_cannot_try_every_account(ada):
    results = [attempt(username=f"user{number}") for number in range(31)]
    assert results == [WRONG] * 30 + [REFUSED]


def test_many_addresses_are_stopped_but_the_owners_browser_is_not(ada, client):
    attempt(RIGHT, client=client)
    client.post("/sign-out/")
    assert guess_from_many_addresses() == [WRONG] * 25 + [REFUSED]
    assert attempt(RIGHT) == REFUSED
    assert attempt(RIGHT, client=client) == IN
    wait(15)
    assert attempt(RIGHT) == IN


def test_a_known_browser_is_limited_too(ada, client):
    attempt(RIGHT, client=client)
    assert [attempt(client=client) for _ in range(11)] == [WRONG] * 10 + [REFUSED]


def test_a_browser_is_known_for_one_account_and_one_password(ada, bob, client):
    attempt("bob's password", username="bob", client=(bobs := Client()))
    attempt(RIGHT, client=client)
    ada.set_password("another")
    ada.save()
    guess_from_many_addresses()
    assert attempt(client=bobs) == attempt(client=client) == REFUSED


def test_the_admin_checks_no_password_of_its_own(admin_user, client):
    response = client.post("/admin/login/", {"username": "admin", "password": "password"})
    assert response.url.startswith("/sign-in/")
    assert "_auth_user_id" not in client.session
    assert client.post("/admin/password_change/").url == "/password/"


def test_the_password_page_is_no_way_round_the_limit(ada, client):
    client.force_login(ada)
    pages = [client.post("/password/", {"old_password": "wrong"}).text for _ in range(6)]
    assert ["Too many" in page for page in pages] == [False] * 5 + [True]


def test_counts_that_arrive_together_are_all_kept(transactional_db):
    def count(_):
        try:
            return cache.incr("hits")
        finally:
            connection.close()

    cache.add("hits", 0, 3600)
    expires = CacheEntry.objects.get().expires
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(count, range(24))) == list(range(1, 25))
    assert CacheEntry.objects.get().expires == expires


@pytest.mark.parametrize(
    ("proxies", "header", "expected"),
    [
        (0, "192.0.2.1", "127.0.0.1"),
        (1, "", "127.0.0.1"),
        (1, "made-up, 192.0.2.9,192.0.2.1", "192.0.2.1"),
        (2, "192.0.2.9, 192.0.2.1, 198.51.100.1", "192.0.2.1"),
        (3, "192.0.2.1", "192.0.2.1"),
        (1, "192.0.2.1:5150", "192.0.2.1"),
        (1, "::ffff:192.0.2.1", "192.0.2.1"),
        (1, "2001:db8::1:2", "2001:db8::/64"),
        (1, "[2001:db8::7]:443", "2001:db8::/64"),
        (1, "::1", "::/64"),
        (1, "unknown", "127.0.0.1"),
    ],
)
def test_the_address_is_the_one_that_the_proxies_saw(rf, settings, proxies, header, expected):
    settings.PROXY_COUNT = proxies
    assert client_network(rf.get("/", headers={"X-Forwarded-For": header})) == expected
