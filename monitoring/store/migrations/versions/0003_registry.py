"""Versions of models, and requests to train new ones."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSON, JSONB

revision = "0003"
down_revision = "0002"

TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "versions",
        sa.Column("monitor", sa.Text, primary_key=True),
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("note", sa.Text),
        sa.Column("lineage", JSONB, nullable=False),
        sa.Column("card", JSON),
        sa.Column("report", JSON),
        sa.Column("file", sa.LargeBinary),
        sa.CheckConstraint("(origin = 'external') = (file IS NULL)", name="versions_have_files"),
        schema="spia",
    )
    op.execute(
        """
        CREATE FUNCTION spia.refuse_change() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = 'a version never changes'; END $$;
        CREATE TRIGGER versions_never_change BEFORE UPDATE ON spia.versions
        FOR EACH ROW EXECUTE FUNCTION spia.refuse_change()
        """
    )
    op.create_table(
        "retrainings",
        sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
        sa.Column("monitor", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("requested_at", TIME, nullable=False),
        sa.Column("requested_by", sa.Text, nullable=False),
        sa.Column("finished_at", TIME),
        sa.Column("version", sa.Text),
        sa.Column("reason", sa.Text),
        sa.ForeignKeyConstraint(["monitor", "version"], ["spia.versions.monitor", "spia.versions.version"]),
        sa.Index("retrainings_once", "monitor", "key", unique=True, postgresql_where="reason IS NULL"),
        sa.Index("retrainings_one_open", "monitor", unique=True, postgresql_where="state = 'open'"),
        sa.CheckConstraint("(state = 'open') = (finished_at IS NULL)", name="retrainings_finish"),
        schema="spia",
    )
