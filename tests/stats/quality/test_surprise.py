import numpy as np
import pytest
from scipy.special import expit, kl_div

from monitoring.stats.quality.calibration import calibrate
from monitoring.stats.quality.surprise import excess_loss, slope
from tests.support.quality import binormal

WINDOWS = 2_000


def z_scores(rows, odds, true_odds=lambda odds: odds):
    """Of the loss and of the slope in each of many windows, signed so that harm is above zero."""
    rng = np.random.default_rng(0)
    odds, window = odds(rng, WINDOWS * rows), np.repeat(np.arange(WINDOWS), rows)
    truth, p = (rng.random(len(odds)) < expit(true_odds(odds))).astype(int), expit(odds)
    ratio, expected = excess_loss(truth, np.column_stack([1 - p, p]), window, WINDOWS)
    steepness, information = slope(truth, p, window, WINDOWS)
    return np.sign(ratio - 1) * np.sqrt(2 * expected * kl_div(ratio, 1)), (1 - steepness) * np.sqrt(
        information
    )


def rare(rng, count):
    return rng.normal(-4.6, 1.6, count)


def nearly_separable(rng, count):
    return np.where(rng.random(count) < 0.01, rng.normal(2, 1, count), rng.normal(-8, 1, count))


@pytest.mark.parametrize("odds", [rare, nearly_separable, lambda rng, count: rng.normal(0, 2, count)])
@pytest.mark.parametrize("rows", [10, 70])
def test_healthy_windows_with_a_positive_or_two_have_no_heavier_tail_than_the_normal(odds, rows):
    for z in z_scores(rows, odds):
        assert (z > 3).mean() < 0.004
        assert np.nanmax(z) < 4.5


def test_label_shift_raises_the_loss_and_leaves_the_slope():
    loss, steepness = z_scores(200, rare, lambda odds: odds + 1.5)

    assert loss.mean() > 2.5
    assert np.nanmean(steepness) == pytest.approx(0, abs=0.1)


def test_a_sharper_model_is_no_harm_and_a_useless_one_is():
    better = z_scores(200, rare, lambda odds: 1.5 * odds)
    useless = z_scores(300, rare, lambda odds: np.full(len(odds), -3.4))

    assert max(np.nanmean(z) for z in better) < 0
    assert min(np.nanmean(z) for z in useless) > 2


@pytest.mark.parametrize(
    "distortion", [lambda x: x, expit, lambda x: expit(3 * x + 2), lambda x: 600 - 40 * x]
)
def test_calibration_recovers_the_probability_behind_any_scale(distortion):
    truth, x = binormal(np.random.default_rng(0), 50_000, 0.1)
    points = np.array([-1.0, 0, 1, 2, 3])

    fitted = calibrate(truth, distortion(x), np.ones(len(x)))

    true = expit(1.2 * points - 0.72 + np.log(1 / 9))
    assert expit(fitted.log_odds(distortion(points))) == pytest.approx(true, rel=0.1, abs=0.005)


def test_a_perfect_model_calibrates_to_finite_odds():
    truth = np.arange(100) % 2

    odds = calibrate(truth, truth.astype(float), np.ones(100)).log_odds(np.array([0.0, 1.0]))

    assert -30 < odds[0] < -4
    assert 4 < odds[1] < 30
