"""How much more data a waiting gate needs, and how long that will take."""

from collections.abc import Callable
from datetime import timedelta

from monitoring.domain.clock import spoken_duration

_GROWTHS = [1.15**step for step in range(1, 67)]  # Up to some ten thousand times the data.


def growth_needed(settles: Callable[[float], bool]) -> float | None:
    """About the smallest multiple of the data so far that `settles` the question. None if none does."""
    return next(filter(settles, _GROWTHS), None)


def outlook(growth: float | None, count: int, things: str, elapsed: timedelta | None) -> str:
    """Says what is lacking, given that `count` things took `elapsed` to arrive.

    Examples
    --------
    >>> outlook(3, 617, "requests", timedelta(hours=1))
    'needs about 1,200 more requests, some 2 hours at this pace'
    """
    if growth is None:
        return f"no likely number of further {things} would settle it"
    extra = growth - 1
    more = max(1.0, float(f"{extra * count:.2g}"))
    pace = f"some {spoken_duration(elapsed * extra)}" if elapsed else f"{extra:,.1f} times as long again"
    return f"needs about {more:,.0f} more {things}, {pace} at this pace"
