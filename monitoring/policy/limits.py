"""Findings on columns from one comparison alone: a change must be both large and beyond chance."""

from collections.abc import Iterator
from math import log, sqrt

import numpy as np
from scipy.special import bdtrc, chdtri

from monitoring.domain.arrays import Floats
from monitoring.domain.columns import ColumnResult, Status
from monitoring.domain.findings import Finding, Severity, Signal
from monitoring.policy.changes import describe_change
from monitoring.stats.categorical import CategoricalPass, CategoricalProfile
from monitoring.stats.numeric import NumericPass, NumericProfile
from monitoring.stats.profile import ColumnPass, ColumnProfile

FALSE_ALARMS = 0.01
"""The chance of any finding when nothing has changed, however many columns there are."""
TESTS_PER_COLUMN = 4

# The smallest changes worth a person's time.
KS, PSI = 0.10, 0.10
MISSING_SHARE, CATEGORY_SHARE, STRANGE_SHARE = 0.05, 0.10, 0.01
FEWEST_ROWS = 3
"""One wild value pages nobody, and nor do two."""

Breach = tuple[Signal, str]


def column_finding(name: str, profile: ColumnProfile, measured: ColumnPass, among: int) -> Finding | None:
    """All the breaches of one column as one finding. `among` columns share the chance of a false alarm."""
    breaches = list(_breaches(profile, measured, FALSE_ALARMS / (TESTS_PER_COLUMN * among)))
    if not breaches:
        return None
    signal = min((signal for signal, _ in breaches), key=lambda signal: signal.rank)
    change = describe_change(name, profile.summary, measured.result, signal)
    return Finding(
        signal=signal,
        column=name,
        message=change.sentence(),
        severity=Severity.CRITICAL if change.data_fault else Severity.WARNING,
        data_fault=change.data_fault,
        statistics=tuple(statistic for _, statistic in breaches),
    )


def _breaches(profile: ColumnProfile, measured: ColumnPass, chance: float) -> Iterator[Breach]:
    result = measured.result
    if result.status in (Status.ABSENT, Status.TYPE_CHANGED):
        yield Signal.SCHEMA, "status"
    elif result.status is Status.EMPTY and profile.summary.count:
        if _p_value(profile.summary.count / profile.rows, profile.rows, 0, result.rows) < FALSE_ALARMS:
            yield Signal.MISSING, "missing_rate"
    elif result.status is Status.OK:
        yield from _gaps(profile, result, chance)
        drift = Signal.STUCK if result.constant and not profile.summary.constant else Signal.DISTRIBUTION
        if _psi_is_over(profile, result, chance):
            yield drift, "psi"
        if isinstance(profile, NumericProfile) and isinstance(measured, NumericPass):
            yield from _numeric(profile, measured, drift, chance)
        elif isinstance(profile, CategoricalProfile) and isinstance(measured, CategoricalPass):
            yield from _categorical(profile, measured, drift, chance)


def _gaps(profile: ColumnProfile, result: ColumnResult, chance: float) -> Iterator[Breach]:
    before = profile.summary

    def moved(usual: float, now: float, least: float) -> bool:
        return _share_moved(usual, profile.rows, now, result.rows, least, chance)

    if result.malformed and moved(0, result.malformed / result.rows, STRANGE_SHARE):
        yield Signal.SCHEMA, "malformed"
    if moved(before.missing_rate or 0, result.missing_rate or 0, MISSING_SHARE):
        yield Signal.MISSING, "missing_rate"
    if moved(before.infinite_rate, max(before.infinite_rate, result.infinite_rate), STRANGE_SHARE):
        yield Signal.MISSING, "non_finite"


def _psi_is_over(profile: ColumnProfile, result: ColumnResult, chance: float) -> bool:
    # Thin bins fool PSI's law in one way and Pearson's test in another, so both must agree.
    if (psi := result.psi or 0) <= PSI or (result.chi_square_p or 0) > chance:
        return False
    bins = sum(map(any, zip(profile.summary.bins, result.bins, strict=True)))
    return psi > chdtri(bins - 1, chance) * (1 / profile.summary.count + 1 / result.count)


def _numeric(
    profile: NumericProfile, measured: NumericPass, drift: Signal, chance: float
) -> Iterator[Breach]:
    n, m = profile.summary.count, measured.result.count
    if (measured.result.ks or 0) > max(KS, sqrt(log(2 / chance) / 2 * (1 / n + 1 / m))):
        yield drift, "ks"
    # Wasserstein sees far values, but cannot tell one from many. So count them.
    reference = profile.sample.values
    low, middle, high = (float(reference[int(level * len(reference))]) for level in (0.01, 0.5, 0.99))

    def far_share(ordered: Floats) -> float:
        near = ordered.searchsorted(2 * high - middle, "right") - ordered.searchsorted(2 * low - middle)
        return int(len(ordered) - near) / len(ordered)

    usual, now = far_share(reference), far_share(measured.values)
    if now > 2 * usual and _share_moved(usual, n, now, m, STRANGE_SHARE, chance):
        yield Signal.TAIL, "far_values"


def _categorical(
    profile: CategoricalProfile, measured: CategoricalPass, drift: Signal, chance: float
) -> Iterator[Breach]:
    n, m = profile.summary.count, measured.result.count
    usual, now = profile.expected_new_rate, measured.result.new_category_rate or 0
    more_are_new = now > 2 * usual and _share_moved(usual, n, now, m, STRANGE_SHARE, chance)
    # Among many levels, one that takes over hides in the pooled bin and in the expected share of new ones.
    commonest_new, chance_each = max(measured.unseen.values(), default=0) / m, chance / len(profile.levels)
    if more_are_new or _share_moved(0, n, commonest_new, m, CATEGORY_SHARE, chance_each):
        yield Signal.NEW_CATEGORY, "new_category_rate"
    level = np.abs(measured.counts / m - profile.counts / n).argmax()
    if _share_moved(profile.counts[level] / n, n, measured.counts[level] / m, m, CATEGORY_SHARE, chance_each):
        yield drift, "category_share"


def _share_moved(usual: float, n: int, now: float, m: int, least: float, chance: float) -> bool:
    """Whether a share of n rows and one of m differ by at least `least`, and by more than chance."""
    change = abs(now - usual)
    return change >= least and round(change * m) >= FEWEST_ROWS and _p_value(usual, n, now, m) < chance


def _p_value(usual: float, n: int, now: float, m: int) -> float:
    """One-sided. With no change, hits fall on the sides in proportion to their rows, and so do misses."""
    if now < usual:
        usual, now = 1 - usual, 1 - now
    hits, usual_hits = round(now * m), round(usual * n)
    misses, usual_misses = m - hits, n - usual_hits
    return min(
        bdtrc(hits - 1, hits + usual_hits, m / (n + m)),
        bdtrc(usual_misses - 1, misses + usual_misses, n / (n + m)),
    )
