"""Alarms that need no CUSUM: a changed schema, and the plain limits that a user has set."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from math import inf

from monitoring.domain.columns import ColumnResult, Status
from monitoring.domain.findings import Signal
from monitoring.domain.readings import Alarm
from monitoring.domain.settings.limits import ColumnLimits

LIMIT, LOST = "limit", "lost"


def breaches(
    columns: Mapping[str, ColumnResult],
    lost_columns: Sequence[str],
    limits: Mapping[str, ColumnLimits],
    start: datetime,
    earlier: Sequence[Alarm],
) -> list[Alarm]:
    """Those of the window that starts at `start`. One that the last window had too keeps its date."""
    since = {(alarm.statistic, alarm.column, alarm.detail): alarm.since for alarm in earlier}
    found = [*_schema(columns, lost_columns, start), *_over_limits(columns, limits, start)]
    return [replace(a, since=since.get((a.statistic, a.column, a.detail), start)) for a in found]


def _schema(columns: Mapping[str, ColumnResult], lost: Sequence[str], start: datetime) -> Iterator[Alarm]:
    changed = [name for name, c in columns.items() if c.status in (Status.ABSENT, Status.TYPE_CHANGED)]
    for statistic, names in (("status", changed), (LOST, lost)):
        for name in names:
            yield Alarm(Signal.SCHEMA, statistic, name, None, start, 1, 0, strength=inf, gross=True)


def _over_limits(
    columns: Mapping[str, ColumnResult], limits: Mapping[str, ColumnLimits], start: datetime
) -> Iterator[Alarm]:
    for name, column_limits in limits.items():
        for measure, limit in column_limits:
            value = getattr(columns[name], measure)
            if limit is not None and value is not None and value > limit:
                signal = Signal.MISSING if measure == "missing_rate" else Signal.DISTRIBUTION
                yield Alarm(signal, LIMIT, name, measure, start, value, limit, strength=0, gross=False)
