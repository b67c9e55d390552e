import numpy as np
import pytest
from pydantic import ValidationError
from scipy.special import expit

from monitoring.domain.errors import InputError
from monitoring.domain.settings.labels import Task
from monitoring.policy.labels import usable
from monitoring.policy.target import infer_target
from tests.support.quality import DAY, HOUR, LATER, START, binormal, monitor_with, quality_of, rows_of

NAN = float("nan")


def labels_of(rows, as_of=LATER, **settings):
    monitor = monitor_with(settings)
    return usable(rows, monitor, infer_target(rows, monitor), as_of)


@pytest.mark.parametrize(
    ("roles", "task", "classes"),
    [
        ({"label": [0, 1, None], "score": [0.1, 0.9, 0.5]}, Task.BINARY, ("0", "1")),
        ({"label": [-1, 1], "score": [-3, 2]}, Task.BINARY, ("-1", "1")),
        ({"label": ["no", "yes"], "prediction": ["no", "no"]}, Task.BINARY, ("no", "yes")),
        ({"label": [None, None], "score": [0.1, 0.9]}, Task.BINARY, ("0", "1")),
        ({"label": ["b", "a", "c"], "prediction": ["a", "a", "d"]}, Task.MULTICLASS, ("a", "b", "c", "d")),
        ({"label": [10, 2, 1], "prediction": [1, 2, 2]}, Task.MULTICLASS, ("1", "2", "10")),
        ({"label": [1.5, 2, 3], "prediction": [1, 2, 3]}, Task.REGRESSION, ()),
        ({"label": [1, 2, 3], "prediction": [1.2, 2.1, 2.7]}, Task.REGRESSION, ()),
        ({"label": [1, 2, 3], "score": [1.2, 2.1, 2.7]}, Task.REGRESSION, ()),
        ({"label": range(30), "prediction": range(30)}, Task.REGRESSION, ()),
    ],
)
def test_the_task_is_inferred_from_the_data(roles, task, classes):
    target = infer_target(rows_of(**roles), monitor_with())

    assert (target.task, target.classes) == (task, classes)


def test_a_declared_task_overrides_the_inference():
    rows = rows_of(label=range(30), prediction=range(30))

    assert quality_of(rows, monitor_with({"task": "multiclass"})).accuracy == 1
    assert quality_of(rows).accuracy is None


@pytest.mark.parametrize(("positive", "negative"), [("fraud", "ok"), ("spam", "ham"), (2, 1), (0, 1)])
def test_a_perfect_model_has_an_auc_of_one_whatever_the_positive_class_is_called(positive, negative):
    rows = rows_of(label=[positive, negative] * 5, score=[0.9, 0.1] * 5, prediction=[positive, negative] * 5)

    quality = quality_of(rows, monitor_with({"positive": positive}))

    assert (quality.auc, quality.f1) == (1, 1)


def test_text_labels_without_a_positive_class_are_asked_about():
    with pytest.raises(InputError, match=r"'fraud', 'ok'.*labels: \{positive"):
        quality_of(rows_of(label=["fraud", "ok"], score=[0.9, 0.1]))


def test_a_misspelt_positive_class_is_refused():
    with pytest.raises(InputError, match="'fruad', but the labels are 'fraud', 'ok'"):
        quality_of(rows_of(label=["fraud", "ok"], score=[0.9, 0.1]), monitor_with({"positive": "fruad"}))


def test_settings_that_contradict_the_task_are_refused():
    with pytest.raises(ValidationError, match="positive is for a binary task"):
        monitor_with({"task": "regression", "positive": 1})


def test_decisions_named_unlike_the_labels_are_matched_by_their_scores():
    rows = rows_of(
        label=[1, 0, 0, 1], score=[0.3, 0.3, 0.1, 0.1], prediction=["block", "block", "allow", "allow"]
    )

    quality = quality_of(rows)

    assert (quality.labelled, quality.precision, quality.recall) == (4, 0.5, 0.5)


def test_one_class_has_no_auc():
    quality = quality_of(rows_of(label=[0] * 200, score=np.linspace(0, 0.4, 200)))

    assert (quality.labelled, quality.auc, quality.gini, quality.auc_pr) == (200, None, None, None)
    assert quality.accuracy == 1


def test_late_labels_are_not_negatives_and_count_once_they_arrive():
    rows = rows_of(label=[1] * 1000, score=[0.9] * 1000, labelled_at=[2] * 300 + [5] * 700)

    seen = [quality_of(rows, as_of=START + hours * HOUR) for hours in (2, 3, 6)]

    assert [(one.labelled, one.coverage, one.accuracy) for one in seen] == [
        (0, 0, None),
        (300, 0.3, 1),
        (1000, 1, 1),
    ]


def test_no_label_counts_before_its_row_matures():
    rows = rows_of(label=[0, 1, 1], timestamp=[0, 0, 30], labelled_at=[1, 1, 31])

    labelled = labels_of(rows, START + 2 * DAY, matures_after="1d")

    assert labelled.positions.tolist() == [0, 1]
    assert "1 rows are under 1d old" in labelled.notes[0]
    assert len(labels_of(rows, START + 2 * DAY)) == 3


def test_silence_becomes_a_label_at_maturity_until_a_label_arrives():
    rows = rows_of(label=[1, None, 1, None], timestamp=[0, 0, 0, 40], labelled_at=[1, NAN, 60, NAN])
    settings = {"matures_after": "1d", "absent_means": 0}

    assert labels_of(rows, START + 2 * DAY, **settings).truth.tolist() == [1, 0, 0]
    assert labels_of(rows, START + 3 * DAY, **settings).truth.tolist() == [1, 0, 1, 0]
    assert labels_of(rows, START + 3 * DAY, matures_after="1d").truth.tolist() == [1, 1]


def test_treated_rows_are_never_negatives_and_without_a_control_slice_it_is_said():
    rows = rows_of(label=[None, 0, 1, None], score=[0.9, 0.9, 0.2, 0.1], treated=[True, True, False, False])

    labelled = labels_of(rows, absent_means=0)

    assert (labelled.positions.tolist(), labelled.blind) == ([2, 3], True)
    assert "2 treated rows have no outcome" in labelled.notes[0]


def blocked_payments(rng, logs_decisions):
    truth, x = binormal(rng, 20_000, 0.03, 2.0)
    flagged, control = x > 1.8, rng.random(len(x)) < 0.05
    rows = rows_of(
        label=np.where(flagged & ~control, NAN, truth),
        score=expit(x - 1.8),
        treated=flagged & ~control,
        control=control,
        **({"prediction": flagged.astype(int)} if logs_decisions else {}),
    )
    return rows, flagged[truth == 1].mean()


@pytest.mark.parametrize("logs_decisions", [True, False])
def test_recall_from_the_control_slice_matches_the_truth_within_its_interval(logs_decisions):
    rng = np.random.default_rng(0)
    logs = [blocked_payments(rng, logs_decisions) for _ in range(100)]

    measured = [(quality_of(rows), true) for rows, true in logs]

    assert (
        np.mean([one.intervals["recall"][0] <= true <= one.intervals["recall"][1] for one, true in measured])
        >= 0.92
    )
    assert np.mean([one.recall - true for one, true in measured]) == pytest.approx(0, abs=0.02)
    assert not any(one.notes for one, _ in measured)


def test_words_that_are_predicted_without_scores_or_labels_are_the_classes():
    target = infer_target(rows_of(prediction=["block", "allow", "allow"]), monitor_with())

    assert target.classes == ("allow", "block")
