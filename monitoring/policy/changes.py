"""Words for how a column changed: from what to what, and what kind of change it is likely to be."""

from collections import Counter
from math import isfinite, log
from typing import NamedTuple

from monitoring.domain.columns import ColumnResult, ColumnSummary, Kind, Quantiles, ReferenceColumn, Status
from monitoring.domain.findings import Signal
from monitoring.domain.wording import number, percent

RESCALED, OTHER_UNIT = 1.5, 5.0
"""Real life may make a column a few times larger. Beyond that, suspect the pipeline."""


class Change(NamedTuple):
    what: str
    hint: str | None = None
    data_fault: bool = False

    def sentence(self, when: str = "") -> str:
        """What happened, when, and the hint as a question.

        Examples
        --------
        >>> Change("amount is stuck at 0", "a default value").sentence("since 09:00")
        'amount is stuck at 0 since 09:00: a default value?'
        """
        what = f"{self.what} {when}".rstrip()
        return f"{what}: {self.hint}?" if self.hint else f"{what}."


def describe_change(
    name: str, before: ReferenceColumn, after: ColumnResult, signal: Signal = Signal.DISTRIBUTION
) -> Change:
    """Say how a column changed, given that it did. A sensitive column's summaries hold no values."""
    if signal is Signal.SCHEMA or after.status in (Status.ABSENT, Status.TYPE_CHANGED):
        return _schema(name, before, after)
    if signal is Signal.MISSING or after.status is Status.EMPTY:
        return _missing(name, before, after)
    if after.status is not Status.OK:
        return Change(f"{name} is not distributed as usual")
    if signal is Signal.STUCK:
        return _stuck(name, after)
    if signal is Signal.NEW_CATEGORY:
        return _new_categories(name, before, after)
    if after.kind is Kind.CATEGORICAL:
        return _mix(name, before, after)
    if not (before.quantiles and after.quantiles):
        return _moved_in_secret(name, before, after)
    old, new = before.quantiles, after.quantiles
    return _rescaled(name, old, new) or (_tail if signal is Signal.TAIL else _moved)(name, old, new)


def describe_median(name: str, before: float, after: float) -> Change:
    return Change(f"{name} {'rose' if after > before else 'fell'} (median {_from_to(before, after)})")


def describe_pair(first: str, second: str, before: float, after: float) -> Change:
    what = f"{first} and {second} no longer go together as they did (correlation {before:.2f} → {after:.2f})"
    return Change(what, "a bad join, or a changed relation")


def _from_to(before: float, after: float) -> str:
    return f"{number(before, after)} → {number(after, before)}"


def _schema(name: str, before: ReferenceColumn, after: ColumnResult) -> Change:
    if after.status is Status.ABSENT:
        return Change(f"{name} is gone from the data", "a dropped or renamed column", True)
    held, holds = ("numbers", "text") if before.kind is Kind.NUMERIC else ("text", "numbers")
    if after.status is Status.TYPE_CHANGED:
        return Change(f"{name} held {held} and now holds {holds}", "a change of type upstream", True)
    return Change(f"{name} has {after.malformed:,} values that are not {held}", "a change of format", True)


def _missing(name: str, before: ReferenceColumn, after: ColumnResult) -> Change:
    usual, now = before.missing_rate or 0, after.missing_rate or 0
    if after.infinite_rate - before.infinite_rate > abs(now - usual):
        share = f"{percent(after.infinite_rate)} of rows (usually {percent(before.infinite_rate)})"
        return Change(f"{name} is infinite in {share}", "a division by zero", True)
    hint = "a broken join or a field no longer sent" if now > usual else "a default filling the gaps"
    return Change(f"{name} is missing in {percent(now)} of rows (usually {percent(usual)})", hint, True)


def _stuck(name: str, after: ColumnResult) -> Change:
    value = "one value"
    if after.top_categories:
        value = repr(next(iter(after.top_categories)))
    elif after.quantiles:
        ((commonest, times),) = Counter(after.quantiles[1:-1]).most_common(1)
        value = number(commonest) if times > 1 else value
    how = "stuck" if after.constant else "often stuck"
    return Change(f"{name} is {how} at {value}", "a default value or a frozen feed", True)


def _new_categories(name: str, before: ReferenceColumn, after: ColumnResult) -> Change:
    rate, shares = after.new_category_rate or 0, after.new_categories or {}
    if not shares:
        return Change(f"{name} has new categories in {percent(rate)} of rows")
    first, *others = (level for level, share in shares.items() if share >= max(shares.values()) / 20)
    if others:
        named = ", ".join(map(repr, [first, *others[:2]])) + (" and more" if others[2:] else "")
        what = f"{name} has new categories ({named}) in {percent(rate)} of rows"
    else:
        what = f"{name} has a new category ({first!r}) in {percent(shares[first])} of rows"
    known = {level.strip().casefold(): level for level in before.categories or ()}
    if twin := known.get(first.strip().casefold()):
        return Change(what, f"a new spelling of {twin!r}", True)
    if rate - _bin_shares(before)[-1] > 0.8:
        return Change(what, "a new coding upstream", True)
    return Change(what, "a value that the model never saw")


