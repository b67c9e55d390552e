"""Failures that the run itself cannot report."""

import pytest

from monitoring.domain.errors import InputError
from monitoring.domain.messages import Message
from monitoring.domain.releases import Route
from monitoring.sources.monitor_files import load_monitors
from monitoring.store import outbox
from monitoring.workflows.on_call.delivery import deliver
from monitoring.workflows.runs.failures import report_broken_files, report_death
from tests.support.postgres import execute
from tests.support.spine import Shop, Webhook, at


@pytest.fixture
def webhook():
    with Webhook() as webhook:
        yield webhook


@pytest.fixture
def shop(engine, tmp_path, webhook):
    shop = Shop(engine, tmp_path, notify=[f"json://me:hunter2@{webhook.host}"])
    shop.run(0)
    return shop


def look_at_files(shop, hour):
    assert report_broken_files(shop.engine, load_monitors(shop.file.parent).broken, at(hour)) == []


def titles(webhook):
    return [received["title"] for received in webhook.received]


def test_broken_file_notifies_once_it_has_cost_a_window_and_again_when_mended(shop, webhook, database_url):
    shop.file.write_text(shop.file.read_text() + "windw: 1h\n")

    look_at_files(shop, 1.9)
    assert webhook.received == []
    look_at_files(shop, 2)
    look_at_files(shop, 3)
    assert "did you mean 'window'" in webhook.received[0]["message"]
    shop.run(2)
    deliver(shop.engine, shop.monitor)

    assert titles(webhook) == ["shop: the monitor cannot run", "shop: the monitor runs again"]
    assert "hunter2" not in str(execute(database_url, "SELECT * FROM spia.outbox, spia.monitors"))


def test_copy_of_a_file_notifies_and_keeps_a_change_of_routing_waiting(shop, webhook):
    routing = Message(
        key="routing-1", title="", body="", routing=Route(monitor="shop", champion="v2", changed_at=at(0))
    )
    with shop.engine.begin() as connection:
        outbox.queue(connection, "shop", routing)
    shop.file.with_name("copy.yaml").write_text(shop.file.read_text())

    look_at_files(shop, 2)

    assert titles(webhook) == ["shop: the monitor cannot run"]
    assert shop.messages() == [routing]


def test_message_about_an_unreadable_file_waits_for_its_recipients(shop):
    shop.file.write_text("notify: [")

    look_at_files(shop, 2)

    assert [message.title for message in shop.messages()] == ["shop: the monitor cannot run"]


def test_run_that_was_killed_notifies(shop, webhook):
    report_death(shop.engine, shop.monitor, at(2))

    (received,) = webhook.received
    assert "its task was killed" in received["message"]


def test_run_that_gave_its_own_cause_keeps_it(shop, webhook, database_url):
    shop.log_file.unlink()
    with pytest.raises(InputError) as error:
        shop.run(1)

    report_death(shop.engine, shop.monitor, at(2.2))

    assert len(webhook.received) == 1
    assert execute(database_url, "SELECT error FROM spia.monitors") == [(str(error.value),)]
