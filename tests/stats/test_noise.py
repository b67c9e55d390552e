import numpy as np
import pytest

from monitoring.stats.noise import Noise, excursions, fit_noise


def deviances(sampling, jitter, wander):
    rng, shape = np.random.default_rng(0), (28 * 24, 100)
    rows = rng.choice([0, 20, 200, 2000], shape, p=[0.1, 0.3, 0.3, 0.3]).astype(float)
    level = rng.normal(0, wander, (28, 100)).repeat(24, axis=0) + rng.normal(0, jitter, shape)
    return level * np.sqrt(rows) + rng.normal(0, sampling, shape) * (rows > 0), rows


def test_the_three_parts_of_the_noise_are_told_apart():
    noise = fit_noise(*deviances(sampling=1.5, jitter=0.1, wander=0.1))

    assert np.sqrt(noise.sampling.mean()) == pytest.approx(1.5, rel=0.1)
    assert np.sqrt(noise.jitter.mean()) == pytest.approx(0.1, rel=0.2)
    assert np.sqrt(noise.wander.mean()) == pytest.approx(0.1, rel=0.2)


def test_a_series_is_never_taken_to_be_quieter_than_independent_rows():
    assert fit_noise(*deviances(sampling=0.1, jitter=0, wander=0)).sampling == pytest.approx(1)


def test_a_lasting_shift_is_surprising_only_where_there_is_no_wander():
    deviance, information = np.ones((16, 2)), np.ones((16, 2))

    up, down = excursions(deviance, information, Noise(np.ones(2), np.zeros(2), np.array([0, 1])), [1, 16])

    assert up[-1] == pytest.approx([4, 16 / np.sqrt(16 + 16**2)])
    assert not down.any()
