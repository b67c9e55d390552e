"""Monitors, their references and their windows."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

revision = "0001"
down_revision = None

TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "monitors",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("timezone", sa.Text, nullable=False),
        sa.Column("window", sa.Interval, nullable=False),
        sa.Column("sensitive", ARRAY(sa.Text), nullable=False),
        sa.Column("watermark", TIME),
        sa.Column("stale_at", TIME, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("failing_since", TIME),
        sa.Column("silenced_until", TIME),
        sa.Column("future_rows", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("source_checked", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("retired", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("restart", sa.Boolean, nullable=False, server_default=sa.false()),
        schema="spia",
    )
    op.create_table(
        "new_normals",
        sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
        sa.Column("monitor", sa.Text, sa.ForeignKey("spia.monitors.name"), nullable=False),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("since", TIME, nullable=False),
        sa.Column("accepted", JSONB, nullable=False),
        sa.Column("withdrawn", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Index("new_normals_once", "monitor", "cause", unique=True, postgresql_where="NOT withdrawn"),
        schema="spia",
    )
    op.create_table(
        "reference_versions",
        sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
        sa.Column("monitor", sa.Text, sa.ForeignKey("spia.monitors.name"), nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("section", sa.Text, nullable=False),
        sa.Column("new_normal_id", sa.Integer, sa.ForeignKey("spia.new_normals.id")),
        sa.Column("as_of", TIME, nullable=False),
        sa.Column("start", TIME),
        sa.Column("end", TIME),
        sa.Column("rows", sa.BigInteger, nullable=False),
        sa.Column("features", ARRAY(sa.Text), nullable=False),
        sa.Column("columns", JSONB, nullable=False),
        sa.Column("notes", JSONB, nullable=False),
        sa.Column("created_at", TIME, nullable=False, server_default=sa.func.now()),
        sa.Index("reference_versions_by_monitor", "monitor", "id"),
        schema="spia",
    )
    op.create_table(
        "reference_parts",
        sa.Column("reference_id", sa.Integer, sa.ForeignKey("spia.reference_versions.id"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("part", sa.LargeBinary, nullable=False),
        schema="spia",
    )
    op.create_table(
        "trace_keys",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("series", JSONB, nullable=False),
        schema="spia",
    )
    op.create_table(
        "measurements",
        sa.Column("monitor", sa.Text, sa.ForeignKey("spia.monitors.name"), primary_key=True),
        sa.Column("start", TIME, primary_key=True),
        sa.Column("end", TIME, nullable=False),
        sa.Column("reference_id", sa.Integer, sa.ForeignKey("spia.reference_versions.id"), nullable=False),
        sa.Column("result", JSONB, nullable=False),
        sa.Column("state", sa.LargeBinary),
        sa.Column("trace_keys", sa.Text, sa.ForeignKey("spia.trace_keys.digest")),
        sa.Column("traces", sa.LargeBinary),
        schema="spia",
    )
    op.create_table(
        "windows",
        sa.Column("monitor", sa.Text, sa.ForeignKey("spia.monitors.name"), primary_key=True),
        sa.Column("start", TIME, primary_key=True),
        sa.Column("end", TIME, nullable=False),
        sa.Column("reference_id", sa.Integer, sa.ForeignKey("spia.reference_versions.id"), nullable=False),
        sa.Column("judged", sa.Boolean, nullable=False),
        sa.Column("rows", sa.BigInteger, nullable=False),
        sa.Column("late_rows", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("response", sa.Text, nullable=False),
        sa.Column("findings", JSONB, nullable=False),
        sa.Column("quality", JSONB),
        sa.Column("labels_digest", sa.BigInteger),
        sa.Column("summary", JSONB, nullable=False),
        sa.Column("pressure", sa.LargeBinary, nullable=False),
        sa.Column("judged_at", TIME, nullable=False, server_default=sa.func.now()),
        sa.CheckConstraint("(response = 'none') = (findings = '[]')", name="windows_respond_to_findings"),
        schema="spia",
    )
    op.create_table(
        "rescorings",
        sa.Column("monitor", sa.Text, sa.ForeignKey("spia.monitors.name"), primary_key=True),
        sa.Column("start", TIME, primary_key=True),
        sa.Column("end", TIME, primary_key=True),
        schema="spia",
    )
    # Charts scan these rows, so keep their JSON in line.
    op.execute("ALTER TABLE spia.windows SET (toast_tuple_target = 8160)")
    # Compressing floats costs far more time than it saves space.
    op.execute("ALTER TABLE spia.measurements ALTER traces SET STORAGE EXTERNAL")
    op.execute("ALTER TABLE spia.reference_parts ALTER part SET STORAGE EXTERNAL")