def _bin_shares(column: ColumnSummary) -> list[float]:
    return [rows / column.count for rows in column.bins]


def _mix(name: str, before: ReferenceColumn, after: ColumnResult) -> Change:
    shares = list(zip(_bin_shares(before), _bin_shares(after), strict=True))
    if before.categories is None:
        moved = sum(abs(now - usual) for usual, now in shares) / 2
        return Change(f"{name} has another mix of categories ({percent(moved)} of rows moved)")
    labels = [*map(repr, before.categories), "a rare category"]
    moves = [
        (abs(now - usual), f"{label} in {percent(now)} of rows (usually {percent(usual)})")
        for label, (usual, now) in zip(labels, shares, strict=True)
    ]
    moves[:0] = [
        (now, f"{level!r} in {percent(now)} of rows (usually rare)")
        for level, now in (after.top_categories or {}).items()
        if level not in before.categories
    ]
    return Change(f"{name} is {max(moves, key=lambda move: move[0])[1]}")


def _moved_in_secret(name: str, before: ReferenceColumn, after: ColumnResult) -> Change:
    usual, now = (sum(i * share for i, share in enumerate(_bin_shares(side))) for side in (before, after))
    how = "changed shape" if abs(now - usual) < 0.3 else "rose" if now > usual else "fell"
    return Change(f"{name} {how} (KS {after.ks:.2f})")


def _rescaled(name: str, old: Quantiles, new: Quantiles) -> Change | None:
    """A change of unit multiplies the size and the spread alike. A shift leaves the spread alone."""
    low, high = ("p25", "p75") if old.p25 < old.p75 else ("p01", "p99")
    (a, b), (c, d) = ((getattr(side, low), getattr(side, high)) for side in (old, new))
    if a == b or c == d or not isfinite(abs(a) + abs(b) + abs(c) + abs(d)):
        return None
    size, spread = log(abs(c) + abs(d)) - log(abs(a) + abs(b)), log(d - c) - log(b - a)
    if abs(size) < log(RESCALED) or not _alike(spread, size):
        return None
    gross = abs(size) >= log(OTHER_UNIT)
    # The median says nothing of a column that is centred on 0, or that changed in only some of its rows.
    centred = a < 0 < b or not (old.median and new.median)
    by_range = centred or not _alike(log(abs(new.median)) - log(abs(old.median)), size)
    if by_range and not gross:
        return None
    # The factor must agree with the evidence that is shown beside it.
    sizes = (abs(a) + abs(b), abs(c) + abs(d)) if by_range else (abs(old.median), abs(new.median))
    small, large = sorted(sizes)
    factor = number(float(f"{large / small:.2g}"))
    scale = f"{factor}× its usual size" if size > 0 else f"1/{factor} of its usual size"
    evidence = f"range {_ranges(a, b, c, d)}" if by_range else f"median {_from_to(old.median, new.median)}"
    hint = "a unit change" if gross else "a unit change, or a real one"
    return Change(f"{name} is about {scale} ({evidence})", hint, gross)


def _alike(change: float, size: float) -> bool:
    return abs(change - size) <= 0.4 * abs(size)


def _ranges(a: float, b: float, c: float, d: float) -> str:
    return f"{number(a, b)} to {number(b, a)} → {number(c, d)} to {number(d, c)}"


def _moved(name: str, old: Quantiles, new: Quantiles) -> Change:
    shift, widening = new.median - old.median, (new.p75 - new.p25) - (old.p75 - old.p25)
    slight = (old.p75 - old.p25) / 10
    if abs(widening) > 2 * max(abs(shift), slight):
        how = "spreads wider" if widening > 0 else "spreads less"
        return Change(f"{name} {how} (middle half {_ranges(old.p25, old.p75, new.p25, new.p75)})")
    if abs(shift) > slight:
        return describe_median(name, old.median, new.median)
    return Change(f"{name} changed shape (range {_ranges(old.p01, old.p99, new.p01, new.p99)})")


def _tail(name: str, old: Quantiles, new: Quantiles) -> Change:
    if new.p99 - old.p99 >= old.p01 - new.p01:
        what = f"high values (99th percentile {_from_to(old.p99, new.p99)})"
    else:
        what = f"low values (1st percentile {_from_to(old.p01, new.p01)})"
    return Change(f"{name} has more very {what}", "a few bad rows or a placeholder value")
