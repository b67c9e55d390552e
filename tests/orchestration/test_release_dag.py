"""Releases on the real scheduler, with live HTTP traffic. They run side by side, to save time."""

import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from monitoring.store import releases, windows
from monitoring.workflows.releases.starting import promote
from monitoring.workflows.versions.registry import add_model
from tests.support.live_traffic import RULES, Traffic, deploy, history, model, own_service, spia_serve
from tests.support.postgres import execute, load_table
from tests.support.stack import wait_for

pytestmark = pytest.mark.airflow

MINUTE = timedelta(minutes=1)
DRIFT = {"score", "label_shift", "quality", "distribution", "classifier", "release"}
BAD = {"raising": lambda requests: 1 / 0, "declining": lambda requests: [(1.0, 1)] * len(requests)}


@pytest.fixture(scope="module")
def live(stack):
    end = datetime.now(UTC).replace(second=0, microsecond=0)
    start, traffic = end - 8 * MINUTE, {}
    each_minute = {"settle": "3s", "start_at": end + MINUTE}
    with ExitStack() as running:

        def watched(name, **settings):
            running.callback((stack.monitors / f"{name}.yaml").unlink, missing_ok=True)
            return deploy(stack, name, start, end, **settings)

        good = watched("improving", **each_minute)
        services = [running.enter_context(spia_serve(stack, "improving")) for _ in range(2)]
        traffic["improving"] = running.enter_context(Traffic(*services))
        add_model(stack.engine, good, model(0), "v2", "ada", trained_until=end - MINUTE)

        for name, function in BAD.items():
            monitor = watched(name, release=RULES | {"approval": False}, start_at=end + timedelta(days=1))
            service = running.enter_context(own_service(stack, monitor, v2=function))
            traffic[name] = running.enter_context(Traffic(service))
            add_model(stack.engine, monitor, model(0), "v2", "ada", trained_until=end - MINUTE)

        regretted = watched("regretted", release={"automatic": False}, **each_minute)
        add_model(stack.engine, regretted, model(0.7), "v2", "ada")
        since = promote(stack.engine, regretted, "v2", "ada").since
        load_table(stack.database_url, "regretted", history(since, since + 3 * MINUTE, "v2", errors=0.3))
        yield SimpleNamespace(traffic=traffic, services=services)


def newest_release(stack, name):
    with stack.engine.connect() as connection:
        return releases.list_releases(connection, name)[-1]


def results(stack, name):
    with stack.engine.connect() as connection:
        return list(windows.read_results(connection, name))


@pytest.fixture(scope="module")
def question(stack, live):
    """The approval of the good challenger, once it is answered and the release has ended."""
    question = stack.wait_for_question("spia_release", "improving")
    stack.answer(question, "Approve")
    wait_for(lambda: not newest_release(stack, "improving").is_open, "the release to end", 300)
    return question


def drift(stack):
    found = [finding for result in results(stack, "improving") for finding in result.findings]
    return [finding for finding in found if finding.signal in DRIFT]


def test_a_person_approves_in_airflow_and_a_good_challenger_is_promoted(stack, question):
    release = newest_release(stack, "improving")

    assert question["subject"] == "improving: release v2 in place of v1?"
    assert "passed shadow" in question["body"]
    assert (release.stage, release.approved_by) == ("promoted", "admin"), release.reason
    assert {"promoted", "confirm_in_log"} <= stack.tasks(stack.finish(question["run"]))
    wait_for(lambda: results(stack, "improving"), "a judged window")
    assert drift(stack) == []


@pytest.mark.parametrize(
    ("name", "reason"), [("raising", "errors are"), ("declining", "decides 1 on 100.0%")]
)
def test_a_harmful_challenger_is_stopped_in_canary(stack, live, name, reason):
    run = stack.wait_for_run("spia_release", name)

    release = newest_release(stack, name)
    assert release.reason.startswith("failed canary step 1")
    assert reason in release.reason
    assert {"champion_stays", "confirm_in_log"} <= stack.tasks(run)
    assert (live.traffic[name].answered[-1][2], live.traffic[name].failures) == ({"v1"}, [])


def test_the_monitors_dag_rolls_back_a_promotion_that_is_clearly_worse(stack, live):
    wait_for(lambda: newest_release(stack, "regretted").stage == "rolled_back", "the rollback")

    assert "errors are" in newest_release(stack, "regretted").reason
    assert "rollback" in [result.response for result in results(stack, "regretted")]
    wait_for(lambda: stack.runs("spia_rollback", "regretted"), "the run that confirms it")


@pytest.mark.soak
def test_a_whole_window_of_the_new_champion_does_not_page_as_drift(stack, question):
    promoted_at = newest_release(stack, "improving").promoted_at

    wait_for(lambda: any(r.start >= promoted_at for r in results(stack, "improving")), "a window of v2 alone")

    assert drift(stack) == []


def test_a_rollback_reaches_every_router_within_five_seconds_with_no_failed_request(stack, live, question):
    traffic = live.traffic["improving"]

    run = stack.finish(stack.trigger("spia_rollback", monitor="improving", note="a drill"))

    changed = newest_release(stack, "improving").since.timestamp()
    wait_for(lambda: time.time() > changed + 8, "traffic after the rollback")
    later = [(url, *versions) for sent, url, versions in traffic.answered if sent > changed + 5]
    assert set(later) == {(url, "v1") for url in live.services}
    assert traffic.failures == []

    stack.clear(run)
    stack.finish(run)
    assert execute(stack.database_url, "SELECT champion FROM spia.routing WHERE monitor = 'improving'") == [
        ("v1",)
    ]
