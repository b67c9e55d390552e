"""Messages, queued in the transaction that causes them and kept until every recipient has them."""

from sqlalchemy import Connection
from sqlalchemy.dialects.postgresql import insert

from monitoring.domain.messages import Message
from monitoring.store.tables.incidents import outbox


def queue(connection: Connection, monitor: str, message: Message) -> None:
    """Do nothing if the monitor has already had a message with this key."""
    connection.execute(
        insert(outbox)
        .values(monitor=monitor, key=message.key, message=message.to_dict())
        .on_conflict_do_nothing()
    )
