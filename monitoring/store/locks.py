"""Locks for work that is too long, or reaches too far, to sit in one transaction."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Engine, func, select, text


@contextmanager
def exclusively(engine: Engine, name: str) -> Iterator[None]:
    """Wait for any other process that holds `name`. Postgres frees the lock of one that dies."""
    with engine.begin() as connection:
        # Many servers end a transaction that idles, as this one does for as long as the work takes.
        connection.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))
        connection.execute(select(func.pg_advisory_xact_lock(func.hashtextextended(f"spia {name}", 0))))
        yield
