import json
import re

import numpy as np
import pytest

from monitoring.domain.arrays import pack, unpack
from monitoring.domain.findings import Finding
from monitoring.policy.alarms.findings import ranked
from monitoring.workflows.judging import State
from monitoring.workflows.reference import Reference
from tests.support.alarms import HOUR, LIVE, ONSET, Watcher, changed


def test_healthy_traffic_is_quiet_though_its_raw_distances_pass_the_usual_limits(watcher, log):
    results = [judgement.result for judgement in watcher.judgements(log, hours=48)]

    assert {result.response for result in results} == {"none"}
    assert max(result.columns["amount"].ks for result in results) > 0.25


@pytest.mark.parametrize(
    ("column", "change", "share", "within", "signal", "sentence"),
    [
        (
            "amount",
            lambda x: x * 100,
            1,
            1,
            "distribution",
            r"amount is about (9\d|1[01]0)× its usual size .*: a unit change\?",
        ),
        ("age", lambda x: np.nan, 0.6, 1, "missing", r"age is missing in [56]\d% of rows \(usually 0%\)"),
        ("age", lambda x: np.nan, 1, 1, "missing", r"age is missing in 100% of rows"),
        ("age", lambda x: np.inf, 0.2, 1, "missing", r"age is infinite in"),
        ("age", lambda x: 0.0, 1, 1, "stuck", r"age is stuck at 0 "),
        ("flag", lambda x: 9.0, 1, 1, "distribution", r"flag rose .*5 → 9"),
        ("flag", lambda x: 1.0, 1, 1, "distribution", r"flag fell .*5 → 1"),
        ("channel", lambda x: "app", 0.3, 1, "new_category", r"channel has a new category \('app'\)"),
        ("channel", lambda x: "phone", 0.2, 3, "distribution", r"channel is '\w+' in \d+% of rows \(usually"),
        ("age", lambda x: x + 4, 1, 4, "distribution", r"age rose \(median (39|40)\S* → 4[345]"),
        ("age", lambda x: 40 + 1.5 * (x - 40), 1, 3, "distribution", r"age spreads \d\d% wider"),
        ("tenure", lambda x: x * 100, 1, 1, "distribution", r"tenure is about \d+× .*: a unit change\?"),
        ("age", lambda x: -9.0, 0.46, 1, "stuck", r"age is often stuck at -9 "),
        ("age", lambda x: x + 100, 0.02, 6, "tail", r"age is above \S+ in"),
        (
            "tenure",
            lambda x: x.to_numpy()[::-1],
            1,
            2,
            "dependence",
            r"age and tenure no longer go together .*0\.[78]\d → ",
        ),
        ("score", lambda x: x * 4, 1, 1, "score", r"The model's score rose \(median"),
        ("error", lambda x: True, 0.1, 1, "errors", r"\S+% of requests fail \(usually 0\.\d+%\)"),
        (
            "latency_ms",
            lambda x: x * 2,
            1,
            2,
            "latency",
            r"A typical request takes (39|4[012])\S* ms \(usually (19|20)",
        ),
        ("latency_ms", lambda x: x * 8, 0.03, 4, "latency", r"\S+% of requests take over"),
    ],
)
def test_a_fault_is_named_first_dated_and_cleared(
    watcher, log, column, change, share, within, signal, sentence
):
    findings = watcher.findings(changed(log, column, change, share))

    first = findings[min(findings)][0]
    assert 0 <= min(findings) < within
    assert first.signal == signal
    assert re.match(sentence, first.message), first.message
    assert ONSET - 2 * HOUR <= first.since <= ONSET + HOUR
    assert f"since {first.since:%H:%M} UTC on 13 Jan" in first.message
    assert max(findings) < 8 + 4


def test_a_columns_alarms_merge_and_each_raw_distance_has_its_own(watcher, log):
    findings = watcher.findings(changed(log, "age", lambda x: x + 15))[3]

    (of_column,) = [finding for finding in findings if finding.column == "age"]
    assert {"location", "ks", "psi", "wasserstein_normed"} <= set(of_column.statistics)
    assert {"classifier", "mmd"} <= {finding.signal for finding in findings}


def test_a_data_fault_ranks_above_the_loss_that_it_causes():
    loss = Finding(signal="quality", message="quality fell", severity="critical")
    fault = Finding(signal="distribution", message="a unit change?", severity="critical", data_fault=True)
    drift = Finding(signal="distribution", message="age rose")

    assert ranked([drift, loss, fault]) == (fault, loss, drift)


