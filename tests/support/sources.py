"""Small monitors over small logs."""

from datetime import UTC, datetime, timedelta

from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.sources.log import open_log

START = datetime(2026, 3, 1, tzinfo=UTC)


def hours(first, last=None):
    return Span(START + timedelta(hours=first), START + timedelta(hours=first + 1 if last is None else last))


def monitor_of(source, features=("x",), settings=None, **columns):
    return Monitor.model_validate(
        {
            "name": "shop",
            "source": source,
            "columns": {"timestamp": "ts", "features": features, **columns},
            "reference": {"start": START, "end": START + timedelta(days=1)},
            **(settings or {}),
        }
    )


def read(monitor, span=None, kinds=None):
    with open_log(monitor, kinds=kinds) as log:
        return log.read(span or hours(0))
