"""The versions of a monitor's reference, and the new normals that call for another."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, exists, func, literal, select, text, true, update
from sqlalchemy.dialects.postgresql import JSONB, insert

from monitoring.domain.normals import Accepted, NewNormal
from monitoring.store import monitors
from monitoring.store.database import copy_out
from monitoring.store.tables.windows import monitors as monitor_rows
from monitoring.store.tables.windows import new_normals, reference_parts, references

_PART_BYTES = 1 << 20
# What a binary COPY puts before its first row, and before the value in each row of one column.
_COPY_HEADER, _ROW_HEADER = 19, 6


@dataclass(frozen=True)
class ReferenceVersion:
    id: int
    key: str
    section: str
    new_normal_id: int | None
    as_of: datetime
    start: datetime | None
    end: datetime | None
    rows: int
    created_at: datetime


_VERSION = [references.c[field.name] for field in fields(ReferenceVersion)]


def in_force(connection: Connection, monitor: str) -> ReferenceVersion | None:
    withdrawn = exists().where(new_normals.c.id == references.c.new_normal_id, new_normals.c.withdrawn)
    standing = select(*_VERSION).where(references.c.monitor == monitor, ~withdrawn)
    row = connection.execute(standing.order_by(references.c.id.desc()).limit(1)).first()
    return ReferenceVersion(*row) if row else None


def add(connection: Connection, monitor: str, packed: bytes, **columns: Any) -> ReferenceVersion:
    added = insert(references).values(monitor=monitor, **columns).returning(*_VERSION)
    version = ReferenceVersion(*connection.execute(added).one())
    _add_parts(connection, version.id, packed)
    return version


def revise(connection: Connection, reference_id: int, packed: bytes, notes: Sequence[str]) -> None:
    """The same rows, with labels that have come since."""
    connection.execute(update(references).where(references.c.id == reference_id).values(notes=list(notes)))
    connection.execute(delete(reference_parts).where(reference_parts.c.reference_id == reference_id))
    _add_parts(connection, reference_id, packed)


def _add_parts(connection: Connection, reference_id: int, packed: bytes) -> None:
    for position in range(0, len(packed), _PART_BYTES):
        part = packed[position : position + _PART_BYTES]
        connection.execute(
            insert(reference_parts), {"reference_id": reference_id, "position": position, "part": part}
        )


def read_packed(connection: Connection, reference_id: int) -> memoryview:
    """Every run does this, and a binary COPY is several times faster than a query, which answers in hex."""
    import numpy as np  # Here, as `spia status` must not load it.

    parts = f"{reference_parts.fullname} WHERE reference_id = {reference_id:d}"
    count = connection.scalar(text(f"SELECT count(*) FROM {parts}"))
    # NumPy asks for huge pages, which halves the time that it takes to fill so much new memory.
    packed, size = np.empty(count * _PART_BYTES, np.uint8).data, 0

    def keep(row: bytes) -> None:
        nonlocal size
        part = memoryview(row)[_ROW_HEADER if size else _COPY_HEADER + _ROW_HEADER :]
        packed[size : size + len(part)] = part
        size += len(part)

    copy_out(connection, f"SELECT part FROM {parts} ORDER BY position", keep)
    return packed[:size]


def accept(
    connection: Connection, monitor: str, cause: str, since: datetime, accepted: Sequence[Accepted]
) -> None:
    """Declare a new normal, once for each cause. A monitor that has never run has no old one to leave."""
    kinds = literal([kind.to_dict() for kind in accepted], JSONB)
    name = monitor_rows.c.name
    row = select(name, literal(cause), literal(since), kinds).where(name == monitor)
    connection.execute(
        insert(new_normals)
        .from_select(["monitor", "cause", "since", "accepted"], row)
        .on_conflict_do_nothing()
    )


def withdraw(connection: Connection, monitor: str, cause: str | None = None) -> None:
    """Take back one new normal, or all. The reference from before it returns, with its sums at zero."""
    monitors.lock(connection, monitor)
    which = new_normals.c.cause == cause if cause else true()
    standing = update(new_normals).where(new_normals.c.monitor == monitor, which, ~new_normals.c.withdrawn)
    if connection.execute(standing.values(withdrawn=True)).rowcount:
        monitors.change(connection, monitor, restart=True)


def standing_normals(connection: Connection, monitor: str, unknown_to: int | None = None) -> list[NewNormal]:
    """Oldest first. With `unknown_to`, only those that came after what that reference has learned."""
    learned = select(references.c.new_normal_id).where(references.c.id == unknown_to).scalar_subquery()
    standing = select(new_normals).where(
        new_normals.c.monitor == monitor,
        ~new_normals.c.withdrawn,
        new_normals.c.id > func.coalesce(learned, 0),
    )
    return [NewNormal(**row) for row in connection.execute(standing.order_by(new_normals.c.id)).mappings()]
