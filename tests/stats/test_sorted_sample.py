import numpy as np
import pytest

from monitoring.stats.sorted_sample import SortedSample


@pytest.mark.parametrize("rows", [500, 5_000])
@pytest.mark.parametrize("digits", [1, 12])
@pytest.mark.parametrize("size", [64_000, 64_001, 64_031])
def test_values_are_located_in_a_long_sample_as_by_a_plain_search(size, digits, rows):
    random = np.random.default_rng(0)
    values = np.sort(random.normal(size=size).round(digits))
    window = np.sort([-9, 9, *values[:70], *values[-70:], *random.normal(size=rows).round(digits)])

    left, right = SortedSample(values).locate(window)

    assert np.array_equal(left, values.searchsorted(window))
    assert np.array_equal(right, values.searchsorted(window, "right"))
