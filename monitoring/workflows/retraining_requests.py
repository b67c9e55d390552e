"""Ask for a retraining. The request is a row, and `spia_retrain` or the team's own DAG follows it."""

from datetime import UTC, datetime

from sqlalchemy import Connection

from monitoring.domain.incidents import Incident
from monitoring.domain.messages import Message
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.versions import Cause, Retraining, RetrainingState
from monitoring.policy.retraining import due_cause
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
    if not monitor.retrain:
        return False
    last = next(iter(retrainings.list_retrainings(connection, monitor.name, limit=1)), None)
    trained = retrainings.last_trained(connection, monitor.name) or now
    if loss and due_cause(monitor.retrain, True, trained, last, now) is Cause.LOSS:
        key = f"incident {loss.id}"
        if request_retraining(connection, monitor.name, Cause.LOSS, key, audit.SPIA, now):
            return True
    if due_cause(monitor.retrain, False, trained, last, now):
        key = f"period from {trained.astimezone(UTC).isoformat()}"
        return bool(request_retraining(connection, monitor.name, Cause.PERIOD, key, audit.SPIA, now))
    return False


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
