from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from monitoring.domain.messages import Message
from monitoring.domain.releases import Route
from monitoring.store import outbox
from monitoring.workflows.on_call import delivery
from monitoring.workflows.on_call.delivery import deliver, deliver_all, send_heartbeat
from tests.support.postgres import execute
from tests.support.spine import Mailbox, Shop, Webhook, at, in_cents, shop_log, shop_monitor


@pytest.fixture
def webhook():
    with Webhook() as webhook:
        yield webhook


def queue(engine, key, **fields):
    with engine.begin() as connection:
        outbox.queue(connection, "shop", Message(**{"key": key, "title": key, "body": "text", **fields}))


def titles(webhook):
    return [received["title"] for received in webhook.received]


def test_webhook_and_mail_get_the_finding_with_a_link(engine, tmp_path, webhook):
    with Mailbox() as mailbox:
        shop = Shop(
            engine, tmp_path, in_cents(shop_log(), 0), notify=[f"json://{webhook.host}", mailbox.address]
        )
        message = shop.run(0).result.findings[0].message
        assert deliver(engine, shop.monitor, "https://airflow.example/") == []

    (posted,), (mail,) = webhook.received, mailbox.received
    assert posted["title"].startswith("shop: incident 1 opened: amount")
    assert mail["Subject"] == posted["title"]
    for body in (posted["message"], mail.get_body(["plain"]).get_content()):
        assert message in body
        assert "https://airflow.example/spia/incidents/1" in body


def test_nothing_is_lost_or_repeated_while_receivers_are_down(engine, webhook):
    mailbox, webhook.status = Mailbox(), 503
    monitor = shop_monitor(notify=[f"json://{webhook.host}", mailbox.address])
    for key in ("first", "second", "first"):
        queue(engine, key)

    assert len(deliver(engine, monitor)) == 2
    webhook.status = 200
    (problem,) = deliver(engine, monitor)
    with mailbox:
        assert deliver_all(engine, [monitor]) == deliver(engine, monitor) == []

    assert "address 2 of notify" in problem
    assert titles(webhook) == [mail["Subject"] for mail in mailbox.received] == ["first", "second"]


def test_delivery_that_dies_after_sending_repeats_the_same_key(engine, webhook, monkeypatch):
    monitor = shop_monitor(notify=[f"json://{webhook.host}"])
    queue(engine, "first")
    with monkeypatch.context() as patch:
        patch.delattr(delivery.outbox, "record_attempt")
        with pytest.raises(AttributeError):
            deliver(engine, monitor)

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: deliver(engine, monitor), range(3)))

    first, repeat = webhook.received
    assert first == repeat
    assert first["message"].endswith("key: shop/first")


def test_catching_up_on_48_hours_sends_one_summary(engine, tmp_path, webhook):
    log = in_cents(in_cents(in_cents(shop_log(hours=48), 2, 3), 22, 23), 44)
    shop = Shop(engine, tmp_path, log, notify=[f"json://{webhook.host}"])

    shop.run(47)
    deliver(engine, shop.monitor)

    (summary,) = webhook.received
    assert summary["title"].startswith("shop: caught up on 48 windows; incident 3 is open")
    assert "Incident 1 lasted" in summary["message"]
    assert "Incident 2 lasted" in summary["message"]


def test_recipient_gets_only_the_severity_that_it_asks_for(engine, webhook):
    pager = {"url": f"json://{webhook.host}/pager", "severity": "critical"}
    queue(engine, "mild")
    queue(engine, "grave", severity="critical")
    queue(engine, "over", severity="critical", good_news=True)

    deliver(engine, shop_monitor(notify=[f"json://{webhook.host}/chat", pager]))

    assert [(each["path"], each["type"]) for each in webhook.received] == [
        ("/chat", "warning"),
        ("/chat", "failure"),
        ("/pager", "failure"),
        ("/chat", "success"),
        ("/pager", "success"),
    ]


def test_good_news_closes_the_alert_at_pagerduty(engine, webhook, monkeypatch):
    send = requests.Session.request
    monkeypatch.setattr(
        requests.Session,
        "request",
        lambda session, method, url, **options: send(session, method, f"http://{webhook.host}", **options),
    )
    queue(engine, "opened", topic="incident", body="long " * 1000)
    queue(engine, "recovered", topic="incident", good_news=True)

    deliver(engine, shop_monitor(notify=["pagerduty://routing@token"]))

    assert [(each["event_action"], each["dedup_key"]) for each in webhook.received] == [
        ("trigger", "spia/shop/incident"),
        ("resolve", "spia/shop/incident"),
    ]
    assert len(webhook.received[0]["payload"]["summary"]) <= 1024


def test_users_text_stays_text_in_mail(engine):
    text = "<b>new</b>\nBcc: other@example.com"
    queue(engine, "odd", title=text, body=text)

    with Mailbox() as mailbox:
        deliver(engine, shop_monitor(notify=[mailbox.address]))

    (mail,) = mailbox.received
    assert (mail["Bcc"], mail["Subject"]) == (None, "<b>new</b> Bcc: other@example.com")
    assert (mail.get_content_type(), mail.get_content()[:10]) == ("text/plain", "<b>new</b>")


def test_sensitive_values_reach_no_message_and_no_table(engine, tmp_path, webhook, database_url):
    log = shop_log()
    log.loc[log.hour >= 0, "channel"] = "ada@example.com"
    shop = Shop(engine, tmp_path, log, columns={"sensitive": ["channel"]}, notify=[f"json://{webhook.host}"])

    shop.run(2)
    deliver(engine, shop.monitor)

    tables = ("windows", "measurements", "trace_keys", "incidents", "outbox", "audit", "reference_versions")
    stored = str([execute(database_url, f"SELECT t::text FROM spia.{table} t") for table in tables])
    assert "channel" in webhook.received[0]["message"]
    assert "ada@" not in str(webhook.received) + stored
    assert b"ada@example".hex() not in stored


def test_bad_addresses_stop_no_other_and_show_no_secret(engine, webhook, database_url, monkeypatch, caplog):
    monkeypatch.setenv("HOOK", f"json://{webhook.host}")
    queue(engine, "first")

    problems = deliver(engine, shop_monitor(notify=["nosuch://me:hunter2@host", "${UNSET_HOOK}", "${HOOK}"]))

    assert titles(webhook) == ["first"]
    assert "not an address that Apprise knows" in problems[0]
    assert "UNSET_HOOK" in problems[1]
    assert "hunter2" not in f"{problems} {caplog.text} {execute(database_url, 'SELECT * FROM spia.outbox')}"


def test_routing_goes_to_the_release_webhook_and_to_no_person(engine, webhook):
    monitor = shop_monitor(
        notify=[f"json://{webhook.host}/chat"], release={"webhook": f"http://{webhook.host}/route"}
    )
    queue(engine, "promoted", routing=Route(monitor="shop", champion="v2", changed_at=at(0)))

    deliver(engine, monitor)

    assert [(each["path"], each["champion"], each["key"]) for each in webhook.received] == [
        ("/route", "v2", "promoted")
    ]


def test_heartbeat_is_called_and_its_failure_is_only_reported(webhook):
    monitor = shop_monitor(heartbeat=f"http://{webhook.host}/secret")

    assert send_heartbeat(shop_monitor()) == send_heartbeat(monitor) == []
    webhook.status = 500

    assert send_heartbeat(monitor) == ["shop: heartbeat: the receiver answered 500"]
    assert webhook.received == [{"path": "/secret"}]
