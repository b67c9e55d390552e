"""Find the grids in whose cells the classifier's errors agree, and so can be corrected.

`errors` are centred. Evidence is in standard deviations. With no change hardly a grid passes.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csc_array

from monitoring.domain.arrays import Array, Floats, Ints
from monitoring.stats.grids import BINS, Grid, Scale, add_by_cell

Found = list[tuple[float, Grid]]
"""Each with its evidence."""

LEAST_EVIDENCE, LEAST_TREND = 3.5, 2.0
MOST_SINGLES, MOST_PAIRS = 64, 14
TABULATED_PAIRS = 24
ALWAYS_PAIRED, TRIPLED_COLUMNS = 4, 16
"""Of the leading columns."""
FEW_ROWS = 1_600


class PairSearch(NamedTuple):
    columns: int
    side: int
    """Pairs are tabulated on so many cells a column, which each of `scales` then merges."""
    scales: list[tuple[Scale, ...]]

    @classmethod
    def of(cls, columns: int, *shapes: tuple[int, int]) -> Self:
        side = shapes[0][0]
        return cls(columns, side, [tuple(Scale.even(cells, side) for cells in shape) for shape in shapes])


# Fine cells see categories and ties, coarse ones need fewer rows, and a cut near the ends sees a bound.
_COARSE = Scale.even(8)
_BOUNDS = [Scale.cut_at(at, at + 1, BINS - at - 1, BINS - at) for at in (1, 2, 3, 4, 5, 6, 8, 12)]
_ALL_BOUNDS = np.hstack([scale.merge for scale in _BOUNDS])
_SINGLE_SCALES = [(scale,) for scale in (Scale.even(BINS), _COARSE, *_BOUNDS)]
_SHORT_SEARCH = PairSearch.of(16, (32, 32), (8, 8))
_FULL_SEARCH = PairSearch.of(48, (64, 64), (32, 32), (13, 13), (8, 8), (64, 4), (4, 64))
_TRIPLE_SCALES = (Scale.even(4),) * 3


def telling_grids(bins: Array, errors_now: Callable[[], Floats], promise: Floats) -> Iterator[Grid]:
    """Strongest first. Combinations are sought among the columns of most `promise`.

    Strong columns hide the pairs, so they are corrected before the search goes on. Among few rows that
    would use up the evidence which the pairs need.
    """
    errors, ranked = errors_now(), np.argsort(-promise)
    found, search = _columns(bins, errors), _SHORT_SEARCH
    if len(errors) > FEW_ROWS:
        yield from (grid for _, grid in found)
        errors, found, search = errors_now(), [], _FULL_SEARCH
    found += _pairs(bins, errors, ranked, search)
    # Where a column explains as much as a pair, the simpler table goes first.
    found.sort(key=lambda telling: -telling[0] / (2 + len(telling[1].columns)))
    yield from (grid for _, grid in found)
    yield from _triple(bins, errors, ranked)


def _columns(bins: Array, errors: Floats) -> Found:
    sums = _tabulate(bins, errors, BINS)
    at_bounds = _evidence((sums @ _ALL_BOUNDS).reshape(3, len(bins) * len(_BOUNDS), -1)).reshape(
        len(bins), -1
    )
    evidence = np.vstack([_evidence(sums), _evidence(sums @ _COARSE.merge), at_bounds.T])
    # Where most columns show a little on one scale, each needs less evidence of its own.
    evidence += 2 * np.sort(evidence)[:, [(len(bins) - 1) // 2]].clip(0)
    # Two tables for a column are enough, and only one of them for its bounds.
    bounds = evidence[-len(_BOUNDS) :]
    bounds *= np.arange(len(bounds))[:, None] == bounds.argmax(axis=0)
    evidence[evidence < np.sort(evidence, axis=0)[-2]] = 0
    return _strongest(evidence, _SINGLE_SCALES, np.arange(len(bins))[:, None], MOST_SINGLES)


def _pairs(bins: Array, errors: Floats, ranked: Ints, search: PairSearch) -> Found:
    among, side, width = ranked[: search.columns], search.side, BINS // search.side
    cells = bins[among] // width
    pairs = _likely_pairs(cells, errors, side)
    sums = _tabulate(cells[pairs[:, 0]].astype(np.uint16) * side + cells[pairs[:, 1]], errors, side**2)
    evidence = []
    for first, second in search.scales:
        merged = sums.reshape(3, len(pairs), side, side)
        merged = merged if first.size == side else first.merge[::width].T @ merged
        merged = merged if second.size == side else merged @ second.merge[::width]
        evidence.append(_evidence(merged.reshape(3, len(pairs), first.size * second.size)))
    return _strongest(np.array(evidence), search.scales, among[pairs], MOST_PAIRS)


def _triple(bins: Array, errors: Floats, ranked: Ints) -> list[Grid]:
    """Triples are too many to tabulate, so only the one whose parity follows the errors best is tried."""
    among = ranked[:TRIPLED_COLUMNS]
    signs = ((bins[among] >= BINS // 2) * np.int8(2) - 1).astype(np.float32)
    weighted = signs * (errors / (np.linalg.norm(errors) + 1e-9)).astype(np.float32)
    evidence = np.zeros((len(among),) * 3)
    for middle in range(1, len(among) - 1):
        evidence[:middle, middle, middle + 1 :] = (signs[:middle] * signs[middle]) @ weighted[middle + 1 :].T
    best = np.unravel_index(np.abs(evidence).argmax(), evidence.shape)
    return [Grid(among[list(best)], _TRIPLE_SCALES)] if abs(evidence[best]) > LEAST_EVIDENCE + 1 else []


def _likely_pairs(cells: Array, errors: Floats, side: int) -> Ints:
    pairs = np.column_stack(np.triu_indices(len(cells), 1))
    if len(pairs) <= TABULATED_PAIRS:
        return pairs
    trends = _trends(cells, errors, side)
    promise = np.maximum(trends, trends.T)
    promise[:ALWAYS_PAIRED, :ALWAYS_PAIRED] = np.inf
    pairs = pairs[promise[*pairs.T] > LEAST_TREND]
    return pairs[np.argsort(-promise[*pairs.T])[:TABULATED_PAIRS]]


def _trends(cells: Array, errors: Floats, side: int) -> Array:
    """For all pairs at once, the evidence that within the first's cells the errors follow the second."""
    (columns, rows), by_row = cells.shape, np.ascontiguousarray(cells.T)
    places = (by_row + side * np.arange(columns, dtype=np.int32)).ravel()
    starts = columns * np.arange(rows + 1, dtype=np.int32)
    in_cell = csc_array((np.ones(cells.size, np.float32), places, starts), (columns * side, rows))
    weighted = (by_row - cells.mean(axis=1, dtype=np.float32)) * errors.astype(np.float32)[:, None]
    slopes = (in_cell @ weighted).reshape(columns, side, columns)
    shares = (in_cell @ (errors**2 / (errors @ errors + 1e-9)).astype(np.float32)).reshape(columns, side)
    scatter = np.einsum("ij,ij->j", weighted, weighted) + 1e-9

    def evidence(slopes: Array, shares: Array) -> Array:
        chi_square = ((1 / (shares + 1e-9))[:, None] @ slopes**2)[:, 0] / scatter
        filled = np.count_nonzero(shares, axis=1)[:, None]
        return (chi_square - filled) / np.sqrt(2 * filled + 1)

    merge = _COARSE.merge[:: BINS // side]
    return np.maximum(evidence(slopes, shares), evidence(merge.T @ slopes, shares @ merge))


def _tabulate(cells: Array, errors: Floats, size: int) -> Array:
    """By line of `cells` and by cell: the sums of the errors and their squares, and the usual squares."""
    weights = list(np.array([errors, errors**2, np.full(len(errors), errors.var())], np.float32))
    sums = np.zeros((3, len(cells), size), np.float32)
    for number, line in enumerate(cells):
        add_by_cell(sums[:, number], line.astype(np.intp), weights)
    return sums


def _evidence(sums: Array) -> Array:
    """For each grid, a z-score of how much the errors of rows in the same cell agree."""
    slope, scatter, usual = sums
    # Weighing a cell by its own scatter would favour those that hold only the larger side's rows.
    weight = 1 / (usual + 0.5)
    agreement, spread = np.einsum("ij,ij->i", slope * slope - scatter, weight), scatter * weight
    return agreement / np.sqrt(2 * np.einsum("ij,ij->i", spread, spread) + 1e-9)


def _strongest(evidence: Array, scales: Sequence[tuple[Scale, ...]], columns: Ints, most: int) -> Found:
    """`evidence` has a line for each of `scales`, and a column for each line of `columns`."""
    passed = np.argwhere(evidence > LEAST_EVIDENCE)
    strongest = passed[np.argsort(-evidence[*passed.T])[:most]]
    return [(evidence[scale, which], Grid(columns[which], scales[scale])) for scale, which in strongest]
