import numpy as np
import pytest
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel

from monitoring.stats.mmd import gaussian_kernel, mmd_test, squared_mmd
from tests.support.tables import mixed, normal, sample


def test_mmd_is_the_unbiased_estimate():
    points = normal(0, 50, 3).to_numpy()
    x, z, gamma = points[:30], points[30:], 1 / euclidean_distances(points, squared=True).mean()
    within = [rbf_kernel(side, gamma=gamma)[np.triu_indices(len(side), 1)].mean() for side in (x, z)]

    found = squared_mmd(gaussian_kernel(points), np.arange(50) >= 30)

    assert found == pytest.approx(sum(within) - 2 * rbf_kernel(x, z, gamma=gamma).mean())


def test_with_no_change_p_values_are_uniform():
    results = [mmd_test(sample(mixed(seed, 60)), sample(mixed(seed + 500, 30)), 19) for seed in range(100)]

    assert np.mean([result.p_value <= 0.25 for result in results]) == pytest.approx(0.25, abs=0.1)
    assert np.mean([result.mmd for result in results]) == pytest.approx(0, abs=0.003)


def test_a_shift_in_a_long_window_is_found():
    result = mmd_test(sample(normal(0, 30_000, 5)), sample(normal(1, 30_000, 5) + 0.3), 99)

    assert result.p_value == 0.01


def test_too_few_rows_give_no_statistic():
    assert mmd_test(sample(normal(0, 100)), sample(normal(1, 4))).mmd is None
