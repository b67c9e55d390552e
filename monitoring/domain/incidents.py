"""An incident: all that alarms on one monitor, from the first finding to the recovery."""

from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from monitoring.domain.diagnosis import Diagnosis
from monitoring.domain.findings import Finding, Response, Severity
from monitoring.domain.record import Moment, Record


class Verdict(StrEnum):
    PIPELINE_BUG = "pipeline_bug"
    BENIGN = "benign"
    CONCEPT_SHIFT = "concept_shift"
    FALSE_ALARM = "false_alarm"

    @property
    def effect(self) -> str:
        return {
            Verdict.PIPELINE_BUG: "its windows stay out of training and references",
            Verdict.BENIGN: "what was still alarming is accepted as the new normal",
            Verdict.CONCEPT_SHIFT: "a retraining is requested, unless one is under way",
            Verdict.FALSE_ALARM: "it is recorded, and its windows count as sound data",
        }[self]


class Trouble(StrEnum):
    """The kinds of finding that call for different work. One that is new to an incident is news."""

    TRAFFIC = "traffic"
    ERRORS = "errors"
    DATA_FAULT = "data_fault"
    LATENCY = "latency"
    LOSS = "loss"
    DRIFT = "drift"
    RELEASE = "release"


class Peak(Record):
    """An incident's gravest window."""

    start: Moment
    findings: tuple[Finding, ...]
    diagnosis: Diagnosis | None = None


class Incident(Record):
    """Its times, but for the silence, are on the log's clock: a replay finds the same ones."""

    id: int | None = None
    """Null until it is stored."""
    monitor: str
    since: Moment
    """The estimated start of the change."""
    opened_at: Moment
    last_alarm_at: Moment
    """The end of the newest window with a finding."""
    resolved_at: Moment | None = None
    severity: Severity
    """The highest so far."""
    response: Response
    """The highest step of the pyramid so far."""
    findings: tuple[Finding, ...]
    """Those of the newest window that had any; once it is resolved, those of its peak."""
    diagnosis: Diagnosis | None = None
    peak: Peak | None = None
    troubles: dict[Trouble, Moment]
    """Each kind that it has shown, and since when."""
    broken_columns: tuple[str, ...] = ()
    """Those that have shown a data fault."""
    acknowledged_by: str | None = None
    silenced_until: Moment | None = None
    verdict: Verdict | None = None
    verdict_by: str | None = None
    note: str = ""
    """What was said with the verdict."""

    @property
    def is_open(self) -> bool:
        return self.resolved_at is None

    @property
    def awaits_verdict(self) -> bool:
        return self.is_open and self.response is not Response.ALERT and self.verdict is None

    @property
    def is_data_fault(self) -> bool:
        """A person's verdict outranks what the findings look like."""
        return self.verdict is Verdict.PIPELINE_BUG if self.verdict else Trouble.DATA_FAULT in self.troubles

    @property
    def subject(self) -> str:
        """Its name in the audit trail."""
        return f"incident {self.id}"

    @property
    def headline(self) -> str:
        more = len(self.findings) - 1
        return self.findings[0].message + (f" (and {more} more)" if more else "")

    @property
    def evidence(self) -> dict[str, Any]:
        """What the audit trail keeps of it."""
        findings = [finding.message for finding in self.findings]
        return {
            "as_of": self.last_alarm_at,
            "severity": self.severity,
            "response": self.response,
            "findings": findings,
        }

    def is_silenced(self, now: datetime) -> bool:
        return self.silenced_until is not None and now < self.silenced_until

    def resolved(self, at: datetime) -> Self:
        """It is remembered by its peak, since its last windows show only an alarm dying down."""
        telling = self.peak or self
        return self.changed(resolved_at=at, findings=telling.findings, diagnosis=telling.diagnosis)

    def changed(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)
