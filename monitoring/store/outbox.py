"""Messages, queued in the transaction that causes them and kept until every recipient has them."""

from collections.abc import Collection
from itertools import takewhile
from typing import NamedTuple

from sqlalchemy import Connection, func, select, update
from sqlalchemy.dialects.postgresql import insert

from monitoring.domain.findings import Severity
from monitoring.domain.messages import Message
from monitoring.store.tables.incidents import outbox

_PENDING = outbox.c.done_at.is_(None)


class Pending(NamedTuple):
    id: int
    message: Message
    delivered_to: set[str]


class Backlog(NamedTuple):
    messages: int
    error: str | None


def queue(connection: Connection, monitor: str, message: Message) -> None:
    """Do nothing if the monitor has already had a message with this key."""
    connection.execute(
        insert(outbox)
        .values(monitor=monitor, key=message.key, message=message.to_dict())
        .on_conflict_do_nothing()
    )


def pending(connection: Connection, monitor: str) -> list[Pending]:
    """Oldest first."""
    rows = connection.execute(
        select(outbox).where(outbox.c.monitor == monitor, _PENDING).order_by(outbox.c.id)
    )
    return [Pending(row.id, Message(**row.message), set(row.delivered_to)) for row in rows]


def record_attempt(
    connection: Connection, message_id: int, delivered_to: Collection[str], error: str | None
) -> None:
    """A message without an error has reached everyone, and is done."""
    connection.execute(
        update(outbox)
        .where(outbox.c.id == message_id)
        .values(delivered_to=sorted(delivered_to), error=error, done_at=None if error else func.now())
    )


def backlogs(connection: Connection) -> dict[str, Backlog]:
    """For each monitor that has messages waiting."""
    waiting = select(outbox.c.monitor, func.count(), func.max(outbox.c.error)).where(_PENDING)
    rows = connection.execute(waiting.group_by(outbox.c.monitor))
    return {monitor: Backlog(messages, error) for monitor, messages, error in rows}


def was_queued(connection: Connection, monitor: str, key: str) -> bool:
    queued = select(outbox.c.id).where(outbox.c.monitor == monitor, outbox.c.key == key)
    return connection.scalar(queued) is not None


def open_alert(connection: Connection, monitor: str, topic: str) -> set[Severity]:
    """The severities of the bad news on a topic that no good news has followed."""
    message = outbox.c.message
    on_topic = select(message["severity"].astext.label("severity"), message["good_news"].label("good_news"))
    on_topic = on_topic.where(outbox.c.monitor == monitor, message["topic"].astext == topic)
    newest_first = connection.execute(on_topic.order_by(outbox.c.id.desc()))
    return {Severity(row.severity) for row in takewhile(lambda row: not row.good_news, newest_first)}
