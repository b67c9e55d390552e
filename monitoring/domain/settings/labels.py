"""What the labels mean, and when they may be used."""

from enum import StrEnum
from typing import Self

from pydantic import PositiveFloat, model_validator

from monitoring.domain.settings.base import Duration, Section


class Task(StrEnum):
    BINARY = "binary"
    MULTICLASS = "multiclass"
    REGRESSION = "regression"


class Costs(Section):
    """What each mistake of a binary model costs, in any one unit."""

    false_positive: PositiveFloat = 1.0
    false_negative: PositiveFloat = 1.0


class LabelSettings(Section):
    task: Task | None = None
    """Inferred from the labels and predictions when not given."""
    positive: str | float | None = None
    """The class that `score` is the probability of. Every other label is a negative."""
    matures_after: Duration | None = None
    """A row's label counts only once the row is this old, since early labels are not a fair sample."""
    absent_means: str | float | None = None
    """The label of a mature row that has none. Unset, such a row is left out."""
    costs: Costs | None = None
    """Retraining sets its threshold by them, and the shadow gate weighs mistakes by them."""

    @model_validator(mode="after")
    def _fits_the_task(self) -> Self:
        for key in ("positive", "costs"):
            if getattr(self, key) is not None and self.task not in (None, Task.BINARY):
                raise ValueError(f"{key} is for a binary task, but task is {self.task}; remove one of them")
        if self.task is Task.REGRESSION and isinstance(self.absent_means, str):
            raise ValueError(f"absent_means must be a number in a regression, but is {self.absent_means!r}")
        return self
