"""Findings in words, for a task's log and for the person who is asked for a verdict."""

from collections.abc import Iterator
from datetime import tzinfo

from monitoring.domain.clock import spoken_time
from monitoring.domain.findings import Finding
from monitoring.domain.incidents import Incident, Verdict
from monitoring.domain.results import WindowResult
from monitoring.orchestration.common import base_url
from monitoring.orchestration.questions import quoted

_DISTANCES = {"ks": "KS", "psi": "PSI", "wasserstein": "Wasserstein", "missing_rate": "missing share"}


def alert_lines(result: WindowResult, zone: tzinfo) -> Iterator[str]:
    yield f"{result.monitor}: {result.rows:,} rows from {spoken_time(result.start, zone)}."
    for finding in result.findings:
        yield f"{_sentence(finding)} {_distances(result, finding)}".strip()
    if result.diagnosis:
        yield result.diagnosis.summary
    yield from result.notes
    yield f"Charts: {base_url()}/spia/monitors/{result.monitor}"


def incident_brief(incident: Incident) -> str:
    """Markdown."""
    findings = "\n".join(f"- {quoted(_sentence(finding))}" for finding in incident.findings)
    cause = quoted(incident.diagnosis.summary) if incident.diagnosis else ""
    verdicts = "\n".join(f"- `{verdict}`: {verdict.effect}" for verdict in Verdict)
    return "\n\n".join(
        [cause, findings, f"[See the charts]({base_url()}/spia/incidents/{incident.id})", verdicts]
    )


def _sentence(finding: Finding) -> str:
    return f"{finding.signal} ({finding.severity}): {finding.message}"


def _distances(result: WindowResult, finding: Finding) -> str:
    column = result.columns.get(finding.column or "")
    values = {label: getattr(column, name, None) for name, label in _DISTANCES.items()}
    known = ", ".join(f"{label} {value:.3g}" for label, value in values.items() if value is not None)
    return f"[{known}]" if known else ""
