import pytest

from tools import catalog, registry

MAX_CHARACTERS = 1400


@pytest.fixture
def offers(db):
    catalog.sync()
    names = registry.current().for_everyone
    return [entry.offer for entry in catalog.entries() if entry.row.name in names]


def test_the_five_tools_stay_short_since_every_message_carries_them(offers):
    assert len(offers) == 5
    assert sum(len(offer.text) for offer in offers) < MAX_CHARACTERS
