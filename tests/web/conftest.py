import pytest
from fastapi.testclient import TestClient

from tests.support.spine import Shop, in_cents, shop_log
from tests.support.web import mounted

COLUMNS = {
    "score": "score",
    "label": "fraud",
    "labelled_at": "labelled_at",
    "segments": ["channel"],
    "model_version": "version",
}


@pytest.fixture
def visit(engine):
    """A browser's client for one of the people in `PEOPLE`, or for nobody."""
    server = mounted(lambda: engine)

    def client(user="ada"):
        headers = {"Accept": "text/html", "Sec-Fetch-Site": "same-origin"}
        return TestClient(server, "http://testserver/spia/", headers=headers, cookies={"user": user or ""})

    return client


@pytest.fixture
def ada(visit):
    return visit()


@pytest.fixture
def shop(engine, tmp_path):
    """Six judged hours, the last three in cents: incident 1 is open."""
    shop = Shop(
        engine,
        tmp_path,
        in_cents(shop_log(), 3).assign(version="v1"),
        columns=COLUMNS,
        timezone="Europe/Rome",
    )
    shop.run(5)
    return shop
