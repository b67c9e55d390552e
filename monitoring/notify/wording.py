"""What Spia's messages say about incidents and about itself."""

from collections.abc import Sequence
from datetime import datetime, tzinfo

from monitoring.domain.clock import spoken_time
from monitoring.domain.findings import Response, Severity
from monitoring.domain.incidents import Incident
from monitoring.domain.messages import Message
from monitoring.domain.normals import Rest
from monitoring.domain.windows import Span

_MOST_LINES = 8


def incident_news(incident: Incident, what: str, at: datetime, zone: tzinfo) -> Message:
    """`what` has happened to the incident, such as "opened"."""
    news = incident.headline if incident.is_open else _lifetime(incident, zone)
    return Message(
        key=f"incident-{incident.id}-{what.replace(' ', '-')}-{at.timestamp():.0f}",
        title=f"{incident.monitor}: incident {incident.id} {what}: {news}",
        body="\n".join(_evidence(incident, zone) if incident.is_open else [f"It was: {incident.headline}"]),
        severity=incident.severity,
        good_news=not incident.is_open,
        topic="incident",
        page=f"incidents/{incident.id}",
    )


def catch_up_summary(incidents: Sequence[Incident], windows: int, span: Span, zone: tzinfo) -> Message:
    """One message for all the incidents that changed in `span`, of which only the last can be open."""
    last = incidents[-1]
    over = [
        f"Incident {incident.id} {_lifetime(incident, zone)}: {incident.headline}"
        for incident in reversed(incidents)
        if not incident.is_open
    ]
    now = f"incident {last.id} is open: {last.headline}" if last.is_open else "nothing is alarming now"
    critical = any(incident.severity is Severity.CRITICAL for incident in incidents)
    lines = [
        f"From {spoken_time(span.start, zone)} to {spoken_time(span.end, zone)}.",
        *(_evidence(last, zone) if last.is_open else ()),
        *(["Over by now:", *_bullets(over)] if over else ()),
    ]
    return Message(
        key=f"caught-up-{span.end.timestamp():.0f}",
        title=f"{last.monitor}: caught up on {windows:,} windows; {now}",
        body="\n".join(lines),
        severity=Severity.CRITICAL if critical else Severity.WARNING,
        good_news=not last.is_open,
        topic="incident",
        page=f"incidents/{last.id}",
    )


def quality_unwatched(monitor: str, rest: Rest, reason: str) -> Message:
    return Message(
        key=f"resting-{rest.since.timestamp():.0f}",
        title=f"{monitor}: a loss of quality would not alarm",
        body=f"A new reference is overdue: {reason}.\nMeanwhile, check `spia quality` yourself.",
        page=f"monitors/{monitor}",
    )


def cannot_run(monitor: str, cause: str, since: datetime) -> Message:
    return Message(
        key=f"failing-{since.timestamp():.6f}",
        title=f"{monitor}: the monitor cannot run",
        body=f"{cause}\nThe model is not being watched. The next good run catches up on every window.",
        severity=Severity.CRITICAL,
        topic="failing",
        page=f"monitors/{monitor}",
    )


def runs_again(monitor: str, failing_since: datetime, zone: tzinfo) -> Message:
    return Message(
        key=f"running-{failing_since.timestamp():.6f}",
        title=f"{monitor}: the monitor runs again",
        body=f"It had been failing since {spoken_time(failing_since, zone)}.",
        severity=Severity.CRITICAL,
        good_news=True,
        topic="failing",
        page=f"monitors/{monitor}",
    )


def _evidence(incident: Incident, zone: tzinfo) -> list[str]:
    lines = [f"{incident.severity.capitalize()}, since {spoken_time(incident.since, zone)}:"]
    lines += _bullets([finding.message for finding in incident.findings])
    if incident.diagnosis:
        lines.append(incident.diagnosis.summary)
    if incident.response is Response.ROLLBACK:
        lines.append("The newest version failed its release's rule.")
    if incident.awaits_verdict:
        lines.append(f"It awaits your verdict: spia verdict {incident.id} --help")
    return lines


def _lifetime(incident: Incident, zone: tzinfo) -> str:
    return f"lasted from {spoken_time(incident.since, zone)} to {spoken_time(incident.last_alarm_at, zone)}"


def _bullets(lines: Sequence[str]) -> list[str]:
    more = [f"and {len(lines) - _MOST_LINES} more"] if len(lines) > _MOST_LINES else []
    return [f"- {line}" for line in (*lines[:_MOST_LINES], *more)]
