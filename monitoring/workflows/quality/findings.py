"""Turns alarms on quality and class rates into findings, and all of a window's findings into a diagnosis."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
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
from monitoring.workflows.quality.feed import newly_usable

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


@dataclass(frozen=True)
class _Recent:
    """Reads the windows since a change only if asked, and only as many as it takes to have enough rows."""

    outcomes: OutcomeReference
    monitor: Monitor
    log: Log
    window: Span
    rows: Rows

    @property
    def now(self) -> datetime:
        return self.window.end

    def served(self, since: datetime | None) -> Rows:
        span = self._span(since)
        return self.rows if span == self.window else self.log.read(span)

    def labelled(self, since: datetime | None) -> Rows:
        return next(newly_usable(self.outcomes, self.monitor, self.log, [self._span(since)]))

    def _span(self, since: datetime | None) -> Span:
        enough = min(ceil(POOLED_ROWS / max(len(self.rows), 1)), POOLED_WINDOWS)
        start = min(since or self.window.start, self.window.start)
        return Span(max(start, self.now - enough * self.window.length), self.now)
