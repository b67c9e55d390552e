"""An incident: all that alarms on one monitor, from the first finding to the recovery."""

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


class Trouble(StrEnum):
    """The kinds of finding that call for different work. One that is new to an incident is news."""

    OUTAGE = "outage"
    DATA_FAULT = "data_fault"
    LATENCY = "latency"
    LOSS = "loss"
    DRIFT = "drift"
    RELEASE = "release"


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
    """Those of the newest window that had any."""
    diagnosis: Diagnosis | None = None
    troubles: dict[Trouble, Moment]
    """Each kind that it has shown, and since when."""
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
    def headline(self) -> str:
        more = len(self.findings) - 1
        return self.findings[0].message + (f" (and {more} more)" if more else "")

    def changed(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)
