"""What the labels mean, and when they may be used."""

from enum import StrEnum

from monitoring.domain.settings.base import Duration, Section


class Task(StrEnum):
    BINARY = "binary"
    MULTICLASS = "multiclass"
    REGRESSION = "regression"


class LabelSettings(Section):
    task: Task | None = None
    """Inferred from the labels when not given."""
    positive: str | float | None = None
    matures_after: Duration | None = None
    absent_means: str | float | None = None
