from dataclasses import dataclass

import pytest
from django.apps import apps
from django.contrib.auth.models import Permission, User
from django.test import Client

from conversations.turn import runner
from tests.support.chat_socket import Tabs


@dataclass
class Staff:
    user: User
    client: Client


@pytest.fixture
def staff(db):
    """Has every permission that there is, but is no superuser."""
    user = User.objects.create_user("sam", is_staff=True)
    user.user_permissions.set(Permission.objects.all())
    (client := Client()).force_login(user)
    return Staff(user, client)


@pytest.fixture
async def tabs(model):
    tabs = Tabs()
    yield tabs
    await tabs.close()
    await runner.interrupt_all()


@pytest.fixture
def everything_stored():
    def read():
        models = apps.get_models(include_auto_created=True)
        kept = [m for m in models if m.__name__ not in ("Session", "CacheEntry")]
        return {model.__name__: list(model.objects.order_by("pk").values()) for model in kept}

    return read
