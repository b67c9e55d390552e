import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from monitoring.domain.errors import RefusedError
from monitoring.workflows.releases.deciding import approve
from monitoring.workflows.releases.starting import promote, start_release
from monitoring.workflows.versions.registry import add_external, add_model
from tests.support.postgres import execute
from tests.support.releases import DAY, HOUR


def fitted(cut=1.0):
    amount = pd.DataFrame({"amount": np.linspace(-3, 3, 200)})
    return LogisticRegression(C=100).fit(amount, (amount.amount > cut).astype(int))


def unlabelled_where_blocked(log):
    return log.assign(label=log.label.mask(log.id.isin(log.id[log.blocked])))


def test_a_model_file_is_scored_in_batch_on_the_rows_that_it_never_saw(shop):
    shop.serve(rows=5_000)
    trained_until = shop.now
    shop.serve(rows=2_000, change=lambda log: log.assign(error=False))
    add_model(shop.engine, shop.monitor, fitted(), "v2", "ada", trained_until=trained_until)

    shop.look()
    release = shop.look()

    assert (release.stage, release.champion, release.look) == ("approval", "v1", None)
    assert release.looks[0].result.rows == 2_000
    assert shop.routing() == ("v1", "v2", 0)


def test_a_champion_that_did_not_serve_the_rows_is_scored_from_its_file(shop):
    start = shop.now
    shop.serve()
    add_model(shop.engine, shop.monitor, fitted(), "sharp", "ada", trained_until=start)
    promote(shop.engine, shop.monitor, "sharp", "ada")
    add_model(shop.engine, shop.monitor, fitted(cut=2.5), "blunt", "ada", trained_until=start)

    shop.look()
    release = shop.look()

    assert (release.champion, release.stage) == ("sharp", "failed")


@pytest.mark.parametrize(
    ("task", "learner", "truth"),
    [
        ("regression", LinearRegression(), lambda amount: 3 * amount),
        (
            "multiclass",
            LogisticRegression(),
            lambda amount: np.array(["a", "b", "c"])[np.digitize(amount, [-1, 1])],
        ),
    ],
)
def test_other_tasks_go_through_shadow_and_are_held_to_it(shop_with, task, learner, truth):
    shop = shop_with(columns={"score": None}, labels={"task": task}, release={"approval": False})
    start, amount = shop.now, np.linspace(-3, 3, 200)

    def relabel(log):
        seen = (log.amount + shop.random.normal(size=len(log))).where(log.model_version == "v1", 3)
        return log.assign(label=truth(log.amount), prediction=truth(seen))

    shop.serve(change=relabel)
    learner.fit(pd.DataFrame({"amount": amount}), truth(amount))
    add_model(shop.engine, shop.monitor, learner, "v2", "ada", trained_until=start)
    shop.versions["v2"] = shop.versions["v1"]
    shop.look()

    assert shop.look().stage == "canary"
    assert shop.step(change=relabel).reason.endswith("in shadow")


def test_a_worse_challenger_never_serves(shop):
    shop.offer(noise=2)

    assert shop.step().stage == "failed"
    assert shop.routing() == ("v1", None, 0)
    assert shop.messages()[-1]["title"] == "shop: v2 is not released"


def test_shadow_says_that_an_external_challenger_logs_nothing(shop):
    shop.offer()

    assert "columns.shadow" in shop.step(routing=("v1", None, 0)).reason


def test_the_deadline_allows_for_the_label_delay(shop_with):
    shop = shop_with(release={"deadline": "1d"}, labels={"matures_after": "30d"})
    shop.offer()
    shop.serve()

    shop.now += 29 * DAY
    assert "do not count yet" in shop.look().reason
    shop.now += 1.5 * DAY
    assert shop.look().stage == "approval"


def test_a_log_that_cannot_be_read_is_a_wait_and_then_a_time_out(shop_with):
    shop = shop_with(release={"deadline": "1d"})
    shop.offer()
    execute(shop.url, "DROP TABLE log")

    assert shop.look().reason.startswith("could not measure")
    shop.now += DAY
    assert shop.look().stage == "timed_out"


@pytest.mark.parametrize(
    ("control", "reason"), [(None, "cannot see what"), ("control", "but class 1 is right 3")]
)
def test_a_challenger_that_releases_the_frauds_which_the_champion_blocked_does_not_pass(
    shop_with, control, reason
):
    shop = shop_with(columns={"treated": "blocked", "control": control})
    shop.offer()

    def releases_them(log):
        log = log if control else log.assign(blocked=log.prediction.eq(1) & ~log.shadow)
        caught = log.id.isin(log.id[~log.shadow & log.prediction.eq(1)])
        perfect_elsewhere = log.prediction.mask(log.shadow, log.label.astype(int) * ~caught)
        return unlabelled_where_blocked(log.assign(prediction=perfect_elsewhere))

    release = shop.step(rows=20_000, change=releases_them)

    assert release.stage == "shadow"
    assert reason in release.reason


def test_the_control_slice_lets_a_better_challenger_pass(shop_with):
    shop = shop_with(columns={"treated": "blocked", "control": "control"})
    shop.offer()

    assert shop.step(change=unlabelled_where_blocked).stage == "approval"


def test_a_person_may_go_on_where_shadow_has_no_labels(shop):
    shop.offer()
    waiting = shop.step(change=lambda log: log.assign(label=np.nan))

    release = approve(shop.engine, waiting.id, "grace", despite_shadow=True)

    assert (waiting.stage, release.stage) == ("shadow", "canary")
    assert release.behaviour


@pytest.mark.parametrize(
    ("costs", "stage"), [({"false_negative": 50}, "approval"), ({"false_positive": 50}, "failed")]
)
def test_the_declared_costs_settle_a_trade(shop_with, costs, stage):
    shop = shop_with(labels={"costs": costs})
    shop.offer(noise=1, bias=3)

    assert shop.step().stage == stage


def test_no_challenger_serves_where_the_log_cannot_tell_versions_apart(shop_with):
    shop, start = shop_with(columns={"model_version": None}), shop_with().now
    shop.serve()
    add_model(shop.engine, shop.monitor, fitted(), "v2", "ada", trained_until=start)

    shop.look()
    release = shop.look()

    assert (release.stage, release.champion) == ("shadow", "unversioned")
    assert "needs columns.model_version" in release.reason
    with pytest.raises(RefusedError, match=r"cannot serve.*needs columns\.model_version"):
        approve(shop.engine, release.id, "grace", despite_shadow=True)


def test_registering_the_version_that_serves_makes_it_the_champion(shop):
    release = shop.offer("v1")

    assert (release.stage, release.champion) == ("promoted", None)
    assert shop.release().reason == "the log shows that it serves already"


def test_a_version_that_the_team_deployed_by_itself_is_the_one_to_beat(shop):
    shop.offer("v1")
    shop.versions["hotfix"] = shop.versions["v1"]
    shop.serve(time=HOUR, routing=("hotfix", None, 0))

    assert shop.offer("v2").champion == "hotfix"


def test_a_candidate_waits_for_a_person_where_releases_are_not_automatic(shop_with):
    shop = shop_with(release={"automatic": False})
    add_external(shop.engine, shop.monitor, "v2", "ada")

    assert execute(shop.url, "SELECT count(*) FROM spia.releases") == [(0,)]
    assert start_release(shop.engine, shop.monitor, None, "ada").challenger == "v2"
