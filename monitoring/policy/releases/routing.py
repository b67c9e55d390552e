"""The routing that a release calls for."""

from datetime import datetime, timedelta
from typing import Any

from monitoring.domain.releases import Release, Route, Stage


def route_for(route: Route | None, release: Release, now: datetime) -> Route | None:
    """`route` itself if the release changes nothing."""
    if release.stage is Stage.PROMOTED:
        return with_champion(route, release, release.challenger, release.champion, now)
    if release.is_open and release.champion:
        trial = {"challenger": release.challenger, "share": release.share, "salt": f"release-{release.id}"}
        return _rerouted(route, release, now, champion=release.champion, **trial)
    return route and _rerouted(route, release, now, champion=route.champion, challenger=None, share=0.0)


def with_champion(
    route: Route | None, release: Release, champion: str, standby: str | None, now: datetime
) -> Route:
    return _rerouted(route, release, now, champion=champion, standby=standby, challenger=None, share=0.0)


def changed(route: Route, now: datetime, **changes: Any) -> Route:
    if (after := route.model_copy(update=changes)) == route:
        return route
    return after.model_copy(update={"revision": route.revision + 1, "changed_at": now})


def serving(route: Route) -> set[str]:
    return {route.champion, route.challenger} if route.challenger and route.share else {route.champion}


def _rerouted(route: Route | None, release: Release, now: datetime, **changes: Any) -> Route:
    if route is None:
        return Route(monitor=release.monitor, changed_at=now, **changes)
    after = changed(route, now, **changes)
    if serving(route) <= serving(after):
        return after
    grace = release.rules.confirm_within + (release.plan.batch or timedelta(0))
    return after.model_copy(update={"confirm_by": now + grace})
