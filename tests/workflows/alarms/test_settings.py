import numpy as np

from monitoring.workflows.reference import reference_key
from tests.support.alarms import HOUR, LIVE, ONSET, Watcher, changed, healthy_log


def test_a_larger_budget_finds_a_faint_shift_that_a_smaller_one_lets_pass(tmp_path, log):
    faint = changed(log, "age", lambda x: x + 2, hours=6)

    loose, strict = (Watcher.of(tmp_path, log, false_alarms_per_month=n).findings(faint) for n in (30, 0.001))

    assert len(loose) > len(strict)


def test_a_plain_limit_alarms_whatever_the_baseline_expects(tmp_path, log):
    findings = Watcher.of(tmp_path, log, limits={"amount": {"ks": 0.2}}).findings(log, hours=6)

    (finding,) = findings[-6]
    assert finding.message.startswith("amount is over its limit (KS 0.")
    assert finding.since < LIVE + 3 * HOUR


def test_mmd_is_off_unless_asked_for(tmp_path, log, watcher):
    default = Watcher.of(tmp_path, log)

    assert default.judgements(log, hours=1)[0].result.mmd is None
    assert watcher.judgements(log, hours=1)[0].result.mmd is not None
    assert reference_key(default.monitor) != reference_key(watcher.monitor)


def test_times_are_told_in_the_monitors_zone(tmp_path, log):
    findings = Watcher.of(tmp_path, log, timezone="Asia/Tokyo").findings(
        changed(log, "age", lambda x: np.nan)
    )

    assert "since 18:00 JST on 13 Jan" in findings[0][0].message


def test_no_value_of_a_sensitive_column_is_told(tmp_path, log):
    watcher = Watcher.of(tmp_path, log, columns={"sensitive": ["age", "channel"]})
    faulty = changed(changed(log, "age", lambda x: x + 7777), "channel", lambda x: "phone", 0.5)

    *_, last = watcher.judgements(changed(faulty, "channel", lambda x: "secret", 0.3), ONSET, hours=3)

    assert {"age", "channel"} <= {finding.column for finding in last.result.findings}
    told = last.result.model_dump_json() + str(last.traces.keys) + str(last.state.findings)
    assert not any(value in told for value in ("secret", "phone", "7,8", ":78"))


def test_a_challengers_scores_count_only_once_it_serves_alone(tmp_path):
    log = healthy_log().assign(version="1")
    watcher = Watcher.of(tmp_path, log, columns={"model_version": "version"})

    def released(share):
        return changed(changed(log, "version", lambda x: "2", share), "score", lambda x: x * 5, share)

    assert watcher.findings(released(0.5)) == {}
    assert watcher.findings(released(1))[0][0].signal == "score"
