import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import brier_score_loss, zero_one_loss

from monitoring.stats.decomposition import squared_parts, zero_one_parts

SEEDS, REFITS = st.integers(0, 10**6), st.integers(1, 12)


@given(SEEDS, REFITS, st.integers(2, 5))
def test_zero_one_error_is_bias_plus_harmful_less_helpful_variance(seed, refits, classes):
    rng = np.random.default_rng(seed)
    predictions, truth, weights = (
        rng.integers(classes, size=(refits, 30)),
        rng.integers(classes, size=30),
        rng.random(30),
    )

    parts = zero_one_parts(predictions, truth, weights)

    error = np.mean([zero_one_loss(truth, refit, sample_weight=weights) for refit in predictions])
    assert parts.error == pytest.approx(error, abs=1e-14)
    assert parts.bias + parts.harmful_variance - parts.helpful_variance == pytest.approx(error, abs=1e-14)


@given(st.lists(st.integers(0, 1), min_size=1, max_size=15), st.integers(0, 1))
def test_for_one_row_of_two_classes_variance_hurts_if_unbiased_and_helps_if_biased(votes, truth):
    parts = zero_one_parts(np.array(votes)[:, None], np.array([truth]))

    variance = min(np.mean(votes), 1 - np.mean(votes))
    assert parts.error == pytest.approx(parts.bias + (1 - 2 * parts.bias) * variance, abs=1e-14)


def test_among_three_classes_only_a_stray_to_the_truth_helps():
    parts = zero_one_parts(np.array([[0], [0], [0], [1], [2]]), np.array([2]))

    assert (parts.bias, parts.helpful_variance, parts.error) == (1, 0.2, 0.8)


@given(SEEDS, REFITS)
def test_the_brier_score_is_variance_plus_bias_and_noise(seed, refits):
    rng = np.random.default_rng(seed)
    outputs, truth, weights = rng.random((refits, 30, 1)), rng.integers(2, size=(30, 1)), rng.random(30)

    parts = squared_parts(outputs, truth.astype(float), weights)

    error = np.mean([brier_score_loss(truth, refit[:, 0], sample_weight=weights) for refit in outputs])
    assert parts.error == pytest.approx(error, abs=1e-14)
    assert parts.bias_and_noise + parts.variance == pytest.approx(error, abs=1e-14)
