"""A numeric column: its profile in the reference, and one pass over it in a window."""

from dataclasses import dataclass
from itertools import pairwise
from math import sqrt
from typing import Any, Self

import numpy as np

from monitoring.domain.arrays import Floats, Ints
from monitoring.domain.columns import QUANTILES, ColumnResult, Kind, Quantiles, ReferenceColumn, Status
from monitoring.domain.flags import Spelling, spelling_of
from monitoring.stats.bins import bin_distances
from monitoring.stats.sorted_sample import SortedSample

EXACT_ROWS = 200_000
"""A longer reference is thinned to this many evenly spaced quantiles, which moves KS by under 1e-5."""
BINS = 10
HEAVY_TIE = 0.05
_NOWHERE = np.empty(0, np.int64)
_FINITE_RANGE = np.array([np.finfo(np.float64).min, np.inf, np.nan])


@dataclass(frozen=True, eq=False)
class NumericPass:
    """A window's result and its by-products. Unless the status is ok, `left` and `right` are empty."""

    result: ColumnResult
    values: Floats
    """The finite values, ascending."""
    left: Ints
    """For each value, how many of the profile's `sample` lie below it."""
    right: Ints
    """For each value, how many lie at or below it."""


@dataclass(frozen=True, eq=False)
class NumericProfile:
    summary: ReferenceColumn
    rows: int
    sample: SortedSample
    edges: Floats
    sd: float
    sensitive: bool

    @classmethod
    def of(cls, values: Floats, *, sensitive: bool = False, exact: bool = False) -> Self:
        """Profile a column in which NaN stands for NULL."""
        finite, facts = _sort_and_count(values)
        edges, moments = _decile_edges(finite), _moments(finite)
        shown = {} if sensitive else moments | {"edges": edges.tolist()}
        summary = ReferenceColumn(**facts, **shown, bins=_bin_counts(finite, edges))
        if not exact and len(finite) > EXACT_ROWS:
            finite = finite[((np.arange(EXACT_ROWS) + 0.5) * (len(finite) / EXACT_ROWS)).astype(np.intp)]
        sd = sqrt(moments.get("variance", 0))
        return cls(summary, len(values), SortedSample(finite), edges, sd, sensitive)

    @property
    def thinned(self) -> bool:
        return len(self.sample) < self.summary.count

    @property
    def spelling(self) -> Spelling | None:
        """If the column is a flag."""
        values = self.sample.values
        ends = [0, int(values.searchsorted(0.0, "right")), -1]
        return spelling_of(values.take(ends, mode="wrap").tolist()) if len(values) else None

    def measure(self, values: Floats, malformed: int = 0) -> NumericPass:
        finite, facts = _sort_and_count(values)
        facts |= {"bins": _bin_counts(finite, self.edges), "malformed": malformed}
        if not self.sensitive:
            facts |= _moments(finite)
        status = Status.of(len(values), len(finite), malformed, self.summary.count)
        if status is not Status.OK:
            return NumericPass(ColumnResult(status=status, **facts), finite, _NOWHERE, _NOWHERE)
        ks, wasserstein, left, right = self.sample.distances_to(finite)
        result = ColumnResult(
            status=status,
            ks=ks,
            wasserstein=wasserstein,
            wasserstein_normed=wasserstein / self.sd if 0 < self.sd < np.inf else None,
            **bin_distances(self.summary.bins, facts["bins"])._asdict(),
            **facts,
        )
        return NumericPass(result, finite, left, right)


def _sort_and_count(values: Floats) -> tuple[Floats, dict[str, Any]]:
    ordered = np.sort(values)  # -inf, the finite values, +inf, NaN
    first, last, known = ordered.searchsorted(_FINITE_RANGE).tolist()
    return ordered[first:last], {
        "kind": Kind.NUMERIC,
        "rows": len(values),
        "count": last - first,
        "missing_rate": (len(values) - known) / len(values) if len(values) else None,
        "non_finite": known - (last - first),
        "constant": last > first and bool(ordered[first] == ordered[last - 1]),
    }


def _moments(finite: Floats) -> dict[str, Any]:
    if not (count := len(finite)):
        return {}
    quantiles = Quantiles(*finite.take([round(level * (count - 1)) for level in QUANTILES]).tolist())
    with np.errstate(over="ignore", invalid="ignore"):
        # Measured from the median, a constant column has a variance of exactly 0.
        offsets = finite - quantiles.median
        shift = offsets.sum() / count
        variance = np.einsum("i,i", offsets, offsets) / count - shift * shift
    return {"mean": quantiles.median + float(shift), "variance": float(variance), "quantiles": quantiles}


def _decile_edges(finite: Floats) -> Floats:
    """The deciles. One that many rows share is closed off just above, and so gets a bin of its own."""
    if not len(finite):
        return finite
    deciles = finite[np.arange(1, BINS) * len(finite) // BINS]
    ties = finite.searchsorted(deciles, "right") - finite.searchsorted(deciles)
    heavy = deciles[(ties > max(1, HEAVY_TIE * len(finite))) & (deciles < np.finfo(np.float64).max)]
    return np.union1d(deciles, np.nextafter(heavy, np.inf))


def _bin_counts(finite: Floats, edges: Floats) -> tuple[int, ...]:
    ends = [0, *finite.searchsorted(edges).tolist(), len(finite)]
    return tuple(high - low for low, high in pairwise(ends))
