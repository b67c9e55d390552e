"""Findings in words, for a task's log and for the person who is asked for a verdict."""

from collections.abc import Iterator
from datetime import tzinfo

from airflow.sdk import conf

from monitoring.domain.clock import spoken_time
from monitoring.domain.findings import Finding
from monitoring.domain.incidents import Incident
from monitoring.domain.results import WindowResult
from monitoring.orchestration.questions import quoted

_DISTANCES = {"ks": "KS", "psi": "PSI", "wasserstein": "Wasserstein", "missing_rate": "missing share"}
_VERDICTS = """
| Verdict | What Spia does |
|---|---|
| `pipeline_bug` | keeps these windows out of training and references |
| `benign` | accepts the new normal |
| `concept_shift` | retrains |
| `false_alarm` | records it |
"""


def alert_lines(result: WindowResult, zone: tzinfo) -> Iterator[str]:
    yield f"{result.monitor}: {result.rows:,} rows from {spoken_time(result.start, zone)}."
    for finding in result.findings:
        yield f"{_sentence(finding, zone)} {_distances(result, finding)}".strip()
    if result.diagnosis:
        yield result.diagnosis.summary
    yield from result.notes
    yield f"Charts: {_dashboard()}monitors/{result.monitor}"


def incident_brief(incident: Incident, zone: tzinfo) -> str:
    """Markdown."""
    findings = "\n".join(f"- {quoted(_sentence(finding, zone))}" for finding in incident.findings)
    cause = quoted(incident.diagnosis.summary) if incident.diagnosis else ""
    return f"{cause}\n\n{findings}\n\n[See the charts]({_dashboard()}incidents/{incident.id})\n{_VERDICTS}"


def _sentence(finding: Finding, zone: tzinfo) -> str:
    since = f", since {spoken_time(finding.since, zone)}" if finding.since else ""
    return f"{finding.severity} ({finding.signal}{since}): {finding.message}"


def _distances(result: WindowResult, finding: Finding) -> str:
    column = result.columns.get(finding.column or "")
    values = {label: getattr(column, name, None) for name, label in _DISTANCES.items()}
    known = ", ".join(f"{label} {value:.3g}" for label, value in values.items() if value is not None)
    return f"[{known}]" if known else ""


def _dashboard() -> str:
    return f"{(conf.get('api', 'base_url', fallback='') or '').rstrip('/')}/spia/"