def test_a_fading_alarm_keeps_its_words(watcher, log):
    findings = watcher.findings(changed(log, "amount", lambda x: x * 100))

    of_amount = [finding for found in findings.values() for finding in found if finding.column == "amount"]
    assert len(of_amount) >= 8
    assert all(finding.data_fault and "unit change" in finding.message for finding in of_amount)


def test_what_a_fault_explained_is_no_finding_of_its_own_after_the_recovery(watcher, log):
    shuffled = changed(log, "tenure", lambda x: x.to_numpy()[::-1], 0.55)

    findings = watcher.findings(changed(shuffled, "tenure", lambda x: np.nan, 0.3))

    assert findings[7][0].signal == "missing"
    assert not [one for hour in range(7, 12) for one in findings.get(hour, ()) if one.signal == "dependence"]


def test_a_counter_is_told_as_a_move_and_not_as_a_few_bad_rows(tmp_path, log):
    counting = log.assign(counter=np.arange(len(log)))

    findings = Watcher.of(tmp_path, counting, columns={"features": ["counter"]}).findings(counting, hours=3)

    assert {found[0].message[:20] for found in findings.values()} == {"counter rose (median"}


def test_no_traffic_is_a_critical_finding_and_no_recovery(watcher, log):
    faulty = changed(log, "amount", lambda x: x * 100)

    findings = watcher.findings(faulty[~faulty.ts.between(ONSET + 2 * HOUR, ONSET + 4 * HOUR, "left")])

    volume, amount = findings[2][:2]
    assert (volume.signal, volume.severity, volume.since) == ("volume", "critical", ONSET + 2 * HOUR)
    assert volume.message.startswith("No rows have arrived (usually about")
    assert amount == findings[1][0]
    assert "volume" not in {finding.signal for finding in findings[4]}


@pytest.mark.parametrize(
    ("column", "change", "share", "hours"),
    [
        pytest.param("age", lambda x: x + 5, 1, 1, id="one odd hour"),
        pytest.param("age", lambda x: 1e18, 0.0008, 15, id="wild values"),
        pytest.param("latency_ms", lambda x: x / 3, 1, 15, id="faster"),
        pytest.param("error", lambda x: False, 1, 15, id="fewer errors"),
    ],
)
def test_what_should_not_page(watcher, log, column, change, share, hours):
    faulty = changed(log, column, change, share, hours=hours)

    assert not faulty.equals(log)
    assert watcher.findings(faulty) == {}


@pytest.mark.parametrize(
    ("change", "column", "words"),
    [
        (lambda log: log.drop(columns="age"), "age", "age is gone from the data"),
        (lambda log: log.assign(age="old"), "age", "age held numbers and now holds text"),
        (lambda log: log.drop(columns="score"), "score", "score is gone from the log"),
    ],
)
def test_a_schema_change_is_named_and_the_rest_is_scored(watcher, log, change, column, words):
    *_, last = watcher.judgements(change(log), hours=3)

    (finding,) = last.result.findings
    assert (finding.signal, finding.column, finding.since) == ("schema", column, LIVE)
    assert finding.message.startswith(words)
    assert last.result.columns["amount"].ks is not None


def test_one_window_at_a_time_from_stored_bytes_equals_one_pass(watcher, log):
    faulty = changed(changed(log, "age", lambda x: x + 4), "amount", lambda x: np.inf, 0.3, hours=2)
    stored = Watcher(watcher.monitor, unpack(Reference, pack(watcher.reference)))
    state, results = None, []

    for hour in range(6):
        (judgement,) = stored.judgements(faulty, ONSET + hour * HOUR, hours=1, state=state)
        state = unpack(State, pack(judgement.state))
        results.append(judgement.result.to_dict())

    assert results == [judgement.result.to_dict() for judgement in watcher.judgements(faulty, ONSET, hours=6)]
    assert results[-1]["findings"]
    json.dumps(results, allow_nan=False)


def test_healthy_readings_lie_in_their_bands(watcher, log):
    traces = [judgement.traces for judgement in watcher.judgements(log)]

    value, low, high = (np.array([getattr(t, part) for t in traces]) for part in ("value", "low", "high"))
    assert np.mean((value < low - 1e-9) | (value > high + 1e-9)) < 0.02
    amount = traces[0].keys.index(("distribution", "location", "amount", None))
    assert low[3, amount] > high[15, amount]


def test_a_new_category_keeps_its_name_through_a_window_that_lacks_it(watcher, log):
    renamed = changed(log, "channel", lambda x: "app", 0.05, hours=4)
    shifted = changed(renamed, "channel", lambda x: x.replace("web", "shop"), 0.5, hours=5)

    (finding,) = [finding for finding in watcher.findings(shifted)[4] if finding.column == "channel"]

    assert "'app'" in finding.message
