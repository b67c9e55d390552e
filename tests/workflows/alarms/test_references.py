import pandas as pd
import pytest

from monitoring.domain.errors import InputError
from monitoring.workflows import reference_rows
from tests.support.alarms import DAY, FEATURES, HOUR, LIVE, ONSET, START, Watcher, changed, healthy_log


@pytest.fixture(scope="module")
def flat():
    return healthy_log(cycle=0)


def undated(folder, log):
    log[log.ts < LIVE][FEATURES].sample(5000, random_state=0).to_parquet(folder / "training.parquet")
    return Watcher.of(folder, log, reference={"file": folder / "training.parquet"})


def test_an_undated_reference_says_so_and_still_tells_drift_from_noise(tmp_path, flat):
    watcher = undated(tmp_path, flat)

    findings = watcher.findings(changed(flat, "age", lambda x: x + 6))

    assert "no timestamps" in watcher.judgements(flat, hours=1)[0].result.notes[0]
    assert min(findings) in (0, 1)
    assert findings[min(findings)][0].column == "age"
    assert watcher.findings(flat, hours=48) == {}


def test_an_undated_reference_names_a_new_category(tmp_path, flat):
    findings = undated(tmp_path, flat).findings(changed(flat, "channel", lambda x: "app", 0.3))

    assert findings[0][0].message.startswith("channel has a new category ('app')")


def test_a_reference_without_scores_says_that_they_are_not_watched(tmp_path, flat, watcher):
    assert any("no values of score" in note for note in undated(tmp_path, flat).reference.notes)
    assert watcher.reference.notes == ()


@pytest.mark.parametrize("rows_an_hour", [1.1, 7])
def test_what_was_never_missing_in_one_thin_day_cannot_be_missing_less(tmp_path, rows_an_hour):
    thin = healthy_log(days=8, rows_an_hour=rows_an_hour, cycle=0)

    watcher = Watcher.of(tmp_path, thin, reference={"start": START, "end": START + DAY})

    assert watcher.findings(thin, start=START + DAY, hours=7 * 24) == {}


def test_a_week_that_ends_in_a_silent_weekend_expects_the_next_one(tmp_path):
    office = healthy_log(days=14, rows_an_hour=30, cycle=0).loc[lambda log: log.ts.dt.day_of_week < 5]

    watcher = Watcher.of(tmp_path, office, reference={"start": START, "end": START + 7 * DAY})

    assert watcher.findings(office, start=START + 12 * DAY, hours=48) == {}


def test_what_the_reference_lacks_is_watched_around_its_running_mean(tmp_path, flat):
    watcher = undated(tmp_path, flat)
    faulty = changed(changed(flat, "latency_ms", lambda x: x * 3), "error", lambda x: True, 0.2)

    findings = watcher.findings(faulty)

    assert min(findings) == 0
    assert {finding.signal for finding in findings[1]} == {"errors", "latency"}


def test_silence_is_a_finding_even_with_nothing_to_expect(tmp_path, flat):
    findings = undated(tmp_path, flat).findings(flat[flat.ts < ONSET], start=ONSET, hours=1)

    assert findings[0][0].message.startswith("No rows have arrived since")


@pytest.mark.parametrize("days", [1, 3])
def test_a_short_reference_says_so_stays_quiet_and_finds_gross_faults(tmp_path, log, days):
    watcher = Watcher.of(tmp_path, log, reference={"start": START, "end": START + days * DAY})

    assert f"it covers {days} of 7 days" in watcher.reference.notes[0]
    assert watcher.findings(log, hours=48) == {}
    assert watcher.findings(changed(log, "amount", lambda x: x * 100))[0][0].column == "amount"
    assert watcher.findings(log[log.ts < ONSET])[0][0].signal == "volume"


def test_a_fault_in_the_reference_is_named_and_not_learned(tmp_path, log):
    holding = changed(log, "amount", lambda x: x * 100, start=START + 3 * DAY + 20 * HOUR)

    watcher = Watcher.of(tmp_path, holding)

    (note,) = watcher.reference.notes
    assert "amount" in note
    assert "from 20:00 UTC on 8 Jan to 04:00 UTC on 9 Jan" in note
    assert min(watcher.findings(changed(holding, "amount", lambda x: x * 100))) == 0


