"""The way in to Spia's own Postgres."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import psycopg2
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError

from monitoring.domain.environment import database_url
from monitoring.domain.errors import InputError, RefusedError, UnavailableError
from monitoring.store.tables import SCHEMA

MIGRATIONS = Path(__file__).with_name("migrations")
_CONNECT_SECONDS = "10"
# Read-only, no privilege, deadlock, out of resources, cancelled or shutting down.
_REFUSALS = ("25006", "42501", "40P01", "53", "57")


def connect(url: str | None = None) -> Engine:
    """An engine on an up-to-date schema: at `url`, else at SPIA_DATABASE_URL, else embedded.

    Whenever the database cannot be reached, now or later, the engine raises `UnavailableError`.
    """
    if not (url := url or database_url()):
        from monitoring.store.embedded import ensure_running

        url = ensure_running()
    engine = create_engine(_parse(url), pool_pre_ping=True, hide_parameters=True, json_serializer=_to_json)
    event.listen(engine, "handle_error", _explain_outage)
    with engine.begin() as connection:
        if _version(connection) != _latest_version():
            _migrate(connection)
    return engine


def copy_out(connection: Connection, query: str, write: Callable[[bytes], None]) -> None:
    """Hand over each row in COPY's binary format. That bypasses SQLAlchemy, and so its handling of errors."""
    file = SimpleNamespace(write=write)
    try:
        connection.connection.cursor().copy_expert(f"COPY ({query}) TO STDOUT (FORMAT binary)", file)
    except psycopg2.Error as error:
        connection.invalidate()
        raise _unreachable(error) from None


def _parse(url: str) -> URL:
    advice = "SPIA_DATABASE_URL must look like postgresql://user:password@host:5432/database"
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        raise InputError(advice) from None
    # An unescaped @ leaves the rest of the password in the host, which errors would then show.
    if parsed.get_backend_name() not in {"postgres", "postgresql"} or "@" in (parsed.host or ""):
        raise InputError(f"{advice}, with any @ in the password written as %40")
    query = {"connect_timeout": _CONNECT_SECONDS, "application_name": "spia", **parsed.query}
    return parsed.set(drivername="postgresql+psycopg2", query=query)


def _to_json(value: Any) -> str:
    # Postgres cannot hold a NUL, but a category in a file can.
    return re.sub(r"(\\\\)|\\u0000", lambda match: match[1] or r"\ufffd", json.dumps(value, allow_nan=False))


def _explain_outage(context: ExceptionContext) -> None:
    error = context.original_exception
    if context.is_pre_ping or not isinstance(error, psycopg2.Error):
        return
    if context.connection is None or context.is_disconnect:
        raise _unreachable(error)
    if (error.pgcode or "").startswith(_REFUSALS):
        raise UnavailableError(
            f"Spia's database refused the work ({_cause(error)}); it needs a server that it can write to, "
            f"and a role that owns the schema {SCHEMA} or may create it"
        )


def _unreachable(error: psycopg2.Error) -> UnavailableError:
    return UnavailableError(
        f"cannot reach Spia's database ({_cause(error)}); check that it runs, and check SPIA_DATABASE_URL"
    )


def _cause(error: psycopg2.Error) -> str:
    return str(error).strip().partition("\n")[0]


def _latest_version() -> str:
    """Read from the file names, since importing Alembic would slow every command."""
    return max(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))


def _version(connection: Connection) -> str | None:
    # Unlike to_regclass, a query on the catalogue sees a table that a racing process has just made.
    exists = text("SELECT 1 FROM pg_tables WHERE schemaname = :schema AND tablename = 'alembic_version'")
    if not connection.scalar(exists, {"schema": SCHEMA}):
        return None
    return connection.scalar(text(f"SELECT version_num FROM {SCHEMA}.alembic_version"))


def _migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    connection.execute(text("SELECT pg_advisory_xact_lock(hashtextextended('spia migration', 0))"))
    if (version := _version(connection)) and version > _latest_version():
        raise RefusedError(
            f"the database has schema {version}, newer than this Spia's {_latest_version()}; upgrade Spia"
        )
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    # IF NOT EXISTS would ask for the right to create schemas even where an administrator has made it.
    if not connection.dialect.has_schema(connection, SCHEMA):
        connection.execute(text(f"CREATE SCHEMA {SCHEMA}"))
    command.upgrade(config, "head")
