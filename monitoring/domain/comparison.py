"""The result of comparing two tables."""

from monitoring.domain.columns import ClassifierResult, ColumnResult, MmdResult, ReferenceColumn
from monitoring.domain.findings import Finding
from monitoring.domain.record import Record


class Comparison(Record):
    reference_rows: int
    rows: int
    columns: dict[str, ColumnResult]
    classifier: ClassifierResult
    mmd: MmdResult | None = None
    findings: tuple[Finding, ...]
    """Causes before effects, then the largest change first."""
    notes: tuple[str, ...] = ()
    """What Spia could not see, or had to do another way."""
    reference: dict[str, ReferenceColumn]
    """The reference's side of each of its columns."""
