"""Writing a change of a release with all that follows from it: routing, audit, messages and the reference."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Engine

from monitoring.domain.messages import Message
from monitoring.domain.notes import checked_note
from monitoring.domain.releases import Release, Route, Stage
from monitoring.policy.normals import accepted_by_promotion
from monitoring.policy.releases.news import news_of
from monitoring.policy.releases.routing import route_for
from monitoring.store import audit, incidents, outbox, references, releases


@contextmanager
def locked_release(engine: Engine, release_id: int) -> Iterator[tuple[Connection, Release]]:
    """A transaction in which nobody else can change the release."""
    with engine.begin() as connection:
        releases.lock(connection, releases.get_release(connection, release_id).monitor)
        yield connection, releases.get_release(connection, release_id)


def record_change(
    connection: Connection, before: Release, after: Release, actor: str = audit.SPIA, note: str = ""
) -> Release:
    """Call it under the monitor's release lock."""
    releases.save_release(connection, after)
    if (before.stage, before.step) == (after.stage, after.step):
        return after
    record_entry(connection, after, actor, note)
    route = releases.find_route(connection, after.monitor)
    publish_route(connection, route, route_for(route, after, after.since), f"{after.subject}: {after.stage}")
    if after.stage is Stage.PROMOTED and after.champion:
        accepted = accepted_by_promotion(incidents.open_incident(connection, after.monitor))
        references.accept(connection, after.monitor, after.subject, after.since, accepted)
    return after


def record_entry(connection: Connection, release: Release, actor: str, note: str, **evidence: object) -> None:
    """Note the stage that a release has just entered, and tell whoever should know."""
    evidence |= release.model_dump(include={"challenger", "champion", "reason", "approved_by"})
    gate = release.looks[-1] if release.looks else None
    evidence |= {"share": release.share, "note": checked_note(note), "gate": gate}
    action = f"entered {release.stage}" if release.is_open else release.stage
    audit.record(connection, release.monitor, actor, action.replace("_", " "), release.subject, evidence)
    if message := news_of(release):
        outbox.queue(connection, release.monitor, message)


def publish_route(connection: Connection, before: Route | None, after: Route | None, cause: str) -> None:
    if after and after != before:
        releases.save_route(connection, after)
        webhook = Message(key=f"routing-{after.revision}", title=cause, body="", routing=after)
        outbox.queue(connection, after.monitor, webhook)
