import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, ndtr
from scipy.stats import ks_2samp
from sklearn import metrics
from sklearn.calibration import calibration_curve
from statsmodels.stats.proportion import proportion_confint

from monitoring.stats.quality import losses
from monitoring.stats.quality.confusion import confuse
from monitoring.stats.quality.ranking import gini, rank
from monitoring.stats.quality.reliability import reliability
from tests.support.quality import binormal

seeds = st.integers(0, 10**6)


def exactly(value):
    return pytest.approx(value, abs=1e-9)


def weights_for(rng, count):
    return rng.choice([1.0, 2.5, 20.0], count) if rng.random() < 0.5 else np.ones(count)


@given(seeds, st.sampled_from([0, 1, 2, 12]))
def test_ranking_measures_equal_scikit_learns_with_ties_and_weights(seed, digits):
    rng = np.random.default_rng(seed)
    truth, score = binormal(rng, 200, 0.3)
    score, weights = expit(score).round(digits), weights_for(rng, 200)

    ranking = rank(truth, score, weights)

    fallout, recall, _ = metrics.roc_curve(truth, score, sample_weight=weights)
    assert ranking.auc.value == exactly(metrics.roc_auc_score(truth, score, sample_weight=weights))
    assert ranking.auc_pr.value == exactly(
        metrics.average_precision_score(truth, score, sample_weight=weights)
    )
    assert ranking.ks.value == exactly((recall - fallout).max())


def test_the_check_figures_for_gini_cap_and_class_ks():
    truth, score = binormal(np.random.default_rng(0), 20_000, 0.1)

    ranking = rank(truth, score)

    assert ranking.auc.value == pytest.approx(0.808, abs=0.02)
    assert gini(ranking.auc).value == pytest.approx(0.617, abs=0.04)
    assert ranking.ks.value == pytest.approx(0.469, abs=0.04)
    assert ranking.ks.value == exactly(ks_2samp(score[truth == 1], score[truth == 0]).statistic)


@pytest.mark.parametrize("digits", [0, 9])
def test_gini_is_the_accuracy_ratio_of_the_cap_curve(digits):
    truth, score = binormal(np.random.default_rng(0), 20_000, 0.1)
    ranking, shares = rank(truth, score.round(digits)), np.linspace(0, 1, 20_001)

    ratio = (np.trapezoid(ranking.cap(shares), shares) - 0.5) / ((1 - truth.mean()) / 2)

    assert ratio == exactly(gini(ranking.auc).value)


@pytest.mark.parametrize("truth", [[], [0, 0], [1, 1]])
def test_one_class_has_no_ranking(truth):
    assert rank(np.array(truth), np.arange(len(truth), dtype=float)) is None


@given(seeds, st.integers(2, 6))
def test_measures_of_decisions_equal_scikit_learns(seed, classes):
    rng = np.random.default_rng(seed)
    truth, predicted = rng.integers(classes, size=40), rng.integers(max(classes - 1, 2), size=40)
    weights, average = weights_for(rng, 40), "binary" if classes == 2 else "macro"

    confusion = confuse(truth, predicted, classes, weights)

    expected = metrics.precision_recall_fscore_support(
        truth, predicted, average=average, sample_weight=weights, zero_division=0
    )
    assert [one.value for one in (confusion.precision, confusion.recall, confusion.f1)] == exactly(
        expected[:3]
    )
    assert confusion.accuracy.value == exactly(
        metrics.accuracy_score(truth, predicted, sample_weight=weights)
    )


def test_precision_is_undefined_when_nothing_is_flagged():
    confusion = confuse(np.array([0, 1]), np.array([0, 0]), 2)

    assert (confusion.precision, confusion.recall.value, confusion.f1.value) == (None, 0, 0)


@given(seeds, st.sampled_from([2, 4]))
def test_losses_of_probabilities_equal_scikit_learns(seed, classes):
    rng = np.random.default_rng(seed)
    truth, weights = np.arange(60) % classes, weights_for(rng, 60)
    scores = np.vstack([np.eye(classes)[::-1], rng.dirichlet(np.ones(classes), 60 - classes)])
    ours, theirs = (scores[:, 1:], scores[:, 1]) if classes == 2 else (scores, scores)

    for loss, oracle in ((losses.brier, metrics.brier_score_loss), (losses.log_loss, metrics.log_loss)):
        assert loss(truth, ours, weights).value == exactly(oracle(truth, theirs, sample_weight=weights))


@given(seeds)
def test_losses_of_a_regression_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    truth, predicted, weights = rng.normal(100, 5, 50), rng.normal(101, 5, 50), weights_for(rng, 50)
    oracles = (metrics.mean_absolute_error, metrics.root_mean_squared_error, metrics.r2_score)

    for loss, oracle in zip((losses.mae, losses.rmse, losses.r2), oracles, strict=True):
        assert loss(truth, predicted, weights).value == exactly(
            oracle(truth, predicted, sample_weight=weights)
        )


def test_the_reliability_curve_equals_scikit_learns_with_scores_on_the_edges():
    truth, score = binormal(np.random.default_rng(0), 500, 0.3)
    score = expit(2 * score).round(1)

    curve = reliability(truth, score, np.ones(500))

    assert np.array([curve.observed, curve.promised]) == exactly(
        np.array(calibration_curve(truth, score, n_bins=10))
    )


@pytest.mark.parametrize("caught", [0, 3, 17, 20])
def test_the_interval_of_an_unweighted_share_is_wilsons(caught):
    recall = confuse(np.ones(20), np.arange(20) < caught, 2).recall

    assert (recall.low, recall.high) == exactly(proportion_confint(caught, 20, method="wilson"))


def measures_of(rng, count):
    truth, score = binormal(rng, count, 0.1)
    ones, ranking, confusion = np.ones(count), rank(truth, score), confuse(truth, score > 1, 2)
    classes = rng.integers(3, size=count)
    several = confuse(classes, np.where(rng.random(count) < 0.6, classes, 0), 3)
    amount = score + rng.normal(size=count)
    return {
        **{name: getattr(ranking, name) for name in ("auc", "ks", "auc_pr")},
        **{name: getattr(confusion, name) for name in ("accuracy", "precision", "recall", "f1")},
        "macro f1": several.f1,
        **{
            loss.__name__: loss(truth, expit(score - 2)[:, None], ones)
            for loss in (losses.brier, losses.log_loss)
        },
        **{loss.__name__: loss(amount, score, ones) for loss in (losses.mae, losses.rmse, losses.r2)},
    }


def test_every_interval_holds_the_truth_about_95_times_in_100():
    rng = np.random.default_rng(0)
    truth = measures_of(rng, 1_000_000)

    samples = [measures_of(rng, 2_000) for _ in range(500)]

    assert truth["auc"].value == pytest.approx(ndtr(1.2 / np.sqrt(2)), abs=0.003)
    held = {
        name: np.mean([one[name].low <= true.value <= one[name].high for one in samples])
        for name, true in truth.items()
    }
    assert held == pytest.approx(dict.fromkeys(held, 0.95), abs=0.04)
