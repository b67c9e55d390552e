"""The classifier's second stage: boosted look-up tables over columns, pairs and a triple.

It finds what no normal law describes: a spike, a category, a route that no carrier used to fly.

References
----------
Lou, Caruana, Gehrke and Hooker (2013), Accurate intelligible models with pairwise interactions, KDD.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from monitoring.domain.arrays import Array, Bools, Floats
from monitoring.stats.grid_search import telling_grids
from monitoring.stats.grids import Grid, add_by_cell

LONGEST_STEP = 4.0
"""In log-odds. Newton's method overshoots in a cell that the model is sure of, and wrong."""


@dataclass(frozen=True, eq=False)
class CellOdds:
    tables: list[tuple[Grid, Floats]]
    gains: Floats
    """Each column's part in the divergence that the tables explain."""

    @classmethod
    def fit(cls, bins: Array, in_window: Bools, log_odds: Floats, promise: Floats) -> Self:
        """Correct `log_odds`, one table after another. Pairs are sought among the columns of most promise."""
        share = in_window.mean()
        odds = np.exp(log_odds) * (share / (1 - share))
        tables, gains = [], np.zeros(len(bins))

        def centred_errors() -> Floats:
            errors = in_window - odds / (1 + odds)
            return errors - errors.mean()

        for grid in telling_grids(bins, centred_errors, promise):
            cells, chances = grid.cells(bins), odds / (1 + odds)
            errors, sums = in_window - chances, np.zeros((3, grid.size))
            add_by_cell(sums, cells, (errors, errors**2, chances * (1 - chances)))
            slope, scatter, curvature = sums
            # A Newton step, under a prior as wide as the cells' true effects seem to be.
            weight = (curvature + 0.5) ** -2
            prior = (slope**2 - scatter) @ weight / (curvature**2 @ weight)
            if prior > 0:
                step = (slope / (curvature + 1 / prior)).clip(-LONGEST_STEP, LONGEST_STEP)
                odds *= np.exp(step).take(cells)
                tables.append((grid, step))
                gain = slope @ step / (len(cells) * share * (1 - share))
                gains[grid.columns] += gain / len(grid.columns)
        return cls(tables, gains)

    def log_odds(self, bins: Array) -> Floats:
        return sum((step.take(grid.cells(bins)) for grid, step in self.tables), np.zeros(bins.shape[1]))
