"""The classifier's second stage: boosted look-up tables over columns, pairs and a triple.

It finds what no normal law describes: a spike, a category, a route that no carrier used to fly.

References
----------
Lou, Caruana, Gehrke and Hooker (2013), Accurate intelligible models with pairwise interactions, KDD.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from monitoring.domain.arrays import Array, Bools, Floats, Ints

FINE, COARSE = 64, 8
"""Bins a column. Both are tried: fine ones see categories, coarse ones need fewer rows."""
PAIRED_COLUMNS = 10
MOST_TABLES = 12
LEAST_EVIDENCE = 3.5
"""Standard deviations. With no change hardly a table passes, so this stage adds no noise."""
_MERGE = np.eye(COARSE, dtype=np.float32).repeat(FINE // COARSE, axis=0)


def fine_bins(ranks: Array) -> Array:
    """Equally full bins, from `half_ranks`."""
    halves = 2 * ranks.shape[1]
    return (np.arange(1, halves) * FINE // halves).astype(np.uint8).take(ranks)


class Grid(NamedTuple):
    """The cells of one column or of a few."""

    columns: tuple[int, ...]
    side: int

    def cells(self, bins: Array) -> Ints:
        return np.ravel_multi_index(tuple(bins[list(self.columns)] // (FINE // self.side)), self.shape)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.side,) * len(self.columns)


@dataclass(frozen=True, eq=False)
class CellOdds:
    tables: list[tuple[Grid, Floats]]
    gains: Floats
    """Each column's part in the divergence that the tables explain."""

    @classmethod
    def fit(cls, bins: Array, in_window: Bools, log_odds: Floats, promise: Floats) -> Self:
        """Correct `log_odds`, one table after another. Pairs are sought among the columns of most promise."""
        share = in_window.mean()
        log_odds = log_odds + np.log(share / (1 - share))
        tables, gains = [], np.zeros(len(bins))
        for grid in _best_grids(bins, in_window - expit(log_odds), np.argsort(-promise)[:PAIRED_COLUMNS]):
            cells, chances = grid.cells(bins), expit(log_odds)
            errors = in_window - chances
            slope, scatter, curvature = (
                np.bincount(cells, weights, grid.side ** len(grid.columns))
                for weights in (errors, errors**2, chances * (1 - chances))
            )
            # A Newton step, under a prior as wide as the cells' true effects seem to be.
            weight = (curvature + 0.5) ** -2
            prior = (slope**2 - scatter) @ weight / (curvature**2 @ weight)
            if prior > 0:
                step = slope / (curvature + 1 / prior)
                log_odds += step[cells]
                tables.append((grid, step))
                gain = slope @ step / (len(cells) * share * (1 - share))
                gains[list(grid.columns)] += gain / len(grid.columns)
        return cls(tables, gains)

    def log_odds(self, bins: Array) -> Floats:
        return sum((step[grid.cells(bins)] for grid, step in self.tables), np.zeros(bins.shape[1]))


def _best_grids(bins: Array, errors: Floats, paired: Ints) -> list[Grid]:
    errors = errors - errors.mean()
    pairs = np.column_stack([paired[which] for which in np.triu_indices(len(paired), 1)])
    found = [
        *_telling_grids(np.arange(len(bins))[:, None], bins, errors),
        *_telling_grids(pairs, bins[pairs[:, 0]].astype(np.uint16) * FINE + bins[pairs[:, 1]], errors),
    ]
    # Where a column explains as much as a pair, the simpler table goes first.
    found.sort(key=lambda telling: -telling[0] / (2 + len(telling[1].columns)))
    return [grid for _, grid in found[:MOST_TABLES]] + _telling_triple(bins, errors, paired)


def _telling_grids(columns: Ints, cells: Array, errors: Floats) -> Iterator[tuple[float, Grid]]:
    """Of single columns or of pairs, given as a line of `columns` and a line of fine `cells` each."""
    grids, depth = columns.shape
    fine = np.empty((2, grids, FINE**depth), np.float32)
    for weights, totals in zip((errors, errors**2), fine, strict=True):
        for line, total in zip(cells, totals, strict=True):
            total[:] = np.bincount(line, weights, len(total))
    coarse = fine @ _MERGE if depth == 1 else _MERGE.T @ fine.reshape(2, grids, FINE, FINE) @ _MERGE
    for side, sums in ((FINE, fine), (COARSE, coarse.reshape(2, grids, COARSE**depth))):
        evidence = _evidence(*sums)
        for index in np.flatnonzero(evidence > LEAST_EVIDENCE):
            yield evidence[index], Grid(tuple(columns[index]), side)


def _telling_triple(bins: Array, errors: Floats, among: Ints) -> list[Grid]:
    """Triples are too many to tabulate, so only the one whose product follows the errors best is tried."""
    lines = bins[among].astype(np.float32) - (FINE - 1) / 2
    first, second = np.triu_indices(len(among), 1)
    products, weighted = lines[first] * lines[second], lines * errors.astype(np.float32)
    evidence = np.abs(products @ weighted.T) / np.sqrt(products**2 @ weighted.T**2 + 1e-9)
    evidence *= second[:, None] < np.arange(len(among))
    if evidence.max(initial=0) <= LEAST_EVIDENCE + 1:
        return []
    pair, third = np.unravel_index(evidence.argmax(), evidence.shape)
    return [Grid(tuple(among[[first[pair], second[pair], third]]), COARSE // 2)]


def _evidence(slope: Array, scatter: Array) -> Array:
    """For each grid, a z-score of how much the errors of rows in the same cell agree."""
    weight = 1 / (scatter + 0.5)
    agreement, spread = np.einsum("ij,ij->i", slope * slope - scatter, weight), scatter * weight
    return agreement / np.sqrt(2 * np.einsum("ij,ij->i", spread, spread) + 1e-9)
