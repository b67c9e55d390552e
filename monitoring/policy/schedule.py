"""Which windows may be judged, and when the next one is overdue."""

from datetime import datetime, timedelta

from monitoring.domain.errors import InputError, RefusedError
from monitoring.domain.settings.base import format_duration
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span

MOST_WINDOWS = 100_000
"""In one run or replay: over eleven years of hours."""

_LEAST_GRACE, _MOST_GRACE = timedelta(minutes=10), timedelta(hours=1)


def window_starting(monitor: Monitor, start: datetime) -> Span:
    """The window that starts at `start`. A date alone names a daily window in any time zone."""
    moment = monitor.utc(start)
    window = monitor.grid.window_at(monitor.grid.nearest_edge(moment))
    names_a_day = window.length == timedelta(days=1) and start == window.start.replace(tzinfo=None)
    if window.start != moment and not names_a_day:
        earlier = monitor.grid.window_at(moment)
        raise InputError(
            f"no window of {format_duration(monitor.window)} starts at {moment.isoformat()}; "
            f"the nearest start at {earlier.start.isoformat()} and {earlier.end.isoformat()}"
        )
    return window


def require_over(monitor: Monitor, window: Span, now: datetime) -> None:
    """A window is judged only once, so all its rows must have had time to arrive."""
    if now < (settled := window.end + monitor.settle):
        raise RefusedError(
            f"the window {window} is not over and settled until {settled.isoformat()}; "
            f"the newest that is starts at {monitor.last_settled_window(now).start.isoformat()}"
        )


def windows_in(monitor: Monitor, span: Span) -> list[Span]:
    if (count := span.length // monitor.window) > MOST_WINDOWS:
        raise InputError(
            f"{span} holds {count:,} windows, above the limit of {MOST_WINDOWS:,}; "
            "choose a shorter period, or set a later start_at"
        )
    return monitor.grid.windows(span)


def due_windows(monitor: Monitor, measured_until: datetime | None, last: Span) -> list[Span]:
    """Every window that has yet to be measured, through `last`."""
    known = [monitor.first_window.start if monitor.first_window else None, measured_until]
    start = max(filter(None, known), default=last.start)
    if start > last.start:
        return []
    # After a change of `window`, the old windows may have ended inside a new one.
    return [window for window in windows_in(monitor, Span(start, last.end)) if window.start >= start]


def stale_at(monitor: Monitor, watermark: datetime) -> datetime:
    """When the window after the watermark has been due for too long."""
    due = watermark + (monitor.batch.deadline if monitor.batch else monitor.window + monitor.settle)
    return due + min(max(monitor.window, _LEAST_GRACE), _MOST_GRACE)
