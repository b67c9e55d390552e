"""How a monitor moves to a new normal.

A few hours of rows make a poor reference: they know nothing of nights or weekends. So the old reference
goes on watching all that has not changed, and only the accepted findings are held back, until the new
normal is old enough to learn from.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from monitoring.domain.findings import Finding, Severity, Signal
from monitoring.domain.incidents import Incident, Trouble, Verdict
from monitoring.domain.normals import Accepted, NewNormal, Rest
from monitoring.domain.results import WindowResult
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.policy.incidents import trouble_of

_OUTPUTS = (Accepted(signal=Signal.SCORE), Accepted(signal=Signal.LABEL_SHIFT))
_JOINT = tuple(Accepted(signal=signal) for signal in (Signal.CLASSIFIER, Signal.MMD, Signal.DEPENDENCE))
_QUALITY = Accepted(signal=Signal.QUALITY)
_FULL_LENGTH = timedelta(days=28)

NEW_VERSION = (*_OUTPUTS, _QUALITY)
"""What a promotion changes."""


def accepted_by_verdict(findings: Sequence[Finding]) -> tuple[Accepted, ...]:
    """The findings themselves, and what a shift in the inputs is bound to set off later."""
    accepted: list[Accepted] = []
    for finding in findings:
        if trouble_of(finding) in (Trouble.DRIFT, Trouble.DATA_FAULT):
            shape = (Signal.DISTRIBUTION, Signal.TAIL) if finding.column else ()
            accepted += [
                Accepted(signal=signal, column=finding.column, data_fault=finding.data_fault)
                for signal in (finding.signal, *shape)
            ]
            accepted += [*_JOINT, *_OUTPUTS]
        elif finding.signal is not Signal.RELEASE:
            accepted.append(Accepted.model_validate(finding, from_attributes=True))
    return tuple(dict.fromkeys(accepted))


def accepted_by_promotion(incident: Incident | None) -> tuple[Accepted, ...]:
    """A version that answers a concept shift has learnt the inputs that came with it.

    Were their drift to go on alarming, the open incident would keep the new reference from being learned.
    """
    findings = incident.findings if incident and incident.verdict is Verdict.CONCEPT_SHIFT else ()
    drift = [finding for finding in findings if trouble_of(finding) is Trouble.DRIFT]
    return tuple(dict.fromkeys([*NEW_VERSION, *accepted_by_verdict(drift)]))


def hold_back(result: WindowResult, normals: Sequence[NewNormal]) -> WindowResult:
    """Turn the findings that a new normal expects into a note."""
    for normal in normals:
        if result.end <= normal.since:
            continue
        held = [f for f in result.findings if any(_covers(kind, f, result.rows) for kind in normal.accepted)]
        if held:
            names = ", ".join(dict.fromkeys(finding.column or finding.signal for finding in held))
            until = "until a new reference is learned"
            note = f"expected since {normal.cause}, and not alarmed on {until}: {names}"
            kept = tuple(finding for finding in result.findings if finding not in held)
            result = result.model_copy(update={"findings": kept, "notes": (*result.notes, note)})
    return result


def mark_rest(result: WindowResult, normals: Sequence[NewNormal], incident: Incident | None) -> WindowResult:
    """Say so where the lack of a quality finding is no sign of health."""
    normal = next((one for one in normals if _QUALITY in one.accepted and one.since < result.end), None)
    if not normal:
        return result
    rest = Rest(cause=normal.cause, since=normal.since)
    notes = (*result.notes, why_quality_rests(rest, incident))
    return result.model_copy(update={"quality_rest": rest, "notes": notes})


def why_quality_rests(rest: Rest, incident: Incident | None) -> str:
    blocked = f", which cannot be while incident {incident.id} is open" if incident else ""
    return f"the quality alarm rests since {rest.cause}, until a new reference is learned{blocked}"


def is_overdue(monitor: Monitor, rest: Rest, now: datetime) -> bool:
    return span_to_learn(monitor, rest.since, None, now) is not None


def _covers(kind: Accepted, finding: Finding, rows: int) -> bool:
    return (
        kind.signal is finding.signal
        and kind.column in (None, finding.column)
        and (kind.data_fault or not finding.data_fault)
        and kind.severity in (Severity.CRITICAL, finding.severity)
        # No verdict makes it normal to have no traffic at all.
        and (rows > 0 or finding.signal is not Signal.VOLUME)
    )


def span_to_learn(
    monitor: Monitor, since: datetime, learned_at: datetime | None, now: datetime
) -> Span | None:
    """The rows for a reference that is due by `now`, if one is, for the new normal that began at `since`.

    One is learned as soon as the new normal is old enough, and another when it is as long as the monitor's
    own reference.
    """
    first = max(monitor.incidents.relearn_after, monitor.window)
    full = max(first, monitor.reference_span.length if monitor.reference_span else _FULL_LENGTH)
    # The window in which the change began still holds rows from before it.
    start = monitor.grid.window_at(since).end
    if any((learned_at or start) < start + age <= now for age in (first, full)):
        return Span(start, min(now, start + full))
    return None
