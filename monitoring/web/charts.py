"""What a chart shows. Each is written into its page as JSON, and `assets/charts.js` draws it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Literal

Values = list[float | None]
Mark = tuple[float, str]
"""A labelled rule at one x. Times are seconds since the epoch."""
Shade = tuple[float, float]


def plotted(values: Iterable[float | None]) -> Values:
    """Rounded to what a screen can show, with a gap wherever there is no finite value."""
    return [float(f"{value:.5g}") if value is not None and isfinite(value) else None for value in values]


@dataclass(frozen=True)
class Series:
    label: str
    values: Values
    tone: Literal["blue", "amber-mark", "red", "expected"] = "blue"
    style: Literal["line", "dashed", "dots", "bars", "backdrop"] = "line"


@dataclass(frozen=True)
class Chart:
    title: str
    x: Sequence[float]
    series: Sequence[Series]
    note: str = ""
    percent: bool = False
    from_zero: bool = False
    band: tuple[Values, Values] | None = None
    marks: Sequence[Mark] = ()
    shades: Sequence[Shade] = ()
    zone: str | None = None
    """Given, x is time."""
    step: float | None = None
    """Given, each x starts a stretch of this width."""
    x_label: str | None = None
    log_x: bool = False
    bins: Sequence[str] | None = None
    """Given, x counts these bins."""

    @property
    def has_values(self) -> bool:
        return any(value is not None for series in self.series for value in series.values)


@dataclass(frozen=True)
class HeatMap:
    x: Sequence[float]
    step: float
    zone: str
    names: Sequence[str]
    rows: Sequence[str]
    """For each name, one key of `levels` at each x."""
    levels: dict[str, str]
    marks: Sequence[Mark]
    shades: Sequence[Shade] = ()
