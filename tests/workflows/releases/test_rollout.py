import pytest

from monitoring.store import monitors
from monitoring.workflows.on_call.delivery import deliver
from monitoring.workflows.releases.rollback import roll_back
from tests.support.postgres import execute
from tests.support.releases import DAY, HOUR
from tests.support.spine import Webhook


def test_an_external_model_is_released_by_the_routing_view_and_the_log_alone(shop):
    way = [(shop.offer().stage, shop.routing())]
    way += [(shop.step().stage, shop.routing()) for _ in range(4)]

    assert way == [
        ("shadow", ("v1", "v2", 0)),
        ("approval", ("v1", "v2", 0)),
        ("canary", ("v1", "v2", 0.25)),
        ("canary", ("v1", "v2", 0.5)),
        ("promoted", ("v2", None, 0)),
    ]
    assert [message["title"] for message in shop.messages()] == [
        "shop: v2 awaits approval",
        "shop: v2 enters canary step 1 of 2 (25%)",
        "shop: v2 is the champion",
    ]
    assert execute(
        shop.url, "SELECT actor, action FROM spia.audit WHERE subject = 'release 1' ORDER BY id"
    ) == [
        ("ada", "entered planning"),
        ("spia", "entered shadow"),
        ("spia", "entered approval"),
        ("grace", "entered canary"),
        ("spia", "entered canary"),
        ("spia", "promoted"),
    ]
    assert shop.confirm().outcome == "wait"
    shop.serve()
    assert shop.confirm().outcome == "pass"


@pytest.mark.parametrize(
    ("fault", "value", "reason"),
    [
        ("errors", 0.2, "errors are"),
        ("slowdown", 2, "p99 latency is"),
        ("bias", 50, "it decides 1 on 100.0% of requests"),
        ("bias", -50, "it decides 1 on 0.0% of requests"),
    ],
)
def test_a_failed_canary_returns_its_traffic_before_its_time_is_up(shop, fault, value, reason):
    shop.reach("canary")
    setattr(shop.versions["v2"], fault, value)

    release = shop.step(rows=1_000, time=HOUR / 10)

    assert release.stage == "failed"
    assert reason in release.reason
    assert shop.routing() == ("v1", None, 0)


def test_a_change_in_the_traffic_that_moves_both_models_is_no_fault(shop):
    shop.reach("canary")
    shop.versions["v1"].bias = shop.versions["v2"].bias = 4

    assert shop.step().step == 1


@pytest.mark.parametrize("setting", [{"tolerance": 0.9}, {"latency_slack_ms": 40}])
def test_a_slower_challenger_passes_where_the_rules_allow_it(shop_with, setting):
    shop = shop_with(release=setting)

    assert shop.reach("promoted", slowdown=1.6).challenger == "v2"


def test_traffic_that_stops_between_steps_waits_and_then_times_out(shop_with):
    shop = shop_with(release={"step_deadline": "3h"})
    shop.reach("canary")
    assert shop.step().step == 1

    shop.now += 3.5 * HOUR
    assert (shop.look().stage, shop.release().look.result.outcome) == ("canary", "wait")
    shop.now += HOUR
    assert shop.look().stage == "timed_out"
    assert shop.routing() == ("v1", None, 0)


def test_a_step_serves_its_time(shop_with):
    shop = shop_with(release={"step": "2h"})
    shop.reach("canary")

    assert [shop.step().step for _ in range(2)] == [0, 1]


def test_blue_green_switches_at_once_and_keeps_the_old_version_on_standby(shop_with):
    shop = shop_with(release={"strategy": "blue_green", "approval": False})
    shop.offer()

    assert shop.step().stage == "promoted"
    assert execute(shop.url, "SELECT champion, standby FROM spia.routing") == [("v2", "v1")]


@pytest.mark.parametrize(("conversion", "stage"), [(0.4, "promoted"), (0.3, "ab_test"), (0.2, "failed")])
def test_the_ab_test_has_the_last_word(shop_with, conversion, stage):
    shop = shop_with(release={"ab_test": True, "steps": [0.25]})
    shop.reach("ab_test", conversion=conversion)
    assert shop.routing() == ("v1", "v2", 0.5)

    assert shop.step().stage == stage


def test_low_traffic_gets_fewer_and_longer_steps_before_the_release_starts(shop_with):
    shop = shop_with(release={"steps": [0.01, 0.05, 0.25, 0.5]})
    shop.serve(rows=4_000, time=2 * HOUR)

    plan = shop.offer().plan

    assert [step.share for step in plan.steps] == [0.25, 0.5]
    assert all(step.expected > 2 * HOUR for step in plan.steps)
    assert plan.notes[0].startswith("the 1% step is left out")


def test_a_batch_model_is_gated_batch_by_batch(shop_with):
    shop = shop_with(batch={"asset": "scores"})
    shop.reach("canary")

    def batch_is_judged():
        with shop.engine.begin() as connection:
            monitors.register(connection, shop.monitor, shop.now)
            monitors.change(connection, "shop", watermark=shop.monitor.grid.window_at(shop.now).end)
        return shop.look()

    for step in (0, 1):
        shop.now += DAY
        half_written = shop.step(time=HOUR / 60)
        assert (half_written.stage, half_written.step) == ("canary", step)
        assert "whole batch" in half_written.reason
        after = batch_is_judged()
    assert after.stage == "promoted"


def test_the_control_share_follows_the_monitor_file(shop_with):
    shop = shop_with(release={"control_share": 0.02})
    shop.offer()
    assert execute(shop.url, "SELECT control_share FROM spia.routing") == [(0.02,)]

    shop.monitor = shop_with(release={"control_share": 0.05}).monitor
    shop.watch()
    assert execute(shop.url, "SELECT control_share FROM spia.routing") == [(0.05,)]


def test_each_change_of_routing_reaches_the_webhook_in_order(shop_with):
    with Webhook() as webhook:
        shop = shop_with(release={"webhook": f"http://{webhook.host}/routing"})
        shop.reach("promoted")
        roll_back(shop.engine, "shop", "grace")

        assert deliver(shop.engine, shop.monitor) == []

    assert [(sent["revision"], sent["champion"], sent["share"]) for sent in webhook.received] == [
        (1, "v1", 0),
        (2, "v1", 0.25),
        (3, "v1", 0.5),
        (4, "v2", 0),
        (5, "v1", 0),
    ]
