"""A categorical column: its profile in the reference, and one pass over it in a window."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Any, Self

import numpy as np
import pyarrow as pa

from monitoring.domain.arrays import Ints
from monitoring.domain.columns import ColumnResult, Kind, ReferenceColumn, Status
from monitoring.domain.flags import WORDS, Spelling, spelling_of
from monitoring.stats.bins import bin_distances

KNOWN_LEVELS = 10_000
"""The profile remembers this many levels, the commonest first. Any other reads as new."""
SHOWN_LEVELS = 5
SHOWN_LENGTH = 80
# Up to FEW_LEVELS, each has a bin. Among more, a level needs rows enough for its share to be more than luck.
FEW_LEVELS, MOST_BINS, FEWEST_ROWS, LEAST_SHARE = 20, 50, 10, 0.005


@dataclass(frozen=True, eq=False)
class CategoricalPass:
    """A window's result and what was found on the way."""

    result: ColumnResult
    counts: Ints
    """The window's rows in each of the profile's `levels`."""
    unseen: dict[str, int]
    """Its rows in every other level. Hashed, like `levels`, if the column is sensitive."""


@dataclass(frozen=True, eq=False)
class CategoricalProfile:
    summary: ReferenceColumn
    rows: int
    levels: tuple[str, ...]
    """The commonest first, so the first `binned` have a bin each. Hashed if the column is sensitive."""
    counts: Ints
    sensitive: bool

    @classmethod
    def of(cls, values: pa.ChunkedArray, *, sensitive: bool = False) -> Self:
        tally = _tally(values, sensitive)
        known = _commonest(tally, KNOWN_LEVELS)
        levels, counts = tuple(known), np.array(list(known.values()), np.int64)
        facts = _facts(values, tally, sensitive)
        common = counts >= max(FEWEST_ROWS, LEAST_SHARE * facts["count"])
        binned = len(levels) if len(levels) <= FEW_LEVELS else min(int(common.sum()), MOST_BINS)
        summary = ReferenceColumn(
            **facts,
            bins=_bin_counts(counts[:binned], facts["count"]),
            categories=None if sensitive else tuple(map(_shorten, levels[:binned])),
        )
        return cls(summary, len(values), levels, counts, sensitive)

    @property
    def binned(self) -> int:
        return len(self.summary.bins) - 1

    @cached_property
    def expected_new_rate(self) -> float:
        """The share of new levels if nothing changes: that of levels seen once (Good-Turing) or cut."""
        return 1 - int(self.counts[self.counts > 1].sum()) / max(self.summary.count, 1)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {level: position for position, level in enumerate(self.levels)}

    @property
    def spelling(self) -> Spelling | None:
        """If the column is a flag."""
        return spelling_among(self.levels, self.sensitive)

    def measure(self, values: pa.ChunkedArray, malformed: int = 0) -> CategoricalPass:
        tally, positions = _tally(values, self.sensitive), self.positions
        counts, unseen = np.zeros(len(self.levels), np.int64), {}
        for level, rows in tally.items():
            if level in positions:
                counts[positions[level]] = rows
            else:
                unseen[level] = rows
        facts = _facts(values, tally, self.sensitive)
        count = facts["count"]
        bins = _bin_counts(counts[: self.binned], count)
        status = Status.of(len(values), count, malformed, self.summary.count)
        if status is Status.OK:
            facts |= bin_distances(self.summary.bins, bins)._asdict()
            facts["new_category_rate"] = sum(unseen.values()) / count
            facts["new_categories"] = None if self.sensitive else _shown(unseen, count)
        result = ColumnResult(status=status, bins=bins, malformed=malformed, **facts)
        return CategoricalPass(result, counts, unseen)


def hashed(level: str) -> str:
    """How a level of a sensitive column is stored."""
    return blake2b(level.encode(), digest_size=8).hexdigest()


def spelling_among(levels: Sequence[str], sensitive: bool) -> Spelling | None:
    """`spelling_of`, for levels as they are stored."""
    words = {hashed(word): word for pair in WORDS for word in pair} if sensitive else {}
    return spelling_of([words.get(level, level) for level in levels[:3]])


def _tally(values: pa.ChunkedArray, sensitive: bool) -> dict[str, int]:
    levels, counts = values.value_counts().flatten()
    tally = dict(zip(levels.to_pylist(), counts.to_numpy().tolist(), strict=True))
    tally.pop(None, None)
    if sensitive:
        return {hashed(level): rows for level, rows in tally.items()}
    return tally


def _facts(values: pa.ChunkedArray, tally: dict[str, int], sensitive: bool) -> dict[str, Any]:
    count = len(values) - values.null_count
    return {
        "kind": Kind.CATEGORICAL,
        "rows": len(values),
        "count": count,
        "missing_rate": values.null_count / len(values) if len(values) else None,
        "constant": len(tally) == 1,
        "top_categories": None if sensitive else _shown(tally, count),
    }


def _commonest(tally: dict[str, int], most: int) -> dict[str, int]:
    """Equal counts go by name, so that the order of the rows does not matter."""
    least = sorted(tally.values())[-most] if len(tally) > most else 0
    contenders = sorted(level for level, rows in tally.items() if rows >= least)
    return {level: tally[level] for level in sorted(contenders, key=tally.__getitem__, reverse=True)[:most]}


def _shown(tally: dict[str, int], count: int) -> dict[str, float]:
    return {_shorten(level): rows / count for level, rows in _commonest(tally, SHOWN_LEVELS).items()}


def _shorten(level: str) -> str:
    return level if len(level) <= SHOWN_LENGTH else level[: SHOWN_LENGTH - 1] + "…"


def _bin_counts(own: Ints, count: int) -> tuple[int, ...]:
    counts = own.tolist()
    return (*counts, count - sum(counts))
