"""Incidents, the messages about them, and the audit trail."""

from sqlalchemy import (
    BigInteger,
    Column,
    ForeignKey,
    Identity,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    func,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB, TIMESTAMP

from monitoring.store.tables import metadata

# The columns are the fields of `domain.incidents.Incident`.
incidents = Table(
    "incidents",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("monitor", ForeignKey("monitors.name"), nullable=False),
    Column("since", TIMESTAMP(timezone=True), nullable=False),
    Column("opened_at", TIMESTAMP(timezone=True), nullable=False),
    Column("last_alarm_at", TIMESTAMP(timezone=True), nullable=False),
    Column("resolved_at", TIMESTAMP(timezone=True)),
    Column("severity", Text, nullable=False),
    Column("response", Text, nullable=False),
    Column("findings", JSONB, nullable=False),
    Column("diagnosis", JSONB(none_as_null=True)),
    Column("peak", JSONB(none_as_null=True)),
    Column("troubles", JSONB, nullable=False),
    Column("broken_columns", JSONB, nullable=False),
    Column("acknowledged_by", Text),
    Column("silenced_until", TIMESTAMP(timezone=True)),
    Column("verdict", Text),
    Column("verdict_by", Text),
    Column("note", Text, nullable=False),
    # Whatever alarms on a monitor at one time belongs together.
    Index("incidents_one_open", "monitor", unique=True, postgresql_where="resolved_at IS NULL"),
    Index("incidents_by_monitor", "monitor", "id"),
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("monitor", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("message", JSONB, nullable=False),
    Column("created_at", TIMESTAMP(timezone=True), nullable=False, server_default=func.now()),
    # Digests of the addresses that have it; the addresses themselves hold secrets.
    Column("delivered_to", ARRAY(Text), nullable=False, server_default="{}"),
    Column("error", Text),
    Column("done_at", TIMESTAMP(timezone=True)),
    # A retried action queues its message once.
    UniqueConstraint("monitor", "key", name="outbox_once"),
    Index("outbox_pending", "monitor", "id", postgresql_where="done_at IS NULL"),
)

audit = Table(
    "audit",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("at", TIMESTAMP(timezone=True), nullable=False, server_default=func.now()),
    Column("monitor", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("evidence", JSONB, nullable=False),
    Index("audit_by_monitor", "monitor", "id"),
)
