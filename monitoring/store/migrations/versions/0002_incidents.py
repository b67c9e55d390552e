"""Incidents, the outbox and the audit trail."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

revision = "0002"
down_revision = "0001"

TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "incidents",
        sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
        sa.Column("monitor", sa.Text, sa.ForeignKey("spia.monitors.name"), nullable=False),
        sa.Column("since", TIME, nullable=False),
        sa.Column("opened_at", TIME, nullable=False),
        sa.Column("last_alarm_at", TIME, nullable=False),
        sa.Column("resolved_at", TIME),
        sa.Column("severity", sa.Text, nullable=False),
        sa.Column("response", sa.Text, nullable=False),
        sa.Column("findings", JSONB, nullable=False),
        sa.Column("diagnosis", JSONB),
        sa.Column("peak", JSONB),
        sa.Column("troubles", JSONB, nullable=False),
        sa.Column("broken_columns", JSONB, nullable=False),
        sa.Column("acknowledged_by", sa.Text),
        sa.Column("silenced_until", TIME),
        sa.Column("verdict", sa.Text),
        sa.Column("verdict_by", sa.Text),
        sa.Column("note", sa.Text, nullable=False),
        sa.Index("incidents_one_open", "monitor", unique=True, postgresql_where="resolved_at IS NULL"),
        sa.Index("incidents_by_monitor", "monitor", "id"),
        schema="spia",
    )
    op.create_table(
        "outbox",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        sa.Column("monitor", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("message", JSONB, nullable=False),
        sa.Column("created_at", TIME, nullable=False, server_default=sa.func.now()),
        sa.Column("delivered_to", ARRAY(sa.Text), nullable=False, server_default="{}"),
        sa.Column("error", sa.Text),
        sa.Column("done_at", TIME),
        sa.UniqueConstraint("monitor", "key", name="outbox_once"),
        sa.Index("outbox_pending", "monitor", "id", postgresql_where="done_at IS NULL"),
        schema="spia",
    )
    op.create_table(
        "audit",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        sa.Column("at", TIME, nullable=False, server_default=sa.func.now()),
        sa.Column("monitor", sa.Text, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("evidence", JSONB, nullable=False),
        sa.Index("audit_by_monitor", "monitor", "id"),
        schema="spia",
    )
