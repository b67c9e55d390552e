import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import ks_2samp
from sklearn import metrics

from monitoring.policy.quality.outputs import learn_outputs, measure_outputs
from monitoring.policy.quality.service import learn_silences, measure_service
from monitoring.policy.target import infer_target
from tests.support.quality import binormal, monitor_with, quality_of, rows_of
from tests.support.sources import hours

KINDS = ["cat", "ant", "bee"]
MULTICLASS = monitor_with(class_scores={kind: kind for kind in KINDS})


def test_binary_measures_equal_scikit_learns_in_each_segment_with_ties_and_unlabelled_rows():
    rng = np.random.default_rng(0)
    truth, x = binormal(rng, 3_000, 0.2)
    score, known, shop = expit(x - 1).round(2), rng.random(3_000) < 0.7, rng.choice(["a", "b", None], 3_000)
    rows = rows_of(label=np.where(known, truth, np.nan), score=score, segments={"shop": shop})

    quality = quality_of(rows, monitor_with(segments=["shop"]))

    shops = quality.segments["shop"]
    for measured, part in (
        (quality, True),
        (shops["a"], shop == "a"),
        (shops["(missing)"], np.equal(shop, None)),
    ):
        y, p = truth[known & part], score[known & part]
        expected = {
            "labelled": len(y),
            "positive_rate": y.mean(),
            "auc": metrics.roc_auc_score(y, p),
            "gini": 2 * metrics.roc_auc_score(y, p) - 1,
            "ks": ks_2samp(p[y == 1], p[y == 0]).statistic,
            "auc_pr": metrics.average_precision_score(y, p),
            "accuracy": metrics.accuracy_score(y, p >= 0.5),
            "f1": metrics.f1_score(y, p >= 0.5),
            "brier": metrics.brier_score_loss(y, p),
            "log_loss": metrics.log_loss(y, p),
        }
        assert measured.model_dump(include=set(expected)) == pytest.approx(expected, abs=1e-9)


def animals(rng, count, lean=0.0):
    scores = softmax(rng.normal(size=(count, 3)) + np.array([lean, 0, 0]), axis=1)
    truth = (rng.random((count, 1)) > scores.cumsum(axis=1)[:, :2]).sum(axis=1)
    rows = rows_of(
        label=[KINDS[code] for code in truth], class_scores=dict(zip(KINDS, scores.T, strict=True))
    )
    return rows, truth, scores


def test_multiclass_measures_equal_scikit_learns():
    rows, truth, scores = animals(np.random.default_rng(0), 1_000)

    quality = quality_of(rows, MULTICLASS)

    expected = {
        "auc": metrics.roc_auc_score(truth, scores, multi_class="ovr"),
        "auc_pr": metrics.average_precision_score(np.eye(3)[truth], scores),
        "f1": metrics.f1_score(truth, scores.argmax(axis=1), average="macro"),
        "log_loss": metrics.log_loss(truth, scores),
    }
    assert quality.model_dump(include=set(expected)) == pytest.approx(expected, abs=1e-9)


def test_a_score_that_is_no_probability_has_ranking_measures_only():
    quality = quality_of(rows_of(label=[0, 1, 1], score=[-2, 0.3, 4]))

    assert (quality.auc, quality.brier, quality.log_loss, quality.curves.reliability) == (1, None, None, None)
    assert (quality.curves.cap.y[0], quality.curves.cap.y[-1]) == (0, 1)


def test_a_failed_request_is_left_out_and_counted():
    quality = quality_of(rows_of(label=[0, 1, 1, 0], score=[0.1, 0.9, np.nan, np.inf]))

    assert (quality.labelled, quality.auc) == (2, 1)
    assert "2 labelled rows have no score" in quality.notes[0]


def test_a_sensitive_segment_is_not_shown():
    rows = rows_of(label=[0, 1], score=[0.1, 0.9], segments={"x": ["secret", "secret"]})

    assert "secret" not in quality_of(rows, monitor_with(segments=["x"], sensitive=["x"])).model_dump_json()


def test_each_class_score_has_its_ks_with_a_bonferroni_p_value():
    rng = np.random.default_rng(0)
    (reference, _, before), (rows, _, after) = animals(rng, 20_000), animals(rng, 5_000, lean=0.1)
    target = infer_target(reference, MULTICLASS)

    outputs = measure_outputs(rows, target, learn_outputs(reference, target))

    for code, kind in enumerate(KINDS):
        expected = ks_2samp(before[:, code], after[:, code], method="asymp")
        assert outputs.scores[kind].ks == pytest.approx(expected.statistic, abs=1e-9)
        assert outputs.scores[kind].p_value == pytest.approx(min(3 * expected.pvalue, 1), rel=0.1)
        assert outputs.class_rates[kind] == (after.argmax(axis=1) == code).mean()


def service_of(rows, rate=1_200):
    reference = rows_of(timestamp=np.sort(np.random.default_rng(0).uniform(-168, 0, 168 * rate)))
    zone = monitor_with().timezone
    return measure_service(rows, hours(0), learn_silences(reference, zone), zone)


def test_service_is_measured_for_each_version():
    latency, failed = np.random.default_rng(0).lognormal(3, 1, 3_600), np.arange(3_600) % 20 == 0
    version = np.where(np.arange(3_600) % 10 == 0, "2", "1").tolist()
    rows = rows_of(
        timestamp=np.arange(3_600) / 3_600, latency_ms=latency, error=failed, model_version=version
    )

    service = service_of(rows)

    assert (service.requests, service.per_second, service.error_rate, service.uptime) == (3_600, 1, 0.05, 1)
    assert [service.p50_ms, service.p99_ms] == pytest.approx(np.percentile(latency, [50, 99]), abs=1e-9)
    assert {name: (one.requests, one.error_rate) for name, one in service.versions.items()} == {
        "1": (3_240, 0),
        "2": (360, 0.5),
    }


def test_silence_and_failing_minutes_are_downtime():
    minute = np.arange(45) + 0.5
    rows = rows_of(timestamp=minute / 60, error=minute < 15)

    assert service_of(rows).uptime == 0.5
    assert service_of(rows[:0]).uptime == 0


def test_silence_is_no_downtime_where_little_traffic_is_expected():
    rows = rows_of(timestamp=[0.1, 0.5, 0.8])

    assert service_of(rows, rate=4).uptime == 1
    assert service_of(rows[:0], rate=1).uptime is None
