"""Hands each label to the alarms once, in the window in which it became usable."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from math import sqrt

import numpy as np

from monitoring.domain.arrays import Ints
from monitoring.domain.readings import Reading
from monitoring.domain.rows import Rows, as_time
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import EPOCH, Span
from monitoring.policy.labels import usable
from monitoring.policy.quality.outcomes import OutcomeReference
from monitoring.sources.log import Log

LOOKS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072)
"""The ages, in windows, at which a window is read again for labels that came or changed unannounced."""
MOST_RESCORED = 48
"""Of the earlier windows that one window's labels belong to. The rest wait for their next look."""
_ENOUGH = 0.9
_PATIENCE = timedelta(days=1)


@dataclass(frozen=True)
class Ledger:
    """The windows that await their labels, in a log that does not say when labels arrive."""

    windows: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """Numbered from 1970."""
    labels: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """How many each had at the last look."""


@dataclass(frozen=True)
class Arrivals:
    readings: list[Reading]
    stale: tuple[Span, ...]
    """Earlier windows whose displayed quality may have changed."""
    ledger: Ledger


def label_feed(
    outcomes: OutcomeReference, monitor: Monitor, log: Log, windows: Sequence[Span], ledger: Ledger
) -> Iterator[Arrivals]:
    """One for each of consecutive windows, the same however they are split between calls."""
    if not monitor.columns.label:
        return (Arrivals([], (), ledger) for _ in windows)
    if monitor.columns.dates_labels or outcomes.timing.wait:
        batches = zip(windows, newly_usable(outcomes, monitor, log, windows), strict=True)
        return (
            Arrivals(
                outcomes.label_readings(rows, monitor, window.end), _stale(monitor, window, rows), ledger
            )
            for window, rows in batches
        )
    return _polled(outcomes, monitor, log, windows, ledger)


def reference_feed(
    outcomes: OutcomeReference, monitor: Monitor, log: Log, windows: Sequence[Span], as_of: datetime
) -> Iterator[list[Reading]]:
    """The readings of the reference's windows, which may have gaps between them."""
    if not monitor.columns.label or not outcomes.expectation.learned:
        return ([] for _ in windows)
    if monitor.columns.dates_labels and not outcomes.timing.wait:
        batches = zip(windows, newly_usable(outcomes, monitor, log, windows), strict=True)
        return (outcomes.label_readings(rows, monitor, window.end) for window, rows in batches)
    # The labels that matured during the reference are those of older rows, which it does not vouch for.
    return (outcomes.label_readings(rows, monitor, as_of) for rows in log.read_windows(windows))


def newly_usable(
    outcomes: OutcomeReference, monitor: Monitor, log: Log, spans: Sequence[Span]
) -> Iterator[Rows]:
    """For each span, the rows that came of age in it, and older rows whose label arrived in it."""
    wait = outcomes.timing.wait
    aged = log.read_windows([Span(span.start - wait, span.end - wait) for span in spans])
    if not monitor.columns.dates_labels or monitor.labels.absent_means is not None:
        # Once silence has been taken for a label, a later label for that row would count it twice.
        yield from aged
        return
    for span, late in zip(spans, log.read_windows(spans, by="labelled_at"), strict=True):
        if wait or outcomes.timing.undated:
            yield Rows.concat([late[np.asarray(late.timestamp) < as_time(span.start - wait)], next(aged)])
        else:
            yield late


def _polled(
    outcomes: OutcomeReference, monitor: Monitor, log: Log, windows: Sequence[Span], ledger: Ledger
) -> Iterator[Arrivals]:
    """Take a window's labels all at once: when it has about as many as usual, or has stopped gaining any."""
    waiting = dict(zip(ledger.windows.tolist(), ledger.labels.tolist(), strict=True))
    counted: dict[int, int] = {}
    for window, own in zip(windows, log.read_windows(windows), strict=True):
        now, ready = _number(monitor, window), []
        for age in (0, *LOOKS):
            number = now - age
            settled = age * monitor.window >= _PATIENCE
            # What this call has read already cannot have changed in a way that it needs to see.
            if age and (number not in waiting or (number in counted and not (settled and counted[number]))):
                continue
            rows = log.read(_window(monitor, number)) if age else own
            labels = counted[number] = len(usable(rows, monitor, outcomes.target, window.end))
            usual = outcomes.timing.coverage * len(rows)
            enough = labels >= _ENOUGH * usual - 2 * sqrt(usual * (1 - outcomes.timing.coverage))
            if (labels and (enough or (settled and labels == waiting[number]))) or (age and not len(rows)):
                ready.append(rows)
                waiting.pop(number, None)
            elif len(rows):
                waiting[number] = labels
        waiting.pop(now - LOOKS[-1], None)
        rows = Rows.concat(ready[::-1] or [own[:0]])
        ledger = Ledger(np.fromiter(waiting, np.int64), np.fromiter(waiting.values(), np.int64))
        yield Arrivals(
            outcomes.label_readings(rows, monitor, window.end), _stale(monitor, window, rows), ledger
        )


def _stale(monitor: Monitor, window: Span, rows: Rows) -> tuple[Span, ...]:
    now, times = _number(monitor, window), np.asarray(rows.timestamp)
    numbers = np.unique(
        times[times < as_time(window.start)].astype(np.int64) // (monitor.window // timedelta.resolution)
    )
    stale = {*numbers[-MOST_RESCORED:].tolist(), *(now - age for age in LOOKS)}
    return tuple(_window(monitor, number) for number in sorted(stale))


def _number(monitor: Monitor, window: Span) -> int:
    return (window.start - EPOCH) // monitor.window


def _window(monitor: Monitor, number: int) -> Span:
    return Span(EPOCH + number * monitor.window, EPOCH + (number + 1) * monitor.window)
