"""Ask for a retraining. The request is a row, and `spia_retrain` or the team's own DAG follows it."""

from datetime import UTC, datetime

from sqlalchemy import Connection

from monitoring.domain.incidents import Incident
from monitoring.domain.messages import Message
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.versions import Cause, Retraining, RetrainingState
from monitoring.policy.retraining import has_cooled_down, period_is_over
from monitoring.store import audit, outbox, retrainings


def request_retraining(
    connection: Connection, monitor: str, cause: Cause, key: str, actor: str, now: datetime | None = None
) -> Retraining | None:
    """Open a request in the transaction of its cause. None if one is open, or `key` has its candidate."""
    request = retrainings.open_retraining(connection, monitor, key, cause, actor, now or datetime.now(UTC))
    if request:
        evidence = {"cause": cause, "for": key}
        audit.record(connection, monitor, actor, "requested", f"retraining {request.id}", evidence)
    return request


def request_if_due(connection: Connection, monitor: Monitor, now: datetime, loss: Incident | None) -> bool:
    """Ask for what the `retrain` section calls for. `loss` is an incident that labels have confirmed."""
    if not (settings := monitor.retrain):
        return False
    last = next(iter(retrainings.list_retrainings(connection, monitor.name, limit=1)), None)
    if not has_cooled_down(settings, last, now):
        return False

    def request(cause: Cause, key: str) -> bool:
        return request_retraining(connection, monitor.name, cause, key, audit.SPIA, now) is not None

    if loss and settings.on_loss and request(Cause.LOSS, loss.subject):
        return True
    trained = retrainings.last_trained(connection, monitor.name) or now
    period = f"period from {trained.astimezone(UTC).isoformat()}"
    return period_is_over(settings, trained, now) and request(Cause.PERIOD, period)


def give_up(connection: Connection, request: Retraining, state: RetrainingState, reason: str) -> None:
    """End a request without a candidate, and say so. One that has ended already stays as it is."""
    name = request.monitor
    if retrainings.get_retraining(connection, name, request.id).state is not RetrainingState.OPEN:
        return
    retrainings.finish_retraining(connection, name, state, datetime.now(UTC), reason=reason)
    audit.record(connection, name, audit.SPIA, state, f"retraining {request.id}", {"reason": reason})
    message = Message(
        key=f"retraining-{request.id}",
        title=f"{name}: retraining {state}",
        body=f"There is no candidate: {reason}.",
        page=f"monitors/{name}",
    )
    outbox.queue(connection, name, message)
