"""The permutation test: how often shuffling the two sides gives as large a statistic."""

from collections.abc import Callable

import numpy as np

from monitoring.domain.arrays import Bools


def permutation_p_value(
    statistic: Callable[[Bools], float], in_window: Bools, observed: float, permutations: int
) -> float | None:
    """Never below 1 / (permutations + 1), and None without permutations."""
    if not permutations:
        return None
    random = np.random.default_rng(0)
    as_large = sum(statistic(random.permutation(in_window)) >= observed for _ in range(permutations))
    return (1 + as_large) / (1 + permutations)
