import numpy as np
import pandas as pd
import pytest

from benchmarks.gates import canary_log
from monitoring import SpiaError, canary_gate

HEALTHY = canary_log(np.random.default_rng(0))
TRIED = HEALTHY.arm == "challenger"


def test_a_step_passes_only_once_its_time_is_served():
    assert canary_gate(HEALTHY).outcome == "pass"
    assert canary_gate(HEALTHY, duration="5h").reason == "no harm so far; needs 2 hours more of traffic"


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(),
        HEALTHY[~TRIED],
        HEALTHY[TRIED],
        HEALTHY[~TRIED | (HEALTHY.index < 15_000)],
        HEALTHY[::200],
        HEALTHY.assign(latency_ms=None),
        HEALTHY.assign(error=None),
        HEALTHY.assign(timestamp=None),
    ],
    ids=["no rows", "no challenger", "no champion", "it stops", "thin", "no latency", "no errors", "no time"],
)
def test_a_step_never_passes_for_want_of_data(frame):
    assert canary_gate(frame).outcome == "wait"


def test_a_waiting_step_says_how_many_requests_it_lacks_and_for_how_long():
    reason = canary_gate(HEALTHY[::20]).reason

    assert "more requests" in reason
    assert "hours at this pace" in reason


def test_an_outage_of_both_arms_is_not_the_challengers_fault():
    outage = (HEALTHY.index > 30_000) & (HEALTHY.index < 33_000)

    assert canary_gate(HEALTHY.assign(error=HEALTHY.error | outage)).outcome == "pass"


def test_errors_that_are_rare_in_both_arms_need_only_a_point_ruled_out():
    assert canary_gate(HEALTHY.assign(error=False)).outcome == "pass"
    assert canary_gate(HEALTHY.assign(error=TRIED & HEALTHY.error)).outcome == "fail"


def test_improvement_is_no_harm():
    better = HEALTHY.assign(error=HEALTHY.error & ~TRIED, latency_ms=HEALTHY.latency_ms / (1 + TRIED))

    assert canary_gate(better).outcome == "pass"


def test_a_slow_tail_shows_though_all_other_latencies_are_tied():
    tied = HEALTHY.assign(latency_ms=20.0)

    assert canary_gate(tied).outcome == "pass"
    tied.loc[TRIED & (tied.index % 20 == 0), "latency_ms"] = np.inf
    assert canary_gate(tied).outcome == "fail"


def test_tolerance_and_slack_say_what_counts_as_harm():
    slower = HEALTHY.assign(latency_ms=HEALTHY.latency_ms * np.where(TRIED, 1.5, 1))

    assert "p99 latency" in canary_gate(slower).reason
    assert canary_gate(slower).outcome == "fail"
    assert canary_gate(slower, tolerance=0.6).outcome == "pass"
    assert canary_gate(slower, latency_slack_ms=100).outcome == "pass"
    assert canary_gate(slower.drop(columns="latency_ms"), measures=("error",)).outcome == "pass"


@pytest.mark.parametrize(
    "changes",
    [
        {"timestamp": HEALTHY.timestamp.astype(str)},
        {"timestamp": HEALTHY.timestamp.dt.tz_localize(None)},
        {"timestamp": (HEALTHY.timestamp - pd.Timestamp(0, tz="UTC")).dt.total_seconds()},
        {"error": HEALTHY.error.astype(str)},
        {"error": HEALTHY.error.astype("Int8"), "arm": HEALTHY.arm.astype(str)},
    ],
)
def test_spelling_changes_nothing(changes):
    assert canary_gate(HEALTHY.assign(**changes)) == canary_gate(HEALTHY)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"arm": "b"}, "holds 'b'"),
        ({"error": 500}, "truth values"),
        ({"latency_ms": "slow"}, "holds text"),
        ({"timestamp": "03/04/2026"}, "ISO 8601"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(SpiaError, match=message):
        canary_gate(HEALTHY.head(500).assign(**changes))
