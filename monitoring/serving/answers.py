"""What a Router gives back."""

from dataclasses import dataclass
from typing import Any

from monitoring.domain.record import Record


@dataclass(frozen=True)
class Answer:
    id: Any
    """The request's, or a new one. Labels find their row by it."""
    version: str
    """The one that answered: the champion, if the challenger failed."""
    score: float | None
    prediction: Any
    class_scores: dict[str, float] | None
    control: bool
    """Leave this request untreated, whatever the prediction."""


class RouterStatus(Record):
    monitor: str
    champion: str
    challenger: str | None
    share: float
    revision: int
    routing_age_seconds: float
    logged: int
    waiting: int
    lost: int
    problems: tuple[str, ...]
