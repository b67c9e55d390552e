from dataclasses import replace

import pytest

from benchmarks.alarms.cases import CASES, SCENARIOS
from benchmarks.alarms.traffic import DAY, Scenario, SimulatedLog
from benchmarks.alarms.trial import run_trial
from monitoring.domain.windows import Span
from monitoring.workflows.judging import judge_windows
from monitoring.workflows.reference import learn_reference

CASE = {case.name: case for case in CASES}


def test_a_batch_that_ignores_the_clock_change_is_quiet_until_it_fails_to_come():
    scenario = Scenario(
        "cron", columns=1, rows_an_hour=30, timezone="Europe/Rome", batch=20, reference_days=33
    )
    monitor, stops = scenario.monitor(), scenario.live_from + 6 * DAY

    def no_batch(hour, rng):
        return {name: values[:8] for name, values in hour.items()} if len(hour["x0"]) > 300 else hour

    log = SimulatedLog(scenario, 0, no_batch, stops)
    windows = monitor.grid.windows(Span(scenario.live_from, stops + DAY))
    results = [
        judgement.result for judgement in judge_windows(monitor, learn_reference(monitor, log), log, windows)
    ]

    first = next(result for result in results if result.findings)
    assert (first.start.date(), first.start.hour, first.findings[0].signal) == (stops.date(), 1, "volume")


@pytest.mark.soak
def test_a_tiny_shift_in_huge_windows_is_quiet():
    scenario = Scenario("huge", columns=1, rows_an_hour=5_000, window="1d", reference_days=8)
    tiny = replace(CASE["+1 sd"], blame="x0", fault=lambda hour, rng: hour | {"x0": hour["x0"] + 0.02})

    assert run_trial(scenario, seed=0, months=0.3, cases=[tiny]).delays == {"+1 sd": float("inf")}


@pytest.mark.soak
@pytest.mark.parametrize(
    "name",
    [
        "5 columns",
        "7 rows an hour, 2 at night",
        "heavy tails",
        "daily windows",
        "clock change",
        pytest.param(
            "three days of reference",
            marks=pytest.mark.xfail(
                reason="a weekend that it never saw passes for a label shift", strict=True
            ),
        ),
    ],
)
def test_false_alarms_stay_within_the_budget_and_a_shift_is_found(name):
    (scenario,) = [scenario for scenario in SCENARIOS if scenario.name == name]

    trials = [run_trial(scenario, seed, months=1.5, cases=[CASE["+1 sd"]]) for seed in (10, 11)]

    assert sum(trial.episodes for trial in trials) <= 3
    assert max(trial.delays["+1 sd"] for trial in trials) <= 12
