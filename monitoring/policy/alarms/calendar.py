"""Where a window falls in the week, on the monitor's wall clock."""

from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Self

import numpy as np

from monitoring.domain.arrays import Ints
from monitoring.domain.settings.monitor import DAY, Monitor
from monitoring.domain.windows import Span

_SATURDAY = 5
_FINEST_SLOT = timedelta(minutes=15)


@dataclass(frozen=True)
class Calendar:
    """A day has a slot for each window, and a week has a cell for each slot of each day."""

    window: timedelta
    zone: tzinfo

    @classmethod
    def of(cls, monitor: Monitor) -> Self:
        return cls(monitor.window, monitor.timezone)

    @property
    def slots(self) -> int:
        return DAY // max(self.window, _FINEST_SLOT)

    def middle(self, window: Span) -> datetime:
        return (window.start + window.length / 2).astimezone(self.zone)

    def slot(self, window: Span) -> int:
        middle = self.middle(window)
        return (middle.hour * 60 + middle.minute) * self.slots // (24 * 60)

    def cell(self, window: Span) -> int:
        return self.middle(window).weekday() * self.slots + self.slot(window)

    def is_weekend(self, window: Span) -> bool:
        return self.middle(window).weekday() >= _SATURDAY

    def days(self, windows: list[Span]) -> Ints:
        """Number the calendar days of ascending windows from 0."""
        return np.unique([self.middle(window).toordinal() for window in windows], return_inverse=True)[1]

    def layers(self) -> list[Ints]:
        """Groupings of the cells, from the pattern that needs least data to the one that needs most."""
        weekday, slot = np.divmod(np.arange(7 * self.slots), self.slots)
        weekend = (weekday >= _SATURDAY).astype(np.int64)
        if self.slots == 1:
            return [weekend, weekday]
        within_day = [slot * 24 // self.slots, slot] if self.slots > 24 else [slot]
        return [*within_day, weekend, weekday, weekend * self.slots + slot, weekday * self.slots + slot]
