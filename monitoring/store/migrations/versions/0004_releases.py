"""Releases and routing."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0004"
down_revision = "0003"

TIME = sa.DateTime(timezone=True)
VERSION = ["spia.versions.monitor", "spia.versions.version"]


def upgrade() -> None:
    op.create_table(
        "releases",
        sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
        sa.Column("monitor", sa.Text, nullable=False),
        sa.Column("challenger", sa.Text, nullable=False),
        sa.Column("champion", sa.Text),
        sa.Column("rules", JSONB, nullable=False),
        sa.Column("plan", JSONB, nullable=False),
        sa.Column("stage", sa.Text, nullable=False),
        sa.Column("step", sa.Integer, nullable=False),
        sa.Column("since", TIME, nullable=False),
        sa.Column("deadline", TIME),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("looks", JSONB, nullable=False),
        sa.Column("behaviour", JSONB),
        sa.Column("started_at", TIME, nullable=False),
        sa.Column("started_by", sa.Text, nullable=False),
        sa.Column("approved_by", sa.Text),
        sa.Column("promoted_at", TIME),
        sa.ForeignKeyConstraint(["monitor", "challenger"], VERSION),
        sa.ForeignKeyConstraint(["monitor", "champion"], VERSION),
        sa.Index("releases_one_open", "monitor", unique=True, postgresql_where="deadline IS NOT NULL"),
        sa.Index("releases_by_monitor", "monitor", "id"),
        sa.CheckConstraint(
            "stage NOT IN ('canary', 'ab_test', 'promoted') OR approved_by IS NOT NULL",
            name="releases_are_approved",
        ),
        schema="spia",
    )
    op.execute("""
        CREATE FUNCTION spia.refuse_release_change() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            RAISE integrity_constraint_violation USING MESSAGE = 'a release keeps its versions and its rules';
        END $$
    """)
    op.execute("""
        CREATE TRIGGER releases_are_frozen BEFORE UPDATE ON spia.releases FOR EACH ROW
        WHEN (
            (OLD.challenger, OLD.rules) IS DISTINCT FROM (NEW.challenger, NEW.rules)
            OR OLD.stage <> 'planning' AND (OLD.champion, OLD.plan) IS DISTINCT FROM (NEW.champion, NEW.plan)
        )
        EXECUTE FUNCTION spia.refuse_release_change()
    """)
    op.create_table(
        "routes",
        sa.Column("monitor", sa.Text, primary_key=True),
        sa.Column("champion", sa.Text, nullable=False),
        sa.Column("challenger", sa.Text),
        sa.Column("share", sa.Double, nullable=False),
        sa.Column("salt", sa.Text, nullable=False),
        sa.Column("control_share", sa.Double, nullable=False),
        sa.Column("standby", sa.Text),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("changed_at", TIME, nullable=False),
        sa.Column("confirm_by", TIME),
        sa.ForeignKeyConstraint(["monitor", "champion"], VERSION),
        sa.CheckConstraint("share = 0 OR challenger IS NOT NULL", name="routes_share_has_challenger"),
        schema="spia",
    )
    op.execute("""
        CREATE VIEW spia.routing AS
        SELECT monitor, champion, challenger, share, salt, control_share, standby,
               revision, changed_at, confirm_by
        FROM spia.routes
    """)
