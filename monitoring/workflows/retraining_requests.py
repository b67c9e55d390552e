"""Ask for a retraining. The request is a row, and `spia_retrain` or the team's own DAG follows it."""

from datetime import UTC, datetime

from sqlalchemy import Connection

from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.versions import Cause, Retraining
from monitoring.policy.retraining import may_start, period_is_due
from monitoring.store import audit, retrainings


def retraining_is_due(connection: Connection, monitor: Monitor, now: datetime) -> bool:
    """Whether `retrain.every` has passed since the newest version."""
    if not (monitor.retrain and monitor.retrain.every):
        return False
    return period_is_due(monitor.retrain, retrainings.last_trained(connection, monitor.name) or now, now)


def request_retraining(
    connection: Connection,
    monitor: Monitor,
    cause: Cause,
    key: str,
    actor: str = audit.SPIA,
    now: datetime | None = None,
) -> Retraining | None:
    """Open a request, in the transaction of its cause.

    None where nothing new starts: the key has asked before, a request is open, or no person asked and
    the settings or the cool-down say no.
    """
    now = now or datetime.now(UTC)
    last = next(iter(retrainings.list_retrainings(connection, monitor.name, limit=1)), None)
    if not may_start(cause, monitor.retrain, last, now):
        return None
    if request := retrainings.open_retraining(connection, monitor.name, key, cause, actor, now):
        evidence = {"cause": cause, "key": key}
        audit.record(connection, monitor.name, actor, "requested", f"retraining {request.id}", evidence)
    return request
