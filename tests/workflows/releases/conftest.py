from functools import partial

import pytest

from tests.support.releases import Shop


@pytest.fixture
def shop_with(engine, database_url, monkeypatch):
    return partial(Shop, engine, database_url, monkeypatch)


@pytest.fixture
def shop(shop_with):
    return shop_with()
