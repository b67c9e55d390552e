"""Many small readings of one column. Signed ones see a small shift far sooner than a distance does."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import sqrt
from typing import Self

import numpy as np
import pyarrow as pa

from monitoring.domain.columns import ColumnResult, Status
from monitoring.domain.readings import Reading
from monitoring.policy.alarms import catalogue
from monitoring.stats.categorical import CategoricalPass, CategoricalProfile
from monitoring.stats.numeric import NumericPass, NumericProfile
from monitoring.stats.profile import ColumnPass, Profile, build_profile, measure_column
from monitoring.stats.rank_scores import RankScale
from monitoring.stats.sorted_sample import run_edges
from monitoring.stats.threads import map_columns

WATCHED_LEVELS = 10
_SCORED_ROWS = 20_000
"""So many evenly spaced quantiles give a longer window's mean score to within 0.0003."""
_WASSERSTEIN_PER_KS = 4
"""A normal shift gives 2.5. Far more means a few wild values, which the tails count one by one."""


@dataclass(frozen=True, eq=False)
class Gauges:
    """The profile of some columns, with what it takes to read a window against it."""

    profile: Profile
    scales: dict[str, RankScale]

    @classmethod
    def of(cls, columns: pa.Table, sensitive: tuple[str, ...] = ()) -> Self:
        profile = build_profile(columns, sensitive)
        numeric = {name: c for name, c in profile.columns.items() if isinstance(c, NumericProfile)}
        return cls(profile, {name: RankScale.of(column.sample) for name, column in numeric.items()})

    def measure(
        self, window: pa.Table, in_profile: float, malformed: Mapping[str, int] = {}
    ) -> tuple[dict[str, ColumnResult], list[Reading]]:
        """For a window of the reference, `in_profile` is the share of its rows that were profiled."""
        present, profiles = dict(zip(window.column_names, window.columns, strict=True)), self.profile.columns

        def measure(name: str) -> tuple[ColumnResult, list[Reading]]:
            # A pass holds thrice its column's memory, so each is let go before the next is made.
            measured = measure_column(profiles[name], present.get(name), malformed.get(name, 0))
            return measured.result, list(self._readings(name, measured, in_profile))

        found = map_columns(measure, profiles, window.num_rows)
        results = {name: result for name, (result, _) in zip(profiles, found, strict=True)}
        return results, [reading for _, readings in found for reading in readings]

    def _readings(self, name: str, measured: ColumnPass, in_profile: float) -> Iterator[Reading]:
        column, result = self.profile.columns[name], measured.result
        if result.status in (Status.OK, Status.EMPTY, Status.EMPTY_REFERENCE):
            missing = (result.missing_rate or 0) + result.infinite_rate
            yield Reading(catalogue.MISSING_RATE, name, missing, result.rows)
        if result.status is not Status.OK:
            return
        yield from _distances(name, result, column.summary.count, column.summary.bins)
        if isinstance(measured, NumericPass):
            yield from _numeric(name, self.scales[name], measured)
        elif isinstance(column, CategoricalProfile) and isinstance(measured, CategoricalPass):
            yield from _categorical(name, column, measured, in_profile)


def _distances(name: str, result: ColumnResult, reference: int, bins: tuple[int, ...]) -> Iterator[Reading]:
    """Each `null` is the distance's usual size by chance alone; for Wasserstein, in a normal column."""
    noise = 1 / result.count + 1 / reference
    if result.psi is not None:
        freedom = len(bins) - bins.count(0) - 1
        yield Reading(catalogue.PSI, name, result.psi, 1 / noise, null=freedom * noise)
    if result.ks is not None:
        yield Reading(catalogue.KS, name, result.ks, 4 / noise, null=0.87 * sqrt(noise))
        if result.wasserstein_normed is not None:
            capped = min(result.wasserstein_normed, _WASSERSTEIN_PER_KS * result.ks)
            yield Reading(catalogue.WASSERSTEIN, name, capped, 0.25 / noise, null=1.3 * sqrt(noise))


def _numeric(name: str, scale: RankScale, measured: NumericPass) -> Iterator[Reading]:
    rows = len(measured.values)
    size = 1 / (1 / rows + 1 / scale.rows)
    step = rows // _SCORED_ROWS + 1
    scores = scale.scores(measured.left[step // 2 :: step], measured.right[step // 2 :: step])
    location = float(scores.sum()) / len(scores)
    yield Reading(catalogue.LOCATION, name, location, size)
    low, high = scale.in_tails(measured.left, measured.right, location)
    yield Reading(catalogue.LOW_TAIL, name, low / rows, size)
    yield Reading(catalogue.HIGH_TAIL, name, high / rows, size)
    # Where most rows tie, or all may by chance, a variance is too far from normal to judge.
    if rows > 2 and scale.commonest_share < 0.5 and scale.commonest_share**rows < 1e-8:
        # The cube root of a variance is near normal (Wilson and Hilferty, 1931). This is about its log sd.
        variance = float(np.square(scores - location).sum()) / (len(scores) - 1)
        spread = 1.5 * (variance ** (1 / 3) - 1) + 1 / (3 * (rows - 1))
        yield Reading(catalogue.SPREAD, name, spread, 2 * size * (rows - 1) / rows)
    if rows > 2:
        edges = run_edges(measured.values)
        yield _repeats(name, 1 if len(edges) > rows else int((edges[1:] - edges[:-1]).max()), rows)


def sd_of_spread(spread: float) -> float:
    """The standard deviation of the scores that a reading of their spread stands for."""
    return max(1 + spread / 1.5, 0) ** 1.5


def _categorical(
    name: str, profile: CategoricalProfile, measured: CategoricalPass, in_profile: float
) -> Iterator[Reading]:
    rows, counts = measured.result.count, measured.counts
    size = 1 / (1 / rows + 1 / profile.summary.count)
    yield Reading(catalogue.NEW_RATE, name, _new_rate(profile, measured, in_profile), size)
    for place in range(min(profile.binned, WATCHED_LEVELS)):
        level = profile.summary.categories[place] if profile.summary.categories else f"#{place + 1}"
        yield Reading(catalogue.CATEGORY_SHARE, name, int(counts[place]) / rows, size, level)
    if rows > 2:
        yield _repeats(name, max(int(counts.max()), *measured.unseen.values(), 0), rows)


def _new_rate(profile: CategoricalProfile, measured: CategoricalPass, in_profile: float) -> float:
    """For a window of the reference, the share that would have been new had the profile not seen it."""
    rows, counts = measured.result.count, measured.counts
    new = sum(measured.unseen.values())
    if not in_profile:
        return new / rows
    if np.array_equal(counts, profile.counts):
        # Without this window there is no profile left, so one row is held out at a time.
        return profile.expected_new_rate
    only_here = profile.counts <= np.ceil(in_profile * counts)
    return (new + int(counts[only_here].sum())) / rows


def _repeats(name: str, commonest: int, rows: int) -> Reading:
    """The share of the other rows that repeat the commonest value: 0 if all differ, however few they are."""
    return Reading(catalogue.REPEAT_RATE, name, (commonest - 1) / (rows - 1), rows - 1)
