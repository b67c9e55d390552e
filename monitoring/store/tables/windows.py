"""Monitors, their references and their windows."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    ForeignKey,
    Identity,
    Index,
    Integer,
    Interval,
    LargeBinary,
    Table,
    Text,
    false,
    func,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB, TIMESTAMP

from monitoring.store.tables import metadata

monitors = Table(
    "monitors",
    metadata,
    Column("name", Text, primary_key=True),
    # Copied from the monitor file, which the dashboard's server may not have.
    Column("timezone", Text, nullable=False),
    Column("window", Interval, nullable=False),
    Column("sensitive", ARRAY(Text), nullable=False),
    # The end of the newest judged window.
    Column("watermark", TIMESTAMP(timezone=True)),
    # Past this time the next window is overdue, and the monitor stale.
    Column("stale_at", TIMESTAMP(timezone=True), nullable=False),
    Column("error", Text),
    Column("failing_since", TIMESTAMP(timezone=True)),
    Column("silenced_until", TIMESTAMP(timezone=True)),
    Column("future_rows", BigInteger, nullable=False, server_default="0"),
    Column("source_checked", Boolean, nullable=False, server_default=false()),
    Column("retired", Boolean, nullable=False, server_default=false()),
    # The next window starts its sums from zero.
    Column("restart", Boolean, nullable=False, server_default=false()),
)

# A change that a verdict or a promotion has accepted. A reference is learned from it once it is old enough.
new_normals = Table(
    "new_normals",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("monitor", ForeignKey("monitors.name"), nullable=False),
    Column("cause", Text, nullable=False),
    Column("since", TIMESTAMP(timezone=True), nullable=False),
    Column("accepted", JSONB, nullable=False),
    Column("withdrawn", Boolean, nullable=False, server_default=false()),
    # A retried verdict or promotion is accepted once.
    Index("new_normals_once", "monitor", "cause", unique=True, postgresql_where="NOT withdrawn"),
)

# The one in force is a monitor's newest, leaving out those whose new normal was withdrawn.
references = Table(
    "reference_versions",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("monitor", ForeignKey("monitors.name"), nullable=False),
    Column("name", Text, nullable=False),
    Column("key", Text, nullable=False),
    # The `reference` section of the monitor file at the time.
    Column("section", Text, nullable=False),
    Column("new_normal_id", ForeignKey("new_normals.id")),
    # On the log's clock: where the monitor stood when it learned this reference.
    Column("as_of", TIMESTAMP(timezone=True), nullable=False),
    Column("start", TIMESTAMP(timezone=True)),
    Column("end", TIMESTAMP(timezone=True)),
    Column("rows", BigInteger, nullable=False),
    Column("features", ARRAY(Text), nullable=False),
    Column("columns", JSONB, nullable=False),
    Column("notes", JSONB, nullable=False),
    Column("created_at", TIMESTAMP(timezone=True), nullable=False, server_default=func.now()),
    Index("reference_versions_by_monitor", "monitor", "id"),
)

# A packed reference can outgrow what one value may hold, and small pieces travel faster.
reference_parts = Table(
    "reference_parts",
    metadata,
    Column("reference_id", ForeignKey("reference_versions.id"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("part", LargeBinary, nullable=False),
)

# The names of the series in `measurements.traces`. Most windows of a reference share one row.
trace_keys = Table(
    "trace_keys",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("series", JSONB, nullable=False),
)

# The bulky side of a window. It counts for nothing until `windows` has its row, and retention may delete it.
measurements = Table(
    "measurements",
    metadata,
    Column("monitor", ForeignKey("monitors.name"), primary_key=True),
    Column("start", TIMESTAMP(timezone=True), primary_key=True),
    Column("end", TIMESTAMP(timezone=True), nullable=False),
    Column("reference_id", ForeignKey("reference_versions.id"), nullable=False),
    Column("result", JSONB, nullable=False),
    # The CUSUMs after this window. Null where it was measured for display only.
    Column("state", LargeBinary),
    Column("trace_keys", ForeignKey("trace_keys.digest")),
    Column("traces", LargeBinary),
)

# Narrow enough to scan a year of. The key keeps one result for each window.
windows = Table(
    "windows",
    metadata,
    Column("monitor", ForeignKey("monitors.name"), primary_key=True),
    Column("start", TIMESTAMP(timezone=True), primary_key=True),
    Column("end", TIMESTAMP(timezone=True), nullable=False),
    Column("reference_id", ForeignKey("reference_versions.id"), nullable=False),
    # False for a window older than the first, which is measured for display only.
    Column("judged", Boolean, nullable=False),
    Column("rows", BigInteger, nullable=False),
    Column("late_rows", BigInteger, nullable=False, server_default="0"),
    Column("response", Text, nullable=False),
    Column("findings", JSONB, nullable=False),
    # Revised as labels arrive.
    Column("quality", JSONB(none_as_null=True)),
    # Of the labels that `quality` was last revised with.
    Column("labels_digest", BigInteger),
    # The rest of the result, less its columns and their sums.
    Column("summary", JSONB, nullable=False),
    # In per cent: one byte for each of the reference's features, in their order.
    Column("pressure", LargeBinary, nullable=False),
    Column("judged_at", TIMESTAMP(timezone=True), nullable=False, server_default=func.now()),
    CheckConstraint("(response = 'none') = (findings = '[]')", name="windows_respond_to_findings"),
)

# Windows that labels have arrived for since their quality was scored.
rescorings = Table(
    "rescorings",
    metadata,
    Column("monitor", ForeignKey("monitors.name"), primary_key=True),
    Column("start", TIMESTAMP(timezone=True), primary_key=True),
    Column("end", TIMESTAMP(timezone=True), primary_key=True),
)
