"""The points of the control charts, as one block of single-precision floats a window."""

import json
from collections.abc import Iterable
from datetime import datetime
from hashlib import sha256

import numpy as np
from sqlalchemy import Connection, select, update
from sqlalchemy.dialects.postgresql import insert

from monitoring.domain.findings import Signal
from monitoring.domain.readings import Key, Traces
from monitoring.store.tables.windows import measurements, trace_keys

_LINES = ("value", "expected", "low", "high", "cusum")
_FLOAT = np.dtype("<f4")


def attach(connection: Connection, monitor: str, start: datetime, traces: Traces) -> None:
    """Add the traces to the window's measurement."""
    digest = sha256(json.dumps(traces.keys).encode()).hexdigest()
    if not connection.scalar(select(trace_keys.c.digest).where(trace_keys.c.digest == digest)):
        connection.execute(
            insert(trace_keys).values(digest=digest, series=traces.keys).on_conflict_do_nothing()
        )
    largest = np.finfo(_FLOAT).max
    block = np.clip([getattr(traces, line) for line in _LINES], -largest, largest).astype(_FLOAT)
    connection.execute(
        update(measurements).where(measurements.c.monitor == monitor, measurements.c.start == start),
        {"trace_keys": digest, "traces": block.tobytes()},
    )


def read_traces(connection: Connection, monitor: str, starts: Iterable[datetime]) -> dict[datetime, Traces]:
    """Oldest first, for those of the windows that have any. Equal keys are one and the same tuple."""
    rows = connection.execute(
        select(measurements.c.start, measurements.c.trace_keys, measurements.c.traces)
        .where(
            measurements.c.monitor == monitor,
            measurements.c.start.in_(list(starts)),
            measurements.c.traces.is_not(None),
        )
        .order_by(measurements.c.start)
    ).all()
    named = select(trace_keys).where(trace_keys.c.digest.in_({row.trace_keys for row in rows}))
    keys = {
        digest: tuple(Key(Signal(signal), *rest) for signal, *rest in series)
        for digest, series in connection.execute(named)
    }
    return {
        start: Traces(keys[digest], *np.frombuffer(block, _FLOAT).reshape(len(_LINES), -1).astype(np.float64))
        for start, digest, block in rows
    }
