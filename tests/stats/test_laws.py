import numpy as np
import pytest
from scipy import stats

from monitoring.stats.laws import Laws

MEAN, SHARE, RATE = (
    Laws(np.array([share]), np.array([rate]))
    for share, rate in [(False, False), (True, False), (False, True)]
)


@pytest.mark.parametrize("events", [0, 3, 50])
def test_deviances_are_the_roots_of_scipys_likelihood_ratios(events):
    binomial = stats.binom.logpmf(events, 50, events / 50) - stats.binom.logpmf(events, 50, 0.02)
    poisson = stats.poisson.logpmf(events, events) - stats.poisson.logpmf(events, 1.0)

    assert SHARE.deviance(np.array([events / 50]), 0.02, 50) ** 2 == pytest.approx(2 * binomial)
    assert RATE.deviance(np.array([events / 4]), 0.25, 4) ** 2 == pytest.approx(2 * poisson)


@pytest.mark.parametrize("laws", [MEAN, SHARE, RATE])
@pytest.mark.parametrize("effect", [-0.2, 0.2])
def test_a_moved_level_has_the_effect_that_was_asked_for(laws, effect):
    expected = np.array([0.1])

    deviance = laws.deviance(laws.moved(expected, effect), expected, 1000)

    assert deviance / np.sqrt(laws.information(expected, 1000)) == pytest.approx(effect, rel=0.03)
