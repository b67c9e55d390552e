"""A change of routing is in effect only once the log's `model_version` shows it."""

from collections import Counter
from datetime import datetime

import numpy as np
from sqlalchemy import Engine

from monitoring.domain.findings import Severity
from monitoring.domain.gates import GateResult, Outcome
from monitoring.domain.messages import Message
from monitoring.domain.releases import UNVERSIONED, Route
from monitoring.domain.rows import Rows, as_time
from monitoring.domain.settings.monitor import Monitor
from monitoring.policy.releases.routing import serving
from monitoring.sources.log import Log
from monitoring.store import audit, outbox, releases
from monitoring.workflows.releases.reading import newest_part, served_rows, since

_SAMPLE = 200


def confirm_routing(engine: Engine, monitor: Monitor, log: Log, now: datetime) -> GateResult:
    """Passes once the newest requests follow the routing. When that is overdue it fails, and alerts once."""
    with engine.connect() as connection:
        route = releases.find_route(connection, monitor.name)
    if not (route and route.confirm_by):
        return GateResult(outcome=Outcome.PASS, reason="no change awaits the log")
    rows = served_rows(log, newest_part(log, since(route.changed_at, now), _SAMPLE))
    rows = _reaching_a_version(rows)[-_SAMPLE:]
    if (late := np.asarray(rows.timestamp) >= as_time(route.confirm_by)).any():
        rows = rows[late]
    result = _judge(route, rows, overdue=now >= route.confirm_by)
    key = f"routing-{route.confirm_by.timestamp():.3f}"
    with engine.begin() as connection:
        releases.lock(connection, monitor.name)
        if releases.find_route(connection, monitor.name) != route:
            return GateResult(outcome=Outcome.WAIT, reason="the routing has just changed again")
        if result.outcome is Outcome.FAIL:
            outbox.queue(connection, monitor.name, _message(route, key, result))
        elif result.outcome is Outcome.PASS:
            releases.save_route(connection, route.model_copy(update={"confirm_by": None}))
            subject = f"routing {route.revision}"
            audit.record(connection, monitor.name, audit.SPIA, "confirmed", subject, result.to_dict())
            if outbox.was_queued(connection, monitor.name, f"{key}-{Outcome.FAIL}"):
                outbox.queue(connection, monitor.name, _message(route, key, result))
    return result


def _reaching_a_version(rows: Rows) -> Rows:
    """A request that failed before any version got it says nothing about the routing."""
    if rows.error is None or rows.model_version is None:
        return rows
    return rows[~(rows.error & rows.model_version.is_null().to_numpy())]


def _judge(route: Route, rows: Rows, overdue: bool) -> GateResult:
    versions = [None] * len(rows) if rows.model_version is None else rows.model_version.to_pylist()
    strays = [name for version in versions if (name := version or UNVERSIONED) not in serving(route)]
    if strays and rows.model_version is None:
        doubt = "without columns.model_version the log cannot show it"
    elif strays:
        stray, count = Counter(strays).most_common(1)[0]
        doubt = f"{stray} still served {count} of the newest {len(rows)} requests"
    elif len(rows) < (1 if overdue else _SAMPLE):
        doubt = f"the log has {len(rows)} requests since the change"
    else:
        return GateResult(outcome=Outcome.PASS, reason=f"the newest {len(rows)} requests follow the routing")
    return GateResult(outcome=Outcome.FAIL if overdue else Outcome.WAIT, reason=doubt)


def _message(route: Route, key: str, result: GateResult) -> Message:
    confirmed = result.outcome is Outcome.PASS
    verb = "now confirms" if confirmed else "does not confirm"
    advice = "" if confirmed else "\nCheck that every service reads spia.routing and logs its model_version."
    return Message(
        key=f"{key}-{result.outcome}",
        title=f"{route.monitor}: the log {verb} the change to {route.champion}",
        body=f"{route.champion} should be the champion, and {result.reason}.{advice}",
        severity=Severity.CRITICAL,
        good_news=confirmed,
        topic="routing",
    )
