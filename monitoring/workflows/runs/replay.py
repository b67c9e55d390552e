"""Try a monitor on the past. It runs the live monitor's code, but stores and sends nothing."""

from collections.abc import Iterator
from datetime import datetime

from monitoring.domain.errors import InputError
from monitoring.domain.incidents import Incident
from monitoring.domain.progress import Progress, silent
from monitoring.domain.readings import Traces
from monitoring.domain.results import WindowResult
from monitoring.domain.settings.base import format_duration
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.policy.pyramid import Standing, climb
from monitoring.policy.schedule import windows_in
from monitoring.sources.log import Log
from monitoring.workflows.judging import judge_windows
from monitoring.workflows.reference import learn_reference


class Replay:
    """Iterate it for each window's result and traces. The totals fill in on the way."""

    def __init__(
        self, monitor: Monitor, log: Log, span: Span, now: datetime, progress: Progress = silent
    ) -> None:
        settled = monitor.last_settled_window(now).end
        self.windows = [window for window in windows_in(monitor, span) if window.end <= settled]
        if not self.windows:
            raise InputError(
                f"{span} holds no window of {format_duration(monitor.window)} that is over; widen the period"
            )
        self.span = Span(self.windows[0].start, self.windows[-1].end)
        self.reference = learn_reference(monitor, log, progress=progress, as_of=self.span.start)
        self.rows = self.alarming = 0
        self._incidents: dict[datetime, Incident] = {}
        self._monitor, self._log, self._progress = monitor, log, progress

    def __iter__(self) -> Iterator[tuple[WindowResult, Traces]]:
        standing = Standing()
        judgements = judge_windows(self._monitor, self.reference, self._log, self.windows, None)
        for judgement in self._progress(judgements, "Replaying windows", len(self.windows)):
            result, changes, standing = climb(self._monitor, standing, judgement.result)
            self._incidents |= {change.incident.opened_at: change.incident for change in changes}
            self.rows += result.rows
            self.alarming += bool(result.findings)
            yield result, judgement.traces

    @property
    def incidents(self) -> list[Incident]:
        return list(self._incidents.values())
