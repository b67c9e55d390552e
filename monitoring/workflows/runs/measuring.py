"""The first half of a run: read the log, measure each window that is due and take its CUSUM step.

The results are staged, one transaction each, so a long catch-up that dies goes on where it stopped.
Nothing shows, and nobody is told, until `advance` takes them all into the history.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from sqlalchemy import Connection, Engine

from monitoring.domain.arrays import pack, unpack
from monitoring.domain.errors import InputError
from monitoring.domain.progress import Progress, silent
from monitoring.domain.results import WindowResult
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.policy.schedule import due_windows
from monitoring.sources.log import Log
from monitoring.stats.threads import meanwhile
from monitoring.store import audit, measurements, monitors, references, rescorings, traces, windows
from monitoring.store.locks import exclusively
from monitoring.workflows.judging import State, conform, has_large_windows, judge_windows, measure_only
from monitoring.workflows.later_labels import labels_date
from monitoring.workflows.quality.feed import looks
from monitoring.workflows.quality.windows import Rescored, rescore
from monitoring.workflows.reference import Reference
from monitoring.workflows.releases.watching import watch_release
from monitoring.workflows.runs.stored_references import reference_in_force
from monitoring.workflows.runs.stray_rows import count_stray_rows


def measure_windows(
    engine: Engine, monitor: Monitor, log: Log, window: Span, now: datetime, progress: Progress = silent
) -> list[str]:
    """Stage `window` and any that were missed before it. Returns warnings for whoever runs it."""
    with exclusively(engine, f"measure {monitor.name}"):
        with engine.begin() as connection:
            row = monitors.register(connection, monitor, now)
            checkpoint = measurements.checkpoint(connection, monitor.name)
        measured_until = checkpoint.end if checkpoint else None
        due = due_windows(monitor, measured_until, window)
        reached = due[0].start if due else measured_until or window.end
        count = partial(count_stray_rows, engine, monitor, log, window, now)
        with meanwhile(count, not monitor.source.file) as strays:
            reference_id, reference, warnings = reference_in_force(engine, monitor, log, reached, progress)
            warnings = [*warnings, *strays()]
        conform(log, reference)

        run = _Run(engine, monitor, log, reference_id, reference, now, progress)
        if due:
            goes_on = checkpoint and checkpoint.reference_id == reference_id and not row.restart
            run.judge(due, unpack(State, checkpoint.state) if checkpoint and goes_on else None)
        else:
            run.revisit(window)
            run.revise_quality(reached, also=[window])

        if not row.source_checked:
            warnings += log.notes()
            with engine.begin() as connection:
                monitors.change(connection, monitor.name, source_checked=True)
    return warnings


@dataclass
class _Run:
    engine: Engine
    monitor: Monitor
    log: Log
    reference_id: int
    reference: Reference
    now: datetime
    progress: Progress

    def judge(self, due: Sequence[Span], state: State | None) -> None:
        """The earlier windows that are sure to need a look get it while the new ones are staged."""
        last, large = due[-1], has_large_windows(self.monitor, self.reference)
        steady = labels_date(self.monitor, self.reference, last) == self.reference.labels_as_of
        early = [span for span in looks(self.monitor, last, large) if steady and span.end <= due[0].start]
        look = partial(self._rescore, early, last.end, likely_changed=False)
        with meanwhile(look, large) as rescored:
            self._stage(due, state)
            self._revise(rescored())
        self.revise_quality(last.end, done=early)

    def _stage(self, due: Sequence[Span], state: State | None) -> None:
        requested: set[Span] = set()
        judgements = judge_windows(self.monitor, self.reference, self.log, due, state)
        for judgement in self.progress(judgements, "Judging windows", len(due)):
            result = judgement.result
            if result.span == due[-1]:
                result = self._with_release_watch(result)
            with self.engine.begin() as connection:
                measurements.add(connection, result, self.reference_id, pack(judgement.state))
                traces.attach(connection, result.monitor, result.start, judgement.traces)
                rescorings.request(connection, result.monitor, set(judgement.stale) - requested)
                if state is None and result.span == due[0]:
                    monitors.change(connection, result.monitor, restart=False)
                if judgement.reference is not self.reference:
                    self._keep(connection, judgement.reference)
            requested.update(judgement.stale)

    def revisit(self, window: Span) -> None:
        """A window is judged once. One from before the first is measured for display only."""
        with self.engine.connect() as connection:
            known = measurements.overlapping(connection, self.monitor.name, window)
        if not known:
            result = measure_only(self.monitor, self.reference, self.log, window)
            with self.engine.begin() as connection:
                measurements.add(connection, result, self.reference_id, None)
                windows.add(connection, result, self.reference_id, judged=False)
        elif known != [window]:
            raise InputError(f"{window} was judged when `window` had another length; `spia history` shows it")

    def revise_quality(self, as_of: datetime, also: Sequence[Span] = (), done: Sequence[Span] = ()) -> None:
        """Score again the windows that labels have arrived for."""
        with self.engine.connect() as connection:
            spans = {*rescorings.pending(connection, self.monitor.name), *also}
        self._revise(self._rescore(spans.difference(done), as_of, likely_changed=True))
        with self.engine.begin() as connection:
            rescorings.clear(connection, self.monitor.name)

    def _rescore(self, spans: Collection[Span], as_of: datetime, *, likely_changed: bool) -> list[Rescored]:
        if not spans or not self.monitor.columns.label:
            return []
        with self.engine.connect() as connection:
            stored = measurements.among(connection, self.monitor.name, spans)
            known = windows.label_digests(connection, self.monitor.name, stored)
        digests = {span: known.get(span.start) for span in stored}
        outcomes = self.reference.outcomes
        return list(rescore(outcomes, self.monitor, self.log, digests, as_of, likely_changed=likely_changed))

    def _revise(self, rescored: list[Rescored]) -> None:
        with self.engine.begin() as connection:
            monitors.lock(connection, self.monitor.name)
            for span, quality, digest in rescored:
                windows.revise_quality(connection, self.monitor.name, span.start, quality, digest)

    def _keep(self, connection: Connection, reference: Reference) -> None:
        """Store the reference as it has learned from later labels."""
        references.revise(connection, self.reference_id, pack(reference), reference.notes)
        evidence = {"as_of": reference.labels_as_of, "labelled": reference.outcomes.timing.arrived}
        subject = f"reference {reference.id}"
        audit.record(connection, self.monitor.name, audit.SPIA, "checked the labels of", subject, evidence)
        self.reference = reference

    def _with_release_watch(self, result: WindowResult) -> WindowResult:
        data_fault = any(finding.data_fault for finding in result.findings)
        harm = watch_release(self.engine, self.monitor, self.log, result.span, self.now, data_fault)
        return result.model_copy(update={"findings": (harm, *result.findings)}) if harm else result
