"""Locks for work that is too long, or reaches too far, to sit in one transaction."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Engine, func, select


@contextmanager
def exclusively(engine: Engine, name: str) -> Iterator[None]:
    """Wait for any other process that holds `name`. Postgres frees the lock of one that dies."""
    with engine.begin() as connection:
        connection.execute(select(func.pg_advisory_xact_lock(func.hashtextextended(f"spia {name}", 0))))
        yield
