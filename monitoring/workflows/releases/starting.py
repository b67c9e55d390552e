"""Starting a release, or promoting a version without one."""

from datetime import UTC, datetime

from sqlalchemy import Connection, Engine

from monitoring.domain.errors import RefusedError
from monitoring.domain.messages import Message
from monitoring.domain.releases import Plan, Release, Stage
from monitoring.domain.settings.monitor import Monitor
from monitoring.policy.releases import stages
from monitoring.policy.releases.routing import changed
from monitoring.store import outbox, registry, releases
from monitoring.workflows.releases.changes import publish_route, record_change, record_entry


def start_release(
    engine: Engine, monitor: Monitor, version: str | None, actor: str, note: str = ""
) -> Release:
    """Of `version`, or else of the newest. It replaces a release whose challenger does not serve yet."""
    with engine.begin() as connection:
        releases.lock(connection, monitor.name)
        return _start(connection, monitor, version or _newest_version(connection, monitor.name), actor, note)


def offer_candidate(connection: Connection, monitor: Monitor, version: str, actor: str) -> Release | None:
    """Start the release of a new version if the monitor allows it. A repeat starts nothing."""
    releases.lock(connection, monitor.name)
    tried = any(release.challenger == version for release in releases.list_releases(connection, monitor.name))
    if tried or not monitor.release.automatic:
        return None
    try:
        return _start(connection, monitor, version, actor, "")
    except RefusedError as refusal:
        command = f"spia release start {monitor.name} {version}"
        body = f"It has not entered shadow: {refusal}. Then run `{command}`."
        title = f"{monitor.name}: {version} waits its turn"
        outbox.queue(connection, monitor.name, Message(key=f"unreleased-{version}", title=title, body=body))
        return None


def promote(engine: Engine, monitor: Monitor, version: str, actor: str, note: str = "") -> Release:
    """Make `version` the champion at once, on a person's word and with no gate."""
    with engine.begin() as connection:
        releases.lock(connection, monitor.name)
        route = releases.find_route(connection, monitor.name)
        release = _start(connection, monitor, version, actor, note)
        forced = release.model_copy(update={"approved_by": actor})
        if release.stage is Stage.PLANNING:
            plan = Plan(batch=monitor.window if monitor.batch else None)
            forced = forced.model_copy(update={"champion": route and route.champion, "plan": plan})
        forced = stages.promoted(forced, f"promoted by {actor} without its gates", datetime.now(UTC))
        record_change(connection, release, forced, actor, note)
        follow_control_share(connection, monitor, forced.since)
        return forced


def follow_control_share(connection: Connection, monitor: Monitor, now: datetime) -> None:
    """Carry the monitor file's control slice into the routing. Call it under the release lock."""
    if route := releases.find_route(connection, monitor.name):
        after = changed(route, now, control_share=monitor.release.control_share)
        publish_route(connection, route, after, "release.control_share changed")


def _newest_version(connection: Connection, monitor: str) -> str:
    champions = {release.champion for release in releases.list_releases(connection, monitor)}
    names = [known.version for known in registry.list_versions(connection, monitor)]
    if not (candidates := [name for name in names if name not in champions]):
        raise RefusedError(f"{monitor} has no new version; make one with `spia retrain` or `spia models add`")
    return candidates[-1]


def _start(connection: Connection, monitor: Monitor, version: str, actor: str, note: str) -> Release:
    registry.get_version(connection, monitor.name, version)
    now = datetime.now(UTC)
    if (route := releases.find_route(connection, monitor.name)) and route.champion == version:
        raise RefusedError(f"{version} is the champion of {monitor.name} already")
    if older := releases.open_release(connection, monitor.name):
        if older.challenger == version:
            return older
        if older.share:
            raise RefusedError(
                f"{older.challenger} is in {stages.stage_name(older)}; "
                f"let it finish, or end it with `spia release reject {older.id}`"
            )
        replaced = stages.ended(older, Stage.REPLACED, f"replaced by {version}", now)
        record_change(connection, older, replaced, actor)
    release = stages.begun(monitor.name, version, monitor.release.frozen_rules(), actor, now)
    release = releases.add_release(connection, release)
    record_entry(connection, release, actor, note)
    return release
