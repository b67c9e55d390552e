"""The likely cause of what is alarming."""

from enum import StrEnum

from monitoring.domain.record import Record


class Cause(StrEnum):
    DATA_FAULT = "data_fault"
    COVARIATE_SHIFT = "covariate_shift"
    LABEL_SHIFT = "label_shift"
    CONCEPT_SHIFT = "concept_shift"
    NOT_YET_KNOWN = "not_yet_known"


class DriftedColumn(Record):
    column: str
    dependence: float | None
    """The share of the score's variance that this column accounts for in the reference."""


class Segment(Record):
    column: str
    value: str

    def __str__(self) -> str:
        return f"{self.column} = {self.value}"


class Diagnosis(Record):
    """A cause with its evidence."""

    cause: Cause
    summary: str
    """One sentence: the cause, and what to do about it."""
    evidence: tuple[str, ...] = ()
    columns: tuple[DriftedColumn, ...] = ()
    """Those that the score depends on most come first."""
    segments: tuple[Segment, ...] = ()
    """Where the change is concentrated. Empty if it is everywhere."""
