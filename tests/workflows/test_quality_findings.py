import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from benchmarks.diagnosis import run
from benchmarks.shifts import CHANGES, HEALTHY, Change, World
from monitoring.domain.diagnosis import Cause, Segment
from monitoring.domain.findings import Signal
from monitoring.sources.log import open_log
from monitoring.workflows.judging import judge_windows
from monitoring.workflows.reference import learn_reference
from tests.support.quality import HOUR, START, binormal, file_monitor, scored_log
from tests.support.sources import hours

NAMED = {change.name: change for change in CHANGES}
STORIES = {
    "concept": NAMED["a now lowers the risk"],
    "segment": Change("reversed", weights=(-1.3, -0.9, -0.5, 0, 0), country="DE"),
    "label": NAMED["odds of a class × 8"],
    "covariate": Change("moved", moved={"e": 1.5, "a": 1, "c": -1}),
    "covariate in a segment": Change("moved", moved={"a": 2.5}, country="FR"),
    "fault": NAMED["amount × 100"],
    "sharper": Change("sharper", weights=(2.0, 1.4, 0.8, 0, 0), offset=-1.5),
    "healthy": HEALTHY,
}


@pytest.fixture(scope="module")
def after(tmp_path_factory):
    """The results of the twelve hours after each change."""
    lived = World(reference_days=8).live_through(list(STORIES.values()), 12, tmp_path_factory.mktemp("log"))
    return dict(zip(STORIES, lived, strict=True))


def signals(results):
    return {finding.signal for result in results for finding in result.findings}


def judge(monitor, span):
    with open_log(monitor) as log:
        judged = judge_windows(monitor, learn_reference(monitor, log), log, monitor.grid.windows(span))
        return [judgement.result for judgement in judged]


def test_a_pure_concept_shift_raises_quality_and_no_input_finding(after):
    last = after["concept"][-1]

    assert signals(after["concept"]) == {Signal.QUALITY}
    assert (last.findings[0].column, last.diagnosis.cause) == (None, Cause.CONCEPT_SHIFT)
    assert not any(result.diagnosis.segments for result in after["concept"][6:])
    assert "tell the classes apart" in last.findings[0].message


def test_harm_to_one_segment_is_found_and_named(after):
    last = after["segment"][-1]

    assert [(finding.signal, finding.column) for finding in last.findings] == [(Signal.QUALITY, "country")]
    assert "country = DE" in last.findings[0].message
    assert last.diagnosis.segments == (Segment(column="country", value="DE"),)


@pytest.mark.parametrize("story", ["sharper", "healthy"])
def test_a_model_that_is_as_good_or_better_raises_nothing(after, story):
    assert not signals(after[story])
    assert after[story][-1].diagnosis is None


def test_label_shift_is_named(after):
    assert Signal.LABEL_SHIFT in signals(after["label"])
    assert after["label"][-1].diagnosis.cause is Cause.LABEL_SHIFT


def test_covariate_shift_is_neither_harm_nor_label_shift_and_its_columns_are_ranked(after):
    diagnosis = after["covariate"][-1].diagnosis

    assert not signals(after["covariate"]) & {Signal.QUALITY, Signal.LABEL_SHIFT}
    assert diagnosis.cause is Cause.COVARIATE_SHIFT
    assert [one.column for one in diagnosis.columns] == ["a", "c", "e"]
    assert diagnosis.segments == ()


def test_the_segment_in_which_an_input_moved_is_named(after):
    assert after["covariate in a segment"][-1].diagnosis.segments == (Segment(column="country", value="FR"),)


def test_a_unit_change_is_a_data_fault(after):
    diagnosis = after["fault"][-1].diagnosis

    assert diagnosis.cause is Cause.DATA_FAULT
    assert "amount" in diagnosis.evidence[0]


