"""Reading the log by version: who served each row, and what each version answered or would have."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from math import ceil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from monitoring.domain.arrays import Bools
from monitoring.domain.rows import Rows, as_time
from monitoring.domain.settings.labels import Task
from monitoring.domain.windows import Span
from monitoring.policy.releases.behaviour import Answers
from monitoring.policy.target import Target
from monitoring.sources.log import Log

_CHUNK = timedelta(hours=6)
_MOST_CHUNKS = 2_000


def since(start: datetime, end: datetime) -> Span:
    """Never empty, though the clocks of two machines may differ."""
    return Span(start, max(end, start + timedelta(microseconds=1)))


def chunks(log: Log, span: Span, *, shadow: bool = False) -> Iterator[Rows]:
    """The rows of a long span, a part at a time. There is always a first part."""
    count = min(ceil(span.length / _CHUNK), _MOST_CHUNKS)
    edges = [*(span.start + span.length / count * part for part in range(count)), span.end]
    return log.read_windows(list(map(Span, edges, edges[1:])), shadow=shadow)


def without_features(rows: Rows) -> Rows:
    return replace(rows, features=pa.table({}), malformed=pa.table({}), segments=pa.table({}))


def served_rows(log: Log, span: Span) -> Rows:
    return Rows.concat([without_features(rows) for rows in chunks(log, span)])


def newest_part(log: Log, span: Span, rows: int) -> Span:
    """The end of `span` that holds at least `rows` rows, and not many times more; else all of it."""
    start, reach, found = span.end, timedelta(minutes=1), 0
    while start > span.start and found < rows:
        earlier = max(span.start, start - reach)
        (more,) = log.count([Span(earlier, start)])
        if found + more > 4 * rows and reach > timedelta(seconds=1):
            reach /= 4
        else:
            start, reach, found = earlier, reach * 2, found + more
    return Span(start, span.end)


def within(rows: Rows, spans: Iterable[Span]) -> Bools:
    times, inside = np.asarray(rows.timestamp), np.zeros(len(rows), bool)
    for span in spans:
        inside |= (times >= as_time(span.start)) & (times < as_time(span.end))
    return inside


def logged_by(rows: Rows, version: str, *, or_unversioned: bool = False) -> Bools:
    if rows.model_version is None:
        return np.full(len(rows), or_unversioned)
    return pc.equal(rows.model_version, version).fill_null(or_unversioned).to_numpy()


def logged_answers(rows: Rows, target: Target) -> Answers:
    """A failed request gave no answer, whatever stands in its row."""
    nothing = np.full(len(rows), np.nan)
    decision = given if (given := target.predicted(rows)) is not None else nothing
    scores = target.scores(rows) if target.task is Task.BINARY else None
    score = scores[:, 0] if scores is not None else decision if target.task is Task.REGRESSION else nothing
    failed = False if rows.error is None else rows.error
    return Answers(np.where(failed, np.nan, decision), np.where(failed, np.nan, score))


def traffic_frame(rows: Rows, champion: Bools, challenger: Bools) -> pd.DataFrame:
    """What the canary and A/B gates take. Rows of any other version have no arm."""
    unit = rows.id if rows.unit is None else rows.unit
    arms = np.select([challenger, champion], [1, 0], -1)
    return pd.DataFrame(
        {
            "timestamp": rows.timestamp,
            "arm": pd.Categorical.from_codes(arms, ["champion", "challenger"]),
            "error": rows.error,
            "latency_ms": rows.latency_ms,
            "unit": None if unit is None else unit.to_pandas(),
            "outcome": rows.outcome,
        }
    )
