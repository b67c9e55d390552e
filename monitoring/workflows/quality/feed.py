"""Hands each label to the alarms once, in the window in which it became usable."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from monitoring.domain.readings import Reading
from monitoring.domain.rows import Rows, as_time
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.policy.labels import usable
from monitoring.policy.quality.ledger import LOOKS, Ledger
from monitoring.policy.quality.outcomes import OutcomeReference
from monitoring.sources.log import Log
from monitoring.workflows.reference_rows import ReferenceRows

MOST_RESCORED = 48
"""Of the earlier windows that one window's labels belong to. The rest wait for their next look."""
_FEW_LOOKS = (1, 2, 3, 4, 8, 16, 64, 256, 1024, 3072)
"""Enough where new labels are dated, and only a correction can come unannounced."""
_FEWEST_LOOKS = (1, 16, 256, 3072)
"""For large windows, where each look is a heavy read for the source."""


@dataclass(frozen=True)
class Arrivals:
    readings: list[Reading]
    stale: tuple[Span, ...]
    """Earlier windows that these labels belong to."""
    ledger: Ledger


def label_feed(
    outcomes: OutcomeReference, monitor: Monitor, log: Log, windows: Sequence[Span], ledger: Ledger
) -> Iterator[Arrivals]:
    """One for each of consecutive windows, the same however they are split between calls."""
    if not monitor.columns.label:
        yield from (Arrivals([], (), ledger) for _ in windows)
        return
    log = log.without_features()
    if monitor.columns.dates_labels or outcomes.timing.wait:
        announced = _announced(outcomes, monitor, log, windows)
        for window, (rows, corrected) in zip(windows, announced, strict=True):
            readings = outcomes.label_readings(rows, monitor, window.end)
            yield Arrivals(readings, _stale(window, rows, corrected), ledger)
    else:
        polled = _polled(outcomes, monitor, log, windows, ledger)
        for window, (rows, after) in zip(windows, polled, strict=True):
            readings = outcomes.label_readings(rows, monitor, window.end)
            yield Arrivals(readings, _stale(window, rows), after)


def reference_readings(
    outcomes: OutcomeReference, monitor: Monitor, log: Log, source: ReferenceRows, as_of: datetime
) -> Iterator[list[Reading]]:
    """For each of the reference's windows, the readings that rest on its labels."""
    if not outcomes.expectation.learned:
        yield from ([] for _ in source.windows)
    elif not source.is_traffic:
        yield from map(outcomes.shift_readings, source.by_window())
    else:
        log = log.without_features()
        arrivals = newly_usable(outcomes, monitor, log, source.windows)
        for window, rows in zip(source.windows, log.read_windows(source.windows), strict=True):
            if monitor.columns.dates_labels and not outcomes.timing.wait:
                labels = outcomes.label_readings(next(arrivals), monitor, window.end)
            else:
                # The labels that matured meanwhile are those of older rows, which it does not vouch for.
                labels = outcomes.label_readings(rows, monitor, as_of)
            yield [*outcomes.shift_readings(rows), *labels]


def newly_usable(
    outcomes: OutcomeReference, monitor: Monitor, log: Log, spans: Sequence[Span]
) -> Iterator[Rows]:
    """For each span, the rows that came of age in it, and older rows whose label arrived in it."""
    return (rows for rows, _ in _announced(outcomes, monitor, log, spans))


def looks(monitor: Monitor, window: Span, large: bool) -> list[Span]:
    """The earlier windows that are checked along with this one, whether or not they have new labels."""
    maturity = (monitor.labels.matures_after or timedelta()) // window.length
    ages = _FEWEST_LOOKS if large else _FEW_LOOKS if monitor.columns.dates_labels else LOOKS
    return [_before(window, maturity + age) for age in ages if monitor.columns.label]


def _announced(
    outcomes: OutcomeReference, monitor: Monitor, log: Log, spans: Sequence[Span]
) -> Iterator[tuple[Rows, Rows | None]]:
    """Beside the newly usable rows, those whose label came after their silence had been counted for one."""
    wait = outcomes.timing.wait
    aged = log.read_windows([Span(span.start - wait, span.end - wait) for span in spans])
    if not monitor.columns.dates_labels:
        yield from ((rows, None) for rows in aged)
        return
    for span, arrived in zip(spans, log.read_windows(spans, by="labelled_at"), strict=True):
        if not (wait or outcomes.timing.undated or monitor.labels.absent_means is not None):
            yield arrived, None
            continue
        late = arrived[np.asarray(arrived.timestamp) < as_time(span.start - wait)]
        if monitor.labels.absent_means is None:
            yield Rows.concat([late, next(aged)]), None
        else:
            yield next(aged), late


def _polled(
    outcomes: OutcomeReference, monitor: Monitor, log: Log, windows: Sequence[Span], ledger: Ledger
) -> Iterator[tuple[Rows, Ledger]]:
    """Look again and again at each window, until it has its labels, and then take them all at once."""
    for index, (window, own) in enumerate(zip(windows, log.read_windows(windows), strict=True)):
        ledger, ready = ledger.aged(), []
        for age in ledger.due():
            # A window that this call has read already has no news, unless it is that there is none.
            if 0 < age <= index and not ledger.may_give_up(age, window.length):
                continue
            rows = log.read(_before(window, age)) if age else own
            labels = len(usable(rows, monitor, outcomes.target.including(rows), window.end))
            ledger = ledger.after_look(age, window.length, len(rows), labels, outcomes.timing.coverage)
            if not ledger.waits_for(age):
                ready.append(rows)
        yield Rows.concat(ready or [own[:0]]), ledger


def _stale(window: Span, *batches: Rows | None) -> tuple[Span, ...]:
    times = np.concatenate([np.asarray(rows.timestamp) for rows in batches if rows is not None])
    start, length = as_time(window.start), np.timedelta64(window.length)
    ages = np.unique(-((times[times < start] - start) // length))[:MOST_RESCORED]
    return tuple(_before(window, age) for age in reversed(ages.tolist()))


def _before(window: Span, age: int) -> Span:
    step = age * window.length
    return Span(window.start - step, window.end - step)
