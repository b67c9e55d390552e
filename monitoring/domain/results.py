"""The result of one window."""

from monitoring.domain.columns import ClassifierResult, ColumnResult
from monitoring.domain.diagnosis import Diagnosis
from monitoring.domain.findings import Finding, Response, Signal
from monitoring.domain.normals import Rest
from monitoring.domain.quality import OutputsResult, Quality, ServiceResult
from monitoring.domain.record import Moment, Record
from monitoring.domain.windows import Span


class Cusum(Record):
    """A CUSUM that is off zero."""

    signal: Signal
    statistic: str
    column: str | None
    detail: str | None
    level: float
    """The sum as a share of its limit."""
    since: Moment
    """The estimated start of the change: the first window after the sum was last zero."""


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
    quality_rest: Rest | None = None
    """While it is set, quality is measured, but no loss raises a finding."""
    cusum: tuple[Cusum, ...] = ()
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