def without(log, start, hours):
    return log[~log.ts.between(start, start + hours * HOUR, "left")]


@pytest.mark.parametrize(
    ("signal", "fault"),
    [
        ("volume", without),
        ("missing", lambda log, *period: changed(log, "age", lambda x: None, 0.3, *period)),
        ("errors", lambda log, *period: changed(log, "error", lambda x: True, 0.1, *period)),
    ],
)
def test_a_brief_fault_in_the_reference_does_not_blind_the_monitor_to_the_next(tmp_path, signal, fault):
    live = START + 14 * DAY
    holding = fault(healthy_log(days=15, rows_an_hour=100), START + 3 * DAY + 14 * HOUR, 1)

    watcher = Watcher.of(tmp_path, holding, reference={"start": START, "end": live})

    assert "from 14:00 UTC on 8 Jan to 15:00 UTC on 8 Jan" in watcher.reference.notes[0]
    (findings,) = watcher.findings(fault(holding, live + 14 * HOUR, 1), start=live, hours=15).values()
    assert findings[0].signal == signal


def test_the_hours_that_a_fault_only_touches_are_left_out_with_it(tmp_path, log):
    holding = without(log, START + 3 * DAY + 13.5 * HOUR, 2)

    assert "from 13:00 UTC on 8 Jan to 16:00 UTC on 8 Jan" in Watcher.of(tmp_path, holding).reference.notes[0]


def test_a_long_fault_is_left_out_through_its_thin_nights(tmp_path):
    live = START + 14 * DAY
    holding = changed(
        healthy_log(15, 60), "age", lambda x: x + 10, start=START + 3 * DAY + 12 * HOUR, hours=48
    )

    watcher = Watcher.of(tmp_path, holding, reference={"start": START, "end": live})

    assert len(watcher.reference.left_out) == 48


def test_a_reference_that_is_too_faulty_to_mend_says_what_it_cannot_see(tmp_path, log):
    holding = changed(log, "amount", lambda x: x * 100, start=START + DAY, hours=3 * 24)

    (note,) = Watcher.of(tmp_path, holding).reference.notes

    assert "may raise no finding: amount (location) around" in note


def test_a_job_that_comes_each_week_is_no_fault(tmp_path):
    log, live = healthy_log(days=17, rows_an_hour=60), START + 14 * DAY
    job = log[(log.ts.dt.day_of_week == 2) & (log.ts.dt.hour == 13)].assign(channel="phone")
    log = pd.concat([log, *[job] * 8], ignore_index=True)

    watcher = Watcher.of(tmp_path, log, reference={"start": START, "end": live})

    assert watcher.reference.notes == ()
    assert watcher.findings(log, start=live + 2 * DAY) == {}


def test_excluded_periods_are_left_out(tmp_path, log, watcher):
    day = {"start": START + DAY, "end": START + 2 * DAY}

    shorter = Watcher.of(tmp_path, log, reference={"start": START, "end": LIVE, "exclude": [day]})

    assert (
        watcher.reference.rows - shorter.reference.profile.rows == log.ts.between(*day.values(), "left").sum()
    )


def test_a_dated_file_teaches_the_cycle_but_not_the_volume(tmp_path, log):
    log[log.ts < LIVE].sample(frac=0.3, random_state=0).to_parquet(tmp_path / "training.parquet")

    watcher = Watcher.of(tmp_path, log, reference={"file": tmp_path / "training.parquet"})

    assert watcher.reference.notes == ()
    assert watcher.findings(log, hours=48) == {}


def test_a_large_reference_is_profiled_on_a_sample_and_says_so(tmp_path, log, monkeypatch):
    monkeypatch.setattr(reference_rows, "EXACT_ROWS", 2_000)

    watcher = Watcher.of(tmp_path, log)

    assert watcher.reference.profile.rows == pytest.approx(10_000, rel=0.05)
    assert "profiled on a seeded sample" in watcher.reference.notes[0]
    assert watcher.findings(log) == {}


def test_a_reference_without_rows_is_refused(tmp_path, log):
    with pytest.raises(InputError, match=r"the reference period, 2025-\S+ to \S+ has 0 rows"):
        Watcher.of(tmp_path, log, reference={"start": "2025-01-01", "end": "2025-02-01"})
