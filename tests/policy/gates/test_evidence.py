import numpy as np
import pytest
from scipy import integrate, stats

from monitoring.policy.gates.evidence import evidence_above, evidence_below, evidence_positive, lowest_rate


@pytest.mark.parametrize("evidence", [evidence_above, evidence_below])
@pytest.mark.parametrize("rate", [0.001, 0.05, 0.9])
def test_a_count_gives_one_unit_of_evidence_on_average_under_the_null(evidence, rate):
    counts = np.arange(61)

    values = np.exp([evidence(count, 60, rate) for count in counts])

    assert stats.binom.pmf(counts, 60, rate) @ values == pytest.approx(1)


def test_the_normal_mixture_is_the_likelihood_ratio_averaged_over_its_prior():
    def weighted_ratio(effect):
        return np.exp(effect * 2.5 * 10 - 100 * effect**2 / 2) * stats.halfnorm.pdf(effect, scale=8**-0.5)

    assert np.exp(evidence_positive(2.5, 100, 8)) == pytest.approx(integrate.quad(weighted_ratio, 0, 3)[0])


def test_the_lower_bound_is_wider_than_one_for_a_single_look():
    once = stats.binomtest(100, 5_000, alternative="greater").proportion_ci(0.95).low

    assert 0.012 < lowest_rate(100, 5_000, 0.05) < once
    assert lowest_rate(0, 5_000, 0.05) == 0
