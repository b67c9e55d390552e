"""What is logged of each request."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from monitoring.domain.settings.labels import Task
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.versions import Card
from monitoring.serving.assignment import Assignment
from monitoring.serving.scorers import Request, Scored
from monitoring.sources.values import text_of


class Ticket(NamedTuple):
    """A request that has been given its id and its version."""

    request: Request
    id: Any
    unit: Any
    assignment: Assignment


class Attempt(NamedTuple):
    """One call of one version. The fields are named after the roles that they fill."""

    timestamp: datetime
    latency_ms: float
    model_version: str
    error: bool


class LogRow(NamedTuple):
    inputs: dict[str, Any]
    """Features and segments, by name."""
    roles: dict[str, Any]


def log_rows(
    monitor: Monitor, card: Card | None, attempt: Attempt, tickets: Sequence[Ticket], scored: Sequence[Scored]
) -> list[LogRow]:
    """The inputs are copied, as the caller may change its requests before they are written."""
    names, positive = (*monitor.columns.features, *monitor.columns.segments), _positive(monitor, card)
    shared, rows = attempt._asdict() | {"shadow": False}, []
    for (request, key, unit, (_, control)), answer in zip(tickets, scored, strict=True):
        treated = not control and positive is not None and text_of(answer.prediction) == positive
        roles = {
            **shared,
            **answer._asdict(),
            "id": key,
            "unit": unit,
            "control": control,
            "treated": treated,
        }
        rows.append(LogRow(dict(zip(names, map(request.get, names), strict=True)), roles))
    return rows


def _positive(monitor: Monitor, card: Card | None) -> str | None:
    """The prediction that a caller acts on, as by blocking a payment."""
    if card:
        return card.classes[1] if card.task is Task.BINARY else None
    return text_of(monitor.labels.positive) or "1"
