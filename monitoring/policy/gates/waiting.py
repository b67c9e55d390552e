"""How much more data a waiting gate needs, and how long that will take."""

from collections.abc import Callable
from datetime import timedelta

_GROWTHS = [1.15**step for step in range(1, 67)]  # Up to some ten thousand times the data.


def growth_needed(settles: Callable[[float], bool]) -> float | None:
    """About the smallest multiple of the data so far that `settles` the question. None if none does."""
    return next(filter(settles, _GROWTHS), None)


def roughly(duration: timedelta) -> str:
    """A duration for a sentence.

    Examples
    --------
    >>> roughly(timedelta(minutes=200)), roughly(timedelta(seconds=1))
    ('3 hours', '1 second')
    """
    seconds = duration.total_seconds()
    for unit, length in (("days", 86_400), ("hours", 3_600), ("minutes", 60), ("seconds", 1)):
        if seconds >= 1.5 * length:
            return f"{seconds / length:,.0f} {unit}"
    return "1 second"


def outlook(growth: float | None, count: int, things: str, elapsed: timedelta | None) -> str:
    """Says what is lacking, given that `count` things took `elapsed` to arrive.

    Examples
    --------
    >>> outlook(3, 617, "requests", timedelta(hours=1))
    'needs about 1,200 more requests, some 2 hours at this pace'
    """
    if growth is None:
        return f"no likely number of further {things} would settle it"
    more = max(1.0, float(f"{(growth - 1) * count:.2g}"))
    pace = f"some {roughly(elapsed * (growth - 1))}" if elapsed else f"{growth - 1:,.1f} times as long again"
    return f"needs about {more:,.0f} more {things}, {pace} at this pace"
