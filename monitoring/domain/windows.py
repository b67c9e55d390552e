"""Half-open spans of time in UTC, and the grid of windows that a monitor judges."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

from monitoring.domain.errors import InputError

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def in_utc(moment: datetime, zone: tzinfo) -> datetime:
    """Convert to UTC, reading a time without a zone as the wall clock in `zone`."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


@dataclass(frozen=True, order=True)
class Span:
    """The moments from `start` up to, but not including, `end`."""

    start: datetime
    end: datetime

    def __post_init__(self) -> None:
        if self.end <= self.start:
            raise InputError(f"a period must end after it starts, but is {self}")

    def __str__(self) -> str:
        return f"{self.start.isoformat()} to {self.end.isoformat()}"

    @property
    def length(self) -> timedelta:
        return self.end - self.start

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


@dataclass(frozen=True)
class Grid:
    """Windows of one length, laid end to end from midnight UTC, so that clock changes leave no gap.

    Examples
    --------
    >>> print(Grid(timedelta(hours=1)).window_at(datetime(2026, 2, 2, 10, 20, tzinfo=UTC)))
    2026-02-02T10:00:00+00:00 to 2026-02-02T11:00:00+00:00
    """

    length: timedelta

    def window_at(self, moment: datetime) -> Span:
        """The window that holds `moment`."""
        start = EPOCH + (moment - EPOCH) // self.length * self.length
        return Span(start, start + self.length)

    def nearest_edge(self, moment: datetime) -> datetime:
        """The closest window start. A local midnight thus names the UTC day of the same date."""
        return self.window_at(moment + self.length / 2).start

    def windows(self, span: Span) -> list[Span]:
        """The windows between the edges nearest to the ends of `span`, oldest first."""
        first, end = self.nearest_edge(span.start), self.nearest_edge(span.end)
        return [self.window_at(first + i * self.length) for i in range((end - first) // self.length)]
