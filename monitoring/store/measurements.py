"""What measuring found in each window, with the CUSUM state after it."""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, Text, cast, delete, insert, select, true, union

from monitoring.domain.results import WindowResult
from monitoring.domain.windows import Span
from monitoring.store.tables.windows import measurements, windows


class Checkpoint(NamedTuple):
    """Where measuring goes on from."""

    end: datetime
    reference_id: int
    state: bytes


def add(connection: Connection, result: WindowResult, reference_id: int, state: bytes | None) -> None:
    connection.execute(
        insert(measurements),
        {
            "monitor": result.monitor,
            "start": result.start,
            "end": result.end,
            "reference_id": reference_id,
            "result": result.to_dict(),
            "state": state,
        },
    )


def checkpoint(connection: Connection, monitor: str) -> Checkpoint | None:
    row = connection.execute(
        select(measurements.c.end, measurements.c.reference_id, measurements.c.state)
        .where(measurements.c.monitor == monitor, measurements.c.state.is_not(None))
        .order_by(measurements.c.start.desc())
        .limit(1)
    ).first()
    return Checkpoint(*row) if row else None


def staged(
    connection: Connection, monitor: str, watermark: datetime | None, until: datetime
) -> Iterator[tuple[WindowResult, int]]:
    """The results that wait beyond the watermark, oldest first, each with the id of its reference."""
    waiting = select(cast(measurements.c.result, Text), measurements.c.reference_id).where(
        measurements.c.monitor == monitor,
        measurements.c.start >= watermark if watermark else true(),
        measurements.c.start < until,
        measurements.c.state.is_not(None),
    )
    oldest_first = waiting.order_by(measurements.c.start).execution_options(yield_per=100)
    for result, reference_id in connection.execute(oldest_first):
        yield WindowResult.model_validate_json(result), reference_id


def overlapping(connection: Connection, monitor: str, window: Span) -> list[Span]:
    """The windows, staged or in the history, that share a moment with this one."""
    # No window is longer than a day, and a lower bound lets the index do the work.
    earliest = window.start - timedelta(days=1)
    queries = (
        select(table.c.start, table.c.end).where(
            table.c.monitor == monitor,
            table.c.start > earliest,
            table.c.start < window.end,
            table.c.end > window.start,
        )
        for table in (measurements, windows)
    )
    return [Span(*row) for row in connection.execute(union(*queries))]


def among(connection: Connection, monitor: str, spans: Collection[Span]) -> list[Span]:
    """Those of `spans` that are staged or in the history."""
    whole = Span(min(spans).start, max(spans).end)
    return sorted(set(overlapping(connection, monitor, whole)).intersection(spans))


def forget_before(connection: Connection, monitor: str, moment: datetime) -> None:
    connection.execute(
        delete(measurements).where(measurements.c.monitor == monitor, measurements.c.start < moment)
    )
