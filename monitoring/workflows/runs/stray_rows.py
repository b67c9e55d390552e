"""Rows that no judged window holds: those that came late, and those that are dated in the future."""

from datetime import datetime, timedelta

from sqlalchemy import Engine

from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.sources.log import Log
from monitoring.store import monitors, windows

_CLOCK_SKEW = timedelta(minutes=5)


def count_stray_rows(engine: Engine, monitor: Monitor, log: Log, window: Span, now: datetime) -> list[str]:
    """Count the windows up to this one again, store what is new, and return a warning for each kind."""
    # A lost column is for judging to report, which a log with kinds leaves to it.
    log = Log(monitor, log.reader, kinds={})
    recent = Span(window.end - windows.RECOUNTED * monitor.window, window.end)
    with engine.connect() as connection:
        known = windows.row_counts(connection, monitor.name, recent)
    late = _late_rows(log, known)
    # Rows go on arriving while a run waits for its turn.
    future = log.count_after(max(now, datetime.now(now.tzinfo), window.end) + _CLOCK_SKEW)
    with engine.begin() as connection:
        monitors.change(connection, monitor.name, future_rows=future)
        for start, rows in late.items():
            windows.add_late_rows(connection, monitor.name, start, rows)
    counted = {"that came after their window was judged": sum(late.values()), "dated in the future": future}
    return [f"rows {what}: {rows:,}" for what, rows in counted.items() if rows]


def _late_rows(log: Log, known: dict[Span, int]) -> dict[datetime, int]:
    # Mostly there are none, and one total costs Postgres far less than a count for each window.
    if not known or log.count([Span(min(known).start, max(known).end)]) == [sum(known.values())]:
        return {}
    counts = zip(known.items(), log.count(list(known)), strict=True)
    return {span.start: now_held - held for (span, held), now_held in counts if now_held > held}
