import numpy as np
import pytest
from scipy.special import expit

from monitoring.models.calibration import Calibration


@pytest.mark.parametrize(("rows", "isotonic"), [(4_000, False), (60_000, True)])
def test_inflated_scores_become_true_probabilities_and_keep_their_order(rows, isotonic):
    rng = np.random.default_rng(0)
    risk = rng.normal(-3, 1.5, rows)
    truth = (rng.logistic(size=rows) < risk).astype(int)

    calibration = Calibration.learn(truth, expit(2 * risk + 6)[:, None], np.ones(rows))

    assert calibration.is_isotonic == isotonic
    grid = np.linspace(-12, 6, 5_000)
    scores = calibration(expit(2 * grid + 6)[:, None])[:, 0]
    assert (np.diff(scores) > 0).all()
    usual = (grid > -5) & (grid < 0)
    assert scores[usual] == pytest.approx(expit(grid[usual]), rel=0.25)


@pytest.mark.parametrize("truth", [[0] * 50 + [1] * 50, [1] * 50 + [0] * 50, [0] * 100])
def test_perfect_reversed_and_one_sided_labels_still_give_a_rising_curve(truth):
    outputs = np.linspace(0.01, 0.99, 100)[:, None]

    scores = Calibration.learn(np.array(truth), outputs, np.ones(100))(outputs)[:, 0]

    assert (np.diff(scores) > 0).all()
