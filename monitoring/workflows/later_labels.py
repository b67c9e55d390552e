"""Labels come late, so what a reference learns from them is learned again as they do.

That happens at fixed moments on the log's clock, and so in the same window live and in a replay.
"""

from dataclasses import replace
from datetime import datetime, timedelta

from monitoring.domain.errors import InputError
from monitoring.domain.findings import FROM_LABELS
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.policy.alarms.baseline import learn_baseline
from monitoring.policy.alarms.budget import Budget
from monitoring.policy.alarms.calendar import Calendar
from monitoring.policy.alarms.history import History
from monitoring.policy.quality.outcomes import learn_outcomes
from monitoring.sources.log import Log
from monitoring.workflows.quality.feed import reference_readings
from monitoring.workflows.reference import Reference
from monitoring.workflows.reference_rows import read_reference

_AGES = tuple(timedelta(days=days) for days in (1, 7, 30, 90))
_WORTHWHILE_GROWTH = 1.02
_PRUNED = (
    "the reference's rows were gone from the source before all their labels had come, so those are not used; "
    "keep them longer, or choose a newer reference"
)


def labels_date(monitor: Monitor, reference: Reference, window: Span) -> datetime:
    """The moment whose labels the reference must have for this window."""
    complete = reference.outcomes.timing.arrived * _WORTHWHILE_GROWTH >= 1
    if complete or not monitor.columns.label or not reference.span:
        return reference.labels_as_of
    moments = (reference.span.end + age for age in (*_AGES, monitor.labels.matures_after) if age)
    return max([reference.labels_as_of, *(moment for moment in moments if moment <= window.start)])


def with_labels_as_of(monitor: Monitor, reference: Reference, log: Log, as_of: datetime) -> Reference:
    """What the reference says of the inputs, the scores and the service stays as it is."""
    reference, old = replace(reference, labels_as_of=as_of), reference.outcomes
    try:
        source = read_reference(monitor, log, reference.asked_for, reference.left_out)
    except InputError:
        source = None
    finally:
        log.kinds = reference.kinds
    if not source or source.rows * _WORTHWHILE_GROWTH < reference.rows:
        return replace(reference, notes=tuple(dict.fromkeys([*reference.notes, _PRUNED])))

    outcomes = learn_outcomes(source.sample, monitor, as_of)
    if outcomes.timing.arrived <= old.timing.arrived * _WORTHWHILE_GROWTH:
        return reference
    baseline = reference.baseline
    history = History.of(source.windows, reference_readings(outcomes, monitor, log, source, as_of))
    if history.watchlist:
        learned, _ = learn_baseline(history, Calendar.of(monitor), Budget.of(monitor))
        baseline = baseline.replacing(FROM_LABELS, learned)
    notes = (*(note for note in reference.notes if note not in old.notes), *outcomes.notes)
    return replace(reference, outcomes=outcomes, baseline=baseline, notes=notes)
