"""A period cut into steps: one window each, or several where a chart could not show them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from math import ceil
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from monitoring.domain.arrays import Floats, Ints
from monitoring.domain.windows import Grid, Span
from monitoring.web.charts import Chart, Mark, Series, Shade

_ROUND_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 180, 240, 360, 720, 1440)
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Period:
    span: Span
    window: timedelta
    zone: ZoneInfo
    marks: Sequence[Mark] = ()
    shades: Sequence[Shade] = ()
    most_steps: int = 200

    @cached_property
    def step(self) -> timedelta:
        least = self.span.length / self.most_steps
        steps = (self.window, *(timedelta(minutes=minutes) for minutes in _ROUND_MINUTES))
        fitting = (step for step in steps if step >= least and not step % self.window)
        return next(fitting, ceil(least / _DAY) * _DAY)

    @cached_property
    def x(self) -> list[int]:
        """The start of each step, in seconds since the epoch."""
        first = Grid(self.step).window_at(self.span.start).start.timestamp()
        return list(range(int(first), int(self.span.end.timestamp()), int(self.step.total_seconds())))

    def steps_of(self, starts: Floats) -> Ints:
        return ((starts - self.x[0]) // self.step.total_seconds()).astype(np.int64)

    def mean(self, starts: Floats, values: Floats, weights: Floats) -> Floats:
        """For each step, of the windows that have a value. NaN where none has."""
        known = np.isfinite(values * weights)
        steps, size = self.steps_of(starts[known]), len(self.x)
        total = np.bincount(steps, weights[known], size)
        return np.bincount(steps, (values * weights)[known], size) / np.where(total > 0, total, np.nan)

    def peak(self, starts: Floats, values: Floats) -> Floats:
        """For each step, the highest value, or the highest in each column. NaN where there is none."""
        peaks = np.full((len(self.x), *values.shape[1:]), np.nan)
        if len(starts):
            steps, firsts = np.unique(self.steps_of(starts), return_index=True)
            peaks[steps] = np.fmax.reduceat(values, firsts)
        return peaks

    def chart(self, title: str, *series: Series, marks: Sequence[Mark] = (), **options: Any) -> Chart:
        marks = sorted([*self.marks, *marks])
        step, zone = self.step.total_seconds(), self.zone.key
        return Chart(title, self.x, series, marks=marks, shades=self.shades, zone=zone, step=step, **options)
