import numpy as np
import pytest

from monitoring.stats.cycles import fit_cycles
from monitoring.stats.laws import Laws

DAY, HOUR = np.divmod(np.arange(28 * 24), 24)
CELL = DAY % 7 * 24 + HOUR
LAYERS = [np.arange(168) % 24, np.arange(168) // 24, np.arange(168)]


def fit(value, rate=False, size=1.0):
    series = value.shape[1]
    laws = Laws(np.zeros(series, bool), np.full(series, rate))
    return fit_cycles(value, np.full_like(value, size), laws, CELL, DAY, LAYERS)


def test_a_daily_cycle_and_a_weekly_job_are_both_learned():
    truth = np.sin(HOUR / 24 * 2 * np.pi) + 5 * (CELL == 147)

    cycles = fit((truth + np.random.default_rng(0).normal(0, 0.05, len(DAY)))[:, None], size=0.05**-2)

    assert cycles.by_cell[CELL, 0] == pytest.approx(truth, abs=0.15)


def test_wander_from_day_to_day_is_not_taken_for_a_weekly_cycle():
    value = np.random.default_rng(0).normal(size=(28, 200))[DAY]

    cycles = fit(value)

    # Plain weekday means would be off by 0.5.
    assert np.sqrt(np.mean(cycles.by_cell**2)) < 0.3


def test_a_held_out_day_does_not_predict_itself():
    value = np.random.default_rng(0).normal(0, 0.1, (len(DAY), 1)) + 10 * (DAY == 9)[:, None]

    assert np.abs(fit(value).held_out[DAY == 9]).max() < 0.1


def test_empty_nights_stay_near_zero_but_never_impossible():
    rows = np.random.default_rng(0).poisson(100.0 * (HOUR > 5) * np.where(DAY % 7 == 4, 2, 1))

    expected = fit(rows[:, None].astype(float), rate=True).by_cell[CELL, 0]

    assert 0 < expected[HOUR <= 5].min() <= expected[HOUR <= 5].max() < 0.2
    assert expected[(HOUR > 5) & (DAY % 7 == 4)] == pytest.approx(200, rel=0.1)
