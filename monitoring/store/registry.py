"""The versions of each model, with their files."""

from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from monitoring.domain.errors import InputError, RefusedError
from monitoring.domain.versions import Version
from monitoring.store.tables.registry import versions

_DESCRIBED = [column for column in versions.c if column is not versions.c.file]


def add_version(connection: Connection, version: Version, file: bytes | None = None) -> bool:
    """False if the monitor already has a version of this name, which then stays as it is."""
    statement = insert(versions).values(**version.to_dict(), file=file).on_conflict_do_nothing()
    return connection.scalar(statement.returning(versions.c.version)) is not None


def list_versions(connection: Connection, monitor: str | None = None) -> list[Version]:
    """Oldest first; every monitor's where none is named."""
    query = select(*_DESCRIBED).order_by(versions.c.created_at, versions.c.version)
    if monitor:
        query = query.where(versions.c.monitor == monitor)
    return [Version.model_validate(dict(row)) for row in connection.execute(query).mappings()]


def find_version(connection: Connection, monitor: str, version: str) -> Version | None:
    query = select(*_DESCRIBED).where(versions.c.monitor == monitor, versions.c.version == version)
    row = connection.execute(query).mappings().one_or_none()
    return Version.model_validate(dict(row)) if row else None


def get_version(connection: Connection, monitor: str, version: str) -> Version:
    if found := find_version(connection, monitor, version):
        return found
    newest = ", ".join(known.version for known in list_versions(connection, monitor)[-5:])
    advice = f"its newest are {newest}" if newest else "make one with `spia retrain` or `spia models add`"
    raise InputError(f"{monitor} has no version {version!r}; {advice}")


def model_file(connection: Connection, monitor: str, version: str) -> bytes:
    query = select(versions.c.file).where(versions.c.monitor == monitor, versions.c.version == version)
    if file := connection.scalar(query):
        return file
    get_version(connection, monitor, version)
    raise RefusedError(
        f"{version} is an external version, so Spia has no file to score with; "
        "register its file under a new name with `spia models add`"
    )
