"""What measuring hands to the alarms, and what the alarms hand back."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum, auto
from typing import NamedTuple

from monitoring.domain.arrays import Floats
from monitoring.domain.findings import Signal


class Law(StrEnum):
    """How a reading varies by chance, given its `size`."""

    MEAN = auto()
    """About normal, with a variance near 1 / size for independent rows."""
    SHARE = auto()
    """Binomial: the share of `size` rows that something happened to."""
    RATE = auto()
    """Poisson: events per unit of exposure, with `size` the exposure."""
    DISTANCE = auto()
    """Never zero by chance: its square is the true distance's plus that of `null`."""
    DIVERGENCE = auto()
    """A squared distance: the true one plus `null`."""


class Watch(StrEnum):
    """The direction in which a change does harm."""

    UP = auto()
    DOWN = auto()
    BOTH = auto()


@dataclass(frozen=True)
class Statistic:
    """A quantity that is read in every window and has a CUSUM of its own."""

    name: str
    signal: Signal
    law: Law
    watch: Watch
    practical: float
    """The smallest change worth a person's time, in the unit of the value. For a rate it is relative."""
    gross: float = 6
    """A change of this many times `practical` may alarm in one window. A smaller one must last."""


class Key(NamedTuple):
    """Names one watched series."""

    signal: Signal
    statistic: str
    column: str | None
    detail: str | None


class Reading(NamedTuple):
    """One statistic in one window. What could not be measured has no reading."""

    statistic: Statistic
    column: str | None
    value: float
    size: float
    detail: str | None = None
    """Tells apart readings of one statistic and column: a category, a segment, the other column of a pair."""
    null: float | None = None
    """The value if nothing has changed, where that is known without past windows."""

    @property
    def key(self) -> Key:
        return Key(self.statistic.signal, self.statistic.name, self.column, self.detail)


@dataclass(frozen=True)
class Traces:
    """One window's point on every control chart, aligned with `keys`. NaN where nothing was read."""

    keys: tuple[Key, ...]
    value: Floats
    expected: Floats
    low: Floats
    high: Floats
    cusum: Floats
    """The higher of the two sums, as a share of the limit."""


@dataclass(frozen=True)
class Alarm:
    """A statistic whose CUSUM is over its limit."""

    signal: Signal
    statistic: str
    column: str | None
    detail: str | None
    since: datetime
    value: float
    """The mean reading since the change, weighted by size."""
    expected: float
    """The mean that the baseline expected over the same windows."""
    strength: float
    """How far the readings since the change lie from normal, in standard deviations a window."""
    gross: bool
    """Far enough out to alarm on one window alone."""
    fading: bool = False
    """The newest window looked normal again, or had no reading."""