@pytest.mark.parametrize("task", ["decisions", "multiclass", "regression"])
def test_concept_shift_is_found_in_every_kind_of_log(tmp_path, task):
    changes = [STORIES["concept"], NAMED["a + 1 sd"]]

    concept, covariate = World(task=task, rate=1_000, reference_days=2).live_through(changes, 8, tmp_path)

    assert signals(concept) == {Signal.QUALITY}
    assert concept[-1].diagnosis.cause is Cause.CONCEPT_SHIFT
    assert covariate[-1].diagnosis.cause is Cause.COVARIATE_SHIFT


@pytest.mark.parametrize("reference_hours", [24, 1])
def test_a_tenfold_positive_rate_raises_label_shift_without_labels_and_hardly_moves_the_classifier(
    tmp_path, reference_hours
):
    rng = np.random.default_rng(0)
    (before, x_before), (_, x_after) = binormal(rng, 50_000, 0.01), binormal(rng, 50_000, 0.1)
    seconds = np.append(
        rng.integers(reference_hours * 3600, size=50_000), rng.integers(24 * 3600, 25 * 3600, 50_000)
    )
    x = np.append(x_before, x_after)
    log = pd.DataFrame(
        {"ts": START + pd.to_timedelta(seconds, unit="s"), "x": x, "score": expit(1.2 * x - 5.3)}
    )

    (result,) = judge(file_monitor(tmp_path, log.assign(label=pd.Series(before))), hours(24))

    assert Signal.LABEL_SHIFT in signals([result])
    assert result.quality.estimated.positive_rate == pytest.approx(0.1, abs=0.015)
    assert result.classifier.auc < 0.56


@pytest.mark.parametrize("labels", [{"matures_after": "1d"}, {"matures_after": "1d", "absent_means": 0}])
def test_labels_that_come_early_for_one_class_raise_no_alarm_under_a_maturity_delay(tmp_path, labels):
    log = scored_log(np.random.default_rng(0), 5 * 24)
    # In the reference all labels came at once. Since then, negatives take 20 hours or never come.
    slow = (log.label == 0) & (log.ts >= START + 72 * HOUR)
    log["labelled_at"] = log.ts + pd.to_timedelta(np.where(slow, 20, 1), unit="h")
    if "absent_means" in labels:
        log.loc[slow, ["label", "labelled_at"]] = None

    declared = judge(file_monitor(tmp_path, log, 3, labels), hours(72, 120))
    undeclared = judge(file_monitor(tmp_path, log, 3), hours(72, 84))

    assert Signal.QUALITY not in signals(declared)
    assert Signal.QUALITY in signals(undeclared)


@pytest.mark.soak
@pytest.mark.parametrize("task", ["binary", "decisions", "multiclass", "regression"])
def test_a_healthy_month_with_two_positives_an_hour_raises_no_alarm_on_labels(tmp_path, task):
    (results,) = World(task=task, rate=35).live_through([HEALTHY], 30 * 24, tmp_path)

    assert not signals(results) & {Signal.QUALITY, Signal.LABEL_SHIFT}


@pytest.mark.soak
@pytest.mark.parametrize(("task", "seeds"), [("binary", 10), ("multiclass", 4), ("regression", 4)])
def test_the_diagnosis_is_right_at_least_nine_times_in_ten(tmp_path, task, seeds):
    trials = [trial for seed in range(seeds) for trial in run(World(seed, task), tmp_path)]

    assert np.mean([trial.right for trial in trials]) >= 0.9


def test_harm_is_found_although_the_reference_had_no_labels(tmp_path):
    rng = np.random.default_rng(0)
    log = scored_log(rng, 4 * 24)
    log["label"] = log.label.mask(log.ts >= START + 84 * HOUR, rng.permutation(log.label))
    monitor = file_monitor(tmp_path, log.assign(label=log.label.where(log.ts >= START + 24 * HOUR)))

    results = judge(monitor, hours(24, 96))

    assert Signal.QUALITY not in signals(results[:60])
    assert Signal.QUALITY in signals(results[60:])
