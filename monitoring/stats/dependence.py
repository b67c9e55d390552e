"""Rank correlations between numeric columns, and the pairs in which they moved."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from monitoring.domain.arrays import Floats
from monitoring.stats.normal_scores import normal_scores
from monitoring.stats.row_sample import PooledRows, RowSample
from monitoring.stats.threads import single_threaded_blas

FEWEST_ROWS = 6
_COMMONEST_SHARE = 0.8
"""One shared row ties together two columns that are nearly always zero, so such columns are left out."""


class Pair(NamedTuple):
    first: str
    second: str
    before: float
    after: float


@dataclass(frozen=True, eq=False)
class Correlations:
    """Of the columns' normal scores, so that neither units nor wild values matter. NaN where undefined."""

    names: tuple[str, ...]
    matrix: Floats
    rows: int

    @classmethod
    def of(cls, sample: RowSample, names: tuple[str, ...] | None = None) -> Self:
        """Of the numeric columns that vary enough; or, in a window, of the reference's `names`."""
        numeric = {name: line for line, name in enumerate(sample.names) if not sample.categorical[line]}
        if names is None:
            names = tuple(name for name, line in numeric.items() if _varies(sample.values[line]))
        matrix = np.full((len(names), len(names)), np.nan)
        present = [place for place, name in enumerate(names) if name in numeric]
        if len(sample) >= FEWEST_ROWS and len(present) > 1:
            values = sample.values[[numeric[names[place]] for place in present]]
            with single_threaded_blas():
                matrix[np.ix_(present, present)] = _correlate(values)
        return cls(names, matrix, len(sample))

    def moves(self, window: "Correlations") -> Floats:
        """Each pair's change on Fisher's scale, where the variance is 1 / (rows − 3); 0 if undefined."""
        return np.nan_to_num(np.triu(fisher(window.matrix) - fisher(self.matrix), 1))

    def most_moved(self, window: "Correlations", count: int) -> list[Pair]:
        moves = np.abs(self.moves(window))
        places = zip(*np.unravel_index(np.argsort(-moves, axis=None)[:count], moves.shape), strict=True)
        return [
            Pair(self.names[i], self.names[j], float(self.matrix[i, j]), float(window.matrix[i, j]))
            for i, j in places
            if moves[i, j]
        ]


def fisher(correlation: Floats) -> Floats:
    return np.arctanh(np.clip(correlation, -0.99, 0.99))


def _correlate(values: Floats) -> Floats:
    """Each pair over the rows that have both, so that columns which go missing together do not seem tied."""
    known = (~np.isnan(values)).astype(np.float32)
    rows = PooledRows([], np.zeros(len(values), bool), values, np.ones(values.shape[1], bool))
    scores = normal_scores(rows) * known
    count, sums = known @ known.T, scores @ known.T
    with np.errstate(invalid="ignore", divide="ignore"):
        spread = np.square(scores) @ known.T - sums**2 / count
        correlation = (scores @ scores.T - sums * sums.T / count) / np.sqrt(spread * spread.T)
    # Mostly missing, a pair is far noisier than the window's size suggests.
    usable = (count >= max(FEWEST_ROWS, values.shape[1] / 2)) & (np.minimum(spread, spread.T) > 1e-3 * count)
    return np.where(usable, correlation, np.nan)


def _varies(values: Floats) -> bool:
    return np.unique(values, return_counts=True)[1].max(initial=0) < _COMMONEST_SHARE * len(values)
