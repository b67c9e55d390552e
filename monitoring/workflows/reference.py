"""Learning a monitor's reference: what its rows look like, and how its healthy windows vary."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from monitoring.domain.columns import Kind
from monitoring.domain.progress import Progress, silent
from monitoring.domain.readings import Reading
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.policy.alarms.baseline import Baseline, learn_baseline
from monitoring.policy.alarms.blind_spots import find_blind_spots
from monitoring.policy.alarms.budget import Budget
from monitoring.policy.alarms.calendar import Calendar
from monitoring.policy.alarms.faults import find_faults
from monitoring.policy.alarms.history import History, Residuals
from monitoring.policy.alarms.instruments import Instruments
from monitoring.policy.alarms.service_readings import volume_reading
from monitoring.policy.quality.outcomes import OutcomeReference, learn_outcomes
from monitoring.sources.log import Log
from monitoring.stats.profile import Profile
from monitoring.workflows.quality.feed import reference_readings
from monitoring.workflows.reference_notes import blind_spot_notes, fault_note, length_notes, output_notes
from monitoring.workflows.reference_rows import read_reference

_MOST_LEFT_OUT = 0.3


@dataclass(frozen=True, eq=False)
class Reference:
    id: str
    span: Span | None
    """None for a file without timestamps."""
    rows: int
    notes: tuple[str, ...]
    instruments: Instruments
    outcomes: OutcomeReference
    baseline: Baseline
    labels_as_of: datetime
    """It knows the labels that were usable at this moment."""
    asked_for: Span | None
    """With `left_out`, what it takes to read the same rows again."""
    left_out: tuple[Span, ...]

    @property
    def profile(self) -> Profile:
        return self.instruments.features.profile

    @property
    def kinds(self) -> dict[str, Kind]:
        return self.profile.kinds


def reference_key(monitor: Monitor) -> str:
    """Changes with each setting that a learned reference rests on, but not with where the log is kept."""
    settings = {"columns", "labels", "reference", "timezone", "window", "false_alarms_per_month", "mmd"}
    given = monitor.model_dump(include=settings, exclude_defaults=True)
    # A worker and a terminal may see one file under two paths.
    text = json.dumps(
        given, sort_keys=True, default=lambda value: value.name if isinstance(value, Path) else str(value)
    )
    return _short_hash(text)


def learn_reference(
    monitor: Monitor,
    log: Log,
    span: Span | None = None,
    exclude: Sequence[Span] = (),
    progress: Progress = silent,
    as_of: datetime | None = None,
) -> Reference:
    """Learn from `span`, or else from the monitor file's reference, without the periods in `exclude`.

    A fault that shows inside the reference is left out as well, and named in the notes. Labels count as they
    stood at `as_of`, the start of the first window to be judged; by default, as they stand now.
    """
    exclude = [*exclude, *map(monitor.span, monitor.reference.exclude)]
    reference, residuals = _learn(monitor, log, span, exclude, progress, as_of)
    if not (faults := find_faults(residuals)):
        return reference
    faulty = {window for fault in faults for window in fault.windows}
    if left_out := len(faulty) <= _MOST_LEFT_OUT * len(residuals.history.windows):
        reference, _ = _learn(monitor, log, span, [*exclude, *sorted(faulty)], progress, as_of)
    return replace(reference, notes=(fault_note(faults, left_out, monitor), *reference.notes))


def _learn(
    monitor: Monitor,
    log: Log,
    span: Span | None,
    exclude: Sequence[Span],
    progress: Progress,
    as_of: datetime | None,
) -> tuple[Reference, Residuals]:
    source = read_reference(monitor, log, span, exclude)
    as_of = max(as_of, source.span.end) if as_of and source.span else datetime.now(UTC)
    outcomes = learn_outcomes(source.sample, monitor, as_of)
    instruments = Instruments.of(source.sample, monitor, outcomes.target)

    def readings() -> Iterator[list[Reading]]:
        labels = reference_readings(outcomes, monitor, log, source, as_of)
        for rows in progress(source.by_window(), "Learning the reference", len(source.windows)):
            measured = instruments.measure(rows, monitor, source.sampled_share, joint=source.span is not None)
            volume = [volume_reading(rows)] if source.is_traffic else []
            yield [*measured.readings, *volume, *next(labels)]

    history = History.of(source.windows, readings())
    baseline, residuals = learn_baseline(history, Calendar.of(monitor), Budget.of(monitor))
    profile = instruments.features.profile
    notes = (
        *length_notes(source, residuals.days),
        *blind_spot_notes(find_blind_spots(baseline.tolerance, residuals), monitor),
        *source.notes,
        *profile.notes,
        *output_notes(monitor, instruments),
        *outcomes.notes,
    )
    reference = Reference(
        id=_short_hash(f"{reference_key(monitor)} {source.span} {source.rows} {profile.sample.fingerprint}"),
        span=source.span,
        rows=source.rows,
        notes=notes,
        instruments=instruments,
        outcomes=outcomes,
        baseline=baseline,
        labels_as_of=as_of,
        asked_for=span,
        left_out=tuple(exclude),
    )
    return reference, residuals


def _short_hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:12]
