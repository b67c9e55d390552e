"""A release as the monitor's own runs see it."""

import pytest

from monitoring.domain.incidents import Verdict
from monitoring.sources.log import open_log
from monitoring.store import incidents, windows
from monitoring.workflows.on_call.verdicts import give_verdict
from monitoring.workflows.runs.advancing import advance
from monitoring.workflows.runs.measuring import measure_windows
from tests.support.releases import DAY, HOUR

RATE = 1_500


def run(shop):
    window = shop.monitor.grid.window_at(shop.now - HOUR)
    with open_log(shop.monitor) as log:
        measure_windows(shop.engine, shop.monitor, log, window, shop.now)
    return advance(shop.engine, shop.monitor, window, shop.now).result


@pytest.fixture
def watched(shop_with):
    shop = shop_with(release={"steps": [0.5]}, start_at="2026-03-03")
    shop.serve(rows=25 * RATE, time=DAY + HOUR)
    run(shop)
    return shop


def test_neither_a_canary_nor_a_promotion_pages_as_drift(watched):
    release = watched.offer(noise=0)
    while release.is_open:
        release = watched.step(rows=2 * RATE, time=2 * HOUR)
    watched.serve(rows=4 * RATE, time=4 * HOUR)

    newest = run(watched)

    with watched.engine.connect() as connection:
        assert [
            result.findings for result in windows.read_results(connection, "shop") if result.findings
        ] == []
    assert release.stage == "promoted"
    assert any(note.startswith("expected since release 1") for note in newest.notes)


def test_a_run_rolls_back_a_fresh_promotion_that_is_clearly_worse(watched):
    release = watched.offer(noise=0)
    while release.is_open:
        release = watched.step(rows=2 * RATE, time=2 * HOUR)
    watched.versions["v2"].errors = 0.2
    watched.serve(rows=RATE, time=HOUR)

    assert run(watched).response == "rollback"
    assert (watched.routing(), watched.release().stage) == (("v1", None, 0), "rolled_back")


@pytest.mark.parametrize(
    ("verdict", "recovers"), [(Verdict.CONCEPT_SHIFT, True), (Verdict.FALSE_ALARM, False)]
)
def test_a_promotion_ends_the_drift_of_the_concept_shift_that_it_answers(watched, verdict, recovers):
    def shifted(log):
        return log.assign(amount=log.amount + 0.3)

    watched.serve(rows=4 * RATE, time=4 * HOUR, change=shifted)
    assert "amount" in {finding.column for finding in run(watched).findings}
    give_verdict(watched.engine, 1, verdict, "ada")
    release = watched.offer(noise=0)
    while release.is_open:
        release = watched.step(rows=2 * RATE, time=2 * HOUR, change=shifted)
    watched.serve(rows=4 * RATE, time=4 * HOUR, change=shifted)

    run(watched)

    with watched.engine.connect() as connection:
        assert (incidents.open_incident(connection, "shop") is None) is recovers
