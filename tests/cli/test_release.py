import json
from datetime import UTC, datetime

import pytest
import yaml
from typer.testing import CliRunner

from monitoring.cli.app import app
from monitoring.domain.errors import SpiaError
from monitoring.workflows.versions.registry import add_external
from tests.support.releases import HOUR, Served, Shop
from tests.support.spine import Webhook


def spia(*arguments):
    return CliRunner().invoke(app, list(arguments), catch_exceptions=False).stdout


@pytest.fixture
def webhook():
    with Webhook() as webhook:
        yield webhook


@pytest.fixture
def shop(engine, database_url, monkeypatch, tmp_path, webhook):
    rules = {"automatic": False, "strategy": "blue_green", "webhook": f"http://{webhook.host}/"}
    shop = Shop(engine, database_url, monkeypatch, release=rules)
    shop.now = datetime.now(UTC) - 3 * HOUR
    (tmp_path / "shop.yaml").write_text(yaml.safe_dump(shop.settings))
    monkeypatch.setenv("SPIA_MONITORS", str(tmp_path))
    shop.versions["v2"] = Served()
    add_external(engine, shop.monitor, "v2", "ada", trained_until=shop.now)
    shop.serve(routing=("v1", "v2", 0))
    return shop


def test_a_release_and_its_rollback_need_no_airflow(shop, webhook):
    started = spia("release", "start", "shop")
    assert "v2 against v1" in started
    assert "McNemar's p" in started
    assert "spia release approve 1" in started

    assert json.loads(spia("release", "approve", "1", "--json"))["stage"] == "promoted"
    assert "now routes all requests to v1" in spia("rollback", "shop", "--note", "a drill")
    assert "rolled back by" in spia("release", "list", "shop")
    assert "no open release" in spia("release", "advance", "shop")
    assert [sent["champion"] for sent in webhook.received] == ["v1", "v2", "v1"]


def test_a_rollback_needs_no_monitor_file(shop, tmp_path):
    spia("release", "promote", "shop", "v2")
    (tmp_path / "shop.yaml").write_text("[broken")

    assert json.loads(spia("rollback", "shop", "--to", "v1", "--json"))["champion"] == "v1"


def test_a_rejection_shows_who_gave_it(shop):
    spia("release", "start", "shop")
    spia("release", "reject", "1")

    assert "rejected by" in json.loads(spia("release", "show", "1", "--json"))["reason"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("release start shop v9", "has no version 'v9'"),
        ("release approve 99999999999", "there is no release"),
        ("rollback shop", "nothing to roll back"),
    ],
)
def test_what_cannot_be_done_is_explained(shop, command, message):
    with pytest.raises(SpiaError, match=message):
        spia(*command.split())
