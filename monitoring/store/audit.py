"""The audit trail: who did what, when, and on what evidence."""

from collections.abc import Mapping
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import Connection, insert

from monitoring.store.tables.incidents import audit

SPIA = "spia"
"""The actor of whatever no person asked for."""


def record(
    connection: Connection,
    monitor: str,
    actor: str,
    action: str,
    subject: str,
    evidence: Mapping[str, Any] | None = None,
) -> None:
    """Note an action, such as "acknowledged" on "incident 7", in the transaction that takes it."""
    connection.execute(
        insert(audit).values(
            monitor=monitor,
            actor=actor,
            action=action,
            subject=subject,
            evidence=to_jsonable_python(evidence or {}, inf_nan_mode="null"),
        )
    )
