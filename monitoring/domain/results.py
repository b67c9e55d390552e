"""The result of one window."""

from monitoring.domain.columns import ClassifierResult, ColumnResult
from monitoring.domain.diagnosis import Diagnosis
from monitoring.domain.findings import Finding, Response, Signal
from monitoring.domain.quality import OutputsResult, Quality, ServiceResult
from monitoring.domain.record import Moment, Record
from monitoring.domain.windows import Span


class Trace(Record):
    """One watched statistic in one window: its value, its expected band and its CUSUM."""

    signal: Signal
    column: str | None
    statistic: str
    detail: str | None
    value: float | None
    expected: float | None
    low: float | None
    high: float | None
    cusum: float
    """The sum as a share of its limit: 1 or more alarms."""
    since: Moment | None
    """When the sum last left zero."""


class WindowResult(Record):
    monitor: str
    start: Moment
    end: Moment
    rows: int
    late_rows: int = 0
    """Rows that arrived after the window was judged."""
    reference: str
    """The id of the reference that the window was compared with."""
    columns: dict[str, ColumnResult]
    classifier: ClassifierResult
    mmd: float | None = None
    service: ServiceResult | None = None
    outputs: OutputsResult | None = None
    quality: Quality | None = None
    pressure: dict[str, float]
    """For each feature, its highest CUSUM as a share of the limit."""
    findings: tuple[Finding, ...]
    diagnosis: Diagnosis | None = None
    response: Response
    notes: tuple[str, ...] = ()
    """What Spia could not see, or had to do another way."""

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)
