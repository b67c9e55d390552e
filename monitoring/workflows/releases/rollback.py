"""Taking a version out of the traffic, in one transaction that needs neither Airflow nor the log."""

from datetime import UTC, datetime

from sqlalchemy import Connection, Engine

from monitoring.domain.errors import RefusedError
from monitoring.domain.gates import Outcome
from monitoring.domain.releases import Release, Route, Stage
from monitoring.policy.releases import stages
from monitoring.policy.releases.routing import with_champion
from monitoring.store import audit, references, releases
from monitoring.workflows.releases.changes import publish_route, record_entry


def roll_back(
    engine: Engine,
    monitor: str,
    actor: str,
    note: str = "",
    to: str | None = None,
    revision: int | None = None,
    request: str | None = None,
) -> Route:
    """Stop a challenger that serves, or else bring back the previous champion.

    Parameters
    ----------
    to
        Bring back this earlier champion instead.
    revision
        Refuse unless the routing is still the one that the person saw.
    request
        Names the request, so that a retry of it does not roll back further.
    """
    with engine.begin() as connection:
        releases.lock(connection, monitor)
        if not (route := releases.find_route(connection, monitor)):
            raise RefusedError(f"Spia has released nothing for {monitor}, so there is nothing to roll back")
        if request and releases.was_requested(connection, monitor, request):
            return route
        if revision not in (None, route.revision):
            raise RefusedError(f"the routing of {monitor} has changed since you saw it; look again")
        to = to or (route.champion if route.share else route.standby)
        reason = f"rolled back by {actor}"
        return _roll_back(connection, route, to, reason, datetime.now(UTC), actor, note, request)


def roll_back_on(connection: Connection, monitor: str, now: datetime) -> bool:
    """Roll back the champion if it has failed its watch. False if someone has changed it meanwhile."""
    releases.lock(connection, monitor)
    route, promotions = releases.find_route(connection, monitor), releases.promotions(connection, monitor)
    look = promotions[-1].look if promotions else None
    if not (route and look and look.result.outcome is Outcome.FAIL):
        return False
    reason = f"clearly worse after its promotion: {look.result.reason}"
    _roll_back(connection, route, promotions[-1].champion, reason, now)
    return True


def _roll_back(
    connection: Connection,
    route: Route,
    to: str | None,
    reason: str,
    now: datetime,
    actor: str = audit.SPIA,
    note: str = "",
    request: str | None = None,
) -> Route:
    promotions = releases.promotions(connection, route.monitor)
    if to is None or (to == route.champion and not route.share):
        standing = f"{route.champion} serves all of {route.monitor}"
        raise RefusedError(f"{standing}, and there is nothing to roll back to")
    kept = _kept(promotions, route, to)
    undone = promotions[len(kept) :]
    # Its evidence and its approval were against a champion that is leaving.
    if under_way := releases.open_release(connection, route.monitor):
        undone.append(under_way)
    for release in reversed(undone):
        if release.is_open and not release.share:
            after = stages.ended(release, Stage.REPLACED, f"its champion was {reason}", now)
        else:
            after = stages.ended(release, Stage.ROLLED_BACK, reason, now)
        releases.save_release(connection, after)
        record_entry(connection, after, actor, note, request=request)
        if release.promoted_at:
            references.withdraw(connection, route.monitor, release.subject)
    restored = with_champion(route, undone[0], to, kept[-1].champion if kept else None, now)
    publish_route(connection, route, restored, f"{undone[0].subject}: {Stage.ROLLED_BACK}")
    return restored


def _kept(promotions: list[Release], route: Route, to: str) -> list[Release]:
    """The promotions that still stand once `to` is the champion again."""
    if to == route.champion:
        return promotions
    if places := [place for place, release in enumerate(promotions) if release.champion == to]:
        return promotions[: places[-1]]
    earlier = ", ".join(release.champion for release in promotions if release.champion) or "none"
    raise RefusedError(
        f"{to} is not an earlier champion of {route.monitor} (those are: {earlier}); "
        f"`spia release promote {route.monitor} {to}` would make it one"
    )
