"""Turns alarms on quality and class rates into findings, and all of a window's findings into a diagnosis."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from math import ceil

from monitoring.domain.diagnosis import Diagnosis
from monitoring.domain.findings import Finding, Signal
from monitoring.domain.readings import Alarm
from monitoring.domain.rows import Rows
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.policy.diagnosis import diagnose
from monitoring.policy.quality.findings import label_shift_finding, quality_finding
from monitoring.policy.quality.outcomes import OutcomeReference
from monitoring.sources.log import Log
from monitoring.workflows.quality_feed import newly_usable

POOLED_ROWS, POOLED_WINDOWS = 5_000, 24


def explain(
    alarms: Sequence[Alarm],
    others: Sequence[Finding],
    outcomes: OutcomeReference,
    monitor: Monitor,
    log: Log,
    window: Span,
    rows: Rows,
) -> tuple[list[Finding], Diagnosis | None]:
    """The findings on quality and label shift, and the diagnosis of those together with the `others`."""
    recent = _Recent(outcomes, monitor, log, window, rows)
    harm = [alarm for alarm in alarms if alarm.signal is Signal.QUALITY]
    shifts = [alarm for alarm in alarms if alarm.signal is Signal.LABEL_SHIFT]
    found = [quality_finding(harm, outcomes, monitor), label_shift_finding(shifts, outcomes, monitor, recent)]
    findings = [finding for finding in found if finding]
    return findings, diagnose([*others, *findings], harm, outcomes, monitor, recent)


class _Recent:
    """Reads the windows since a change only if asked, and only as many as it takes to have enough rows."""

    def __init__(
        self, outcomes: OutcomeReference, monitor: Monitor, log: Log, window: Span, rows: Rows
    ) -> None:
        self._outcomes, self._monitor, self._log, self._window, self._rows = (
            outcomes,
            monitor,
            log,
            window,
            rows,
        )

    @property
    def now(self) -> datetime:
        return self._window.end

    def served(self, since: datetime | None) -> Rows:
        span = self._span(since)
        return self._rows if span == self._window else self._log.read(span)

    def labelled(self, since: datetime | None) -> Rows:
        return next(newly_usable(self._outcomes, self._monitor, self._log, [self._span(since)]))

    def _span(self, since: datetime | None) -> Span:
        return Span(max(self._earliest, min(since or self._window.start, self._window.start)), self.now)

    @cached_property
    def _earliest(self) -> datetime:
        return (
            self.now - min(ceil(POOLED_ROWS / max(len(self._rows), 1)), POOLED_WINDOWS) * self._window.length
        )
