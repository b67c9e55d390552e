"""PSI and chi-square: two distances between row counts over the same bins."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

from scipy.special import chdtrc


class BinDistances(NamedTuple):
    psi: float
    chi_square: float
    chi_square_p: float


def bin_distances(reference: Sequence[int], current: Sequence[int]) -> BinDistances:
    """PSI, and Pearson's test that both sides share one distribution. Each side needs a row.

    For PSI no share counts as less than half a row of the smaller side. The floor is the same on both
    sides, so an empty bin stays finite and a bin too thin to judge adds nothing.

    Examples
    --------
    >>> round(bin_distances([50, 50], [10, 30]).psi, 4)
    0.2747
    """
    n, m = sum(reference), sum(current)
    floor = 0.5 / min(n, m)
    psi = chi_square = 0.0
    used = 0
    # Over a dozen bins a plain loop is faster than NumPy's calls.
    for before, after in zip(reference, current, strict=True):
        if before or after:
            r, q = before / n, after / m
            chi_square += (q - r) ** 2 * n * m / (before + after)
            r, q = (r if r > floor else floor), (q if q > floor else floor)
            psi += (q - r) * log(q / r)
            used += 1
    return BinDistances(psi, chi_square, float(chdtrc(used - 1, chi_square)) if used > 1 else 1.0)
