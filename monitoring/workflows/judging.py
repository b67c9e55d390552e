"""Judging windows one after another. The live monitor and `replay` both run this, so they agree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from monitoring.domain.findings import FROM_LABELS, OF_ONE_FEATURE, Finding, Response
from monitoring.domain.flags import spelling_of
from monitoring.domain.readings import Alarm, Traces
from monitoring.domain.results import Cusum, WindowResult
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.policy.alarms.breaches import breaches
from monitoring.policy.alarms.budget import Budget
from monitoring.policy.alarms.calendar import Calendar
from monitoring.policy.alarms.findings import describe_alarms, ranked
from monitoring.policy.alarms.instruments import MOST_ROWS, SAMPLED_ROWS, Measurement
from monitoring.policy.alarms.service_readings import volume_reading
from monitoring.policy.alarms.sums import Excursion
from monitoring.policy.alarms.watch import AlarmState, watch
from monitoring.policy.quality.ledger import Ledger
from monitoring.policy.quality.segments import MISSING
from monitoring.sources.log import Log
from monitoring.stats.threads import WORTH_THREADS, meanwhile
from monitoring.workflows.later_labels import labels_date, with_labels_as_of
from monitoring.workflows.quality.feed import label_feed, looks
from monitoring.workflows.quality.findings import explain
from monitoring.workflows.quality.windows import Description, describe_window
from monitoring.workflows.reference import Reference

_LARGE_WINDOW = 50_000


@dataclass(frozen=True)
class State:
    """All that one window hands to the next."""

    alarms: AlarmState
    ledger: Ledger
    breaches: tuple[Alarm, ...] = ()
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Judgement:
    result: WindowResult
    """Its response is `none` or `alert`. Higher steps are the pyramid's to take."""
    state: State
    traces: Traces
    stale: tuple[Span, ...]
    """Earlier windows that labels have arrived for."""
    reference: Reference
    """The one that was given, or the same with labels that have come since."""


def judge_windows(
    monitor: Monitor, reference: Reference, log: Log, windows: Sequence[Span], state: State | None = None
) -> Iterator[Judgement]:
    """Judge consecutive windows, going on from the state that the window before them left."""
    conform(log, reference)
    state = state or State(AlarmState.fresh(Calendar.of(monitor)), Ledger())
    for as_of, stretch in groupby(windows, partial(labels_date, monitor, reference)):
        if as_of > reference.labels_as_of:
            before, reference = reference, with_labels_as_of(monitor, reference, log, as_of)
            if reference.outcomes is not before.outcomes:
                running = state.alarms.running.without(FROM_LABELS)
                state = replace(state, alarms=replace(state.alarms, running=running))
        for judgement in _judge(monitor, reference, log, list(stretch), state):
            state = judgement.state
            yield judgement


def conform(log: Log, reference: Reference) -> None:
    """From here on, read each column as the reference holds it."""
    segments = {
        name: spelling_of({*values} - {MISSING}) for name, values in reference.outcomes.levels.items()
    }
    features = {name: column.spelling for name, column in reference.profile.columns.items()}
    log.kinds = reference.kinds
    log.flags = {name: spelling for name, spelling in (segments | features).items() if spelling}


def has_large_windows(monitor: Monitor, reference: Reference) -> bool:
    """Whether reading a window is likely to be heavy work for a database, and so worth another connection."""
    windows = reference.span.length / monitor.window if reference.span else 1
    return not monitor.source.file and reference.rows / windows >= _LARGE_WINDOW


def _judge(
    monitor: Monitor, reference: Reference, log: Log, windows: Sequence[Span], state: State
) -> Iterator[Judgement]:
    calendar, budget = Calendar.of(monitor), Budget.of(monitor)
    labels = label_feed(reference.outcomes, monitor, log, windows, state.ledger)
    contents, large = log.read_windows(windows), has_large_windows(monitor, reference)
    for window in windows:
        # Windows are read in batches, so it is mostly the first that waits for the database.
        with meanwhile(partial(next, labels), large and window is windows[0]) as arrived:
            rows = next(contents)
            describe = partial(describe_window, reference.outcomes, monitor, rows, window)
            # A very long window leaves no memory for two jobs at once.
            with meanwhile(describe, WORTH_THREADS <= len(rows) <= MOST_ROWS) as description:
                measured = reference.instruments.measure(rows, monitor)
                described, arrivals = description(), arrived()
        readings = [volume_reading(rows), *measured.readings, *described.readings, *arrivals.readings]
        sums, traces = watch(reference.baseline, calendar, budget, state.alarms, window, readings)
        breached = breaches(measured.columns, log.lost_columns, monitor.limits, window.start, state.breaches)
        alarms = [*sums.alarms(window), *breached]

        findings = describe_alarms(alarms, reference.instruments, measured, state.findings, monitor.timezone)
        on_labels, diagnosis = explain(alarms, findings, reference.outcomes, monitor, log, window, rows)
        state = State(sums, arrivals.ledger, tuple(breached), ranked([*findings, *on_labels]))
        verdict = {
            "findings": state.findings,
            "diagnosis": diagnosis,
            "response": Response.ALERT if state.findings else Response.NONE,
            "cusum": tuple(map(_cusum, sums.excursions)),
            "pressure": _pressure(sums.excursions, breached, measured),
        }
        result = _result(monitor, reference, window, measured, described).model_copy(update=verdict)
        stale = tuple(sorted({*arrivals.stale, *looks(monitor, window, large)}))
        yield Judgement(result, state, traces, stale, reference)


def measure_only(monitor: Monitor, reference: Reference, log: Log, window: Span) -> WindowResult:
    """A window from before the monitor's first: it has its statistics, and no part in any sum."""
    conform(log, reference)
    rows = log.read(window)
    measured = reference.instruments.measure(rows, monitor)
    described = describe_window(reference.outcomes, monitor, rows, window)
    result = _result(monitor, reference, window, measured, described)
    note = "Measured for display only: it is older than the monitor's first window, so it was not judged."
    return result.model_copy(update={"notes": (note, *result.notes)})


def _result(
    monitor: Monitor,
    reference: Reference,
    window: Span,
    measured: Measurement,
    described: Description,
) -> WindowResult:
    sampled = f"Columns are measured on a seeded sample of {SAMPLED_ROWS:,} of {measured.rows:,} rows."
    return WindowResult(
        monitor=monitor.name,
        start=window.start,
        end=window.end,
        rows=measured.rows,
        reference=reference.id,
        columns=measured.columns,
        classifier=measured.classifier,
        mmd=measured.mmd,
        service=described.service,
        outputs=described.outputs,
        quality=described.quality,
        pressure={},
        findings=(),
        response=Response.NONE,
        notes=(*reference.notes, sampled) if measured.rows > MOST_ROWS else reference.notes,
    )


def _cusum(excursion: Excursion) -> Cusum:
    return Cusum(**excursion.key._asdict(), level=excursion.level, since=excursion.since)


def _pressure(
    excursions: Sequence[Excursion], breached: Sequence[Alarm], now: Measurement
) -> dict[str, float]:
    pressure = dict.fromkeys(now.columns, 0.0)
    for excursion in excursions:
        if excursion.key.signal in OF_ONE_FEATURE and (name := excursion.key.column):
            pressure[name] = max(pressure[name], 1.0 if excursion.alarming else excursion.level)
    return pressure | {alarm.column: 1.0 for alarm in breached if alarm.column in pressure}
