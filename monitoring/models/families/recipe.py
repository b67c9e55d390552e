"""What every family offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import ClassVar, Protocol, Self

from monitoring.domain.arrays import Array, Floats
from monitoring.domain.settings.retrain import Family
from monitoring.models.examples import Examples
from monitoring.models.imbalance import balanced


class Estimator(Protocol):
    def predict(self, matrix: Array) -> Floats:
        """One column for a positive class or a regression's value; otherwise one for each class."""

    def dump(self) -> bytes: ...


@dataclass(frozen=True, kw_only=True)
class Recipe(ABC):
    """The settings of one fit."""

    family: ClassVar[Family]
    measure: ClassVar[str]
    """What `size` counts."""

    balance: float = 0.0
    smote: bool = False

    def fit(self, examples: Examples, watched: Examples | None = None, threads: int = 1) -> Estimator:
        """Boosting stops early once it no longer improves on `watched`."""
        watched = watched and balanced(watched, self.balance)
        return self._fit(balanced(examples, self.balance, self.smote), watched, threads)

    @property
    def builds_on_older_rows(self) -> bool:
        """Whether it starts from a fit on the rows before a change."""
        return False

    @property
    def settings(self) -> dict[str, float]:
        return {field.name: float(getattr(self, field.name) or 0) for field in fields(self) if field.repr}

    @property
    @abstractmethod
    def size(self) -> float:
        """Its place on the capacity curve."""

    @abstractmethod
    def resized(self, rows: int) -> Sequence[Self]:
        """The same recipe from far too small to far too large for so many rows."""

    def settled(self, fitted: Sequence[Estimator]) -> Self:
        """With whatever these fits found by stopping early written in."""
        return self

    def final(self, growth: float) -> Self:
        """For the last fit, on `growth` times the rows that the search had, where time matters less."""
        return self

    @abstractmethod
    def _fit(self, examples: Examples, watched: Examples | None, threads: int) -> Estimator: ...
