"""Releases, and the routing that they steer."""

from sqlalchemy import (
    CheckConstraint,
    Column,
    Double,
    ForeignKeyConstraint,
    Identity,
    Index,
    Integer,
    Table,
    Text,
)
from sqlalchemy.dialects.postgresql import JSONB, TIMESTAMP

from monitoring.store.tables import metadata
from monitoring.store.tables.registry import versions

# The columns are the fields of `domain.releases.Release`. A trigger freezes the challenger and the rules, and
# after planning the champion and the plan, so that evidence and approval cannot pass to another pair.
releases = Table(
    "releases",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("monitor", Text, nullable=False),
    Column("challenger", Text, nullable=False),
    Column("champion", Text),
    Column("rules", JSONB, nullable=False),
    Column("plan", JSONB, nullable=False),
    Column("stage", Text, nullable=False),
    Column("step", Integer, nullable=False),
    Column("since", TIMESTAMP(timezone=True), nullable=False),
    Column("deadline", TIMESTAMP(timezone=True)),
    Column("reason", Text, nullable=False),
    Column("looks", JSONB, nullable=False),
    Column("behaviour", JSONB(none_as_null=True)),
    Column("started_at", TIMESTAMP(timezone=True), nullable=False),
    Column("started_by", Text, nullable=False),
    Column("approved_by", Text),
    Column("promoted_at", TIMESTAMP(timezone=True)),
    ForeignKeyConstraint(["monitor", "challenger"], [versions.c.monitor, versions.c.version]),
    ForeignKeyConstraint(["monitor", "champion"], [versions.c.monitor, versions.c.version]),
    # Only an open release has a deadline, and a monitor has one such release at most.
    Index("releases_one_open", "monitor", unique=True, postgresql_where="deadline IS NOT NULL"),
    Index("releases_by_monitor", "monitor", "id"),
    CheckConstraint(
        "stage NOT IN ('canary', 'ab_test', 'promoted') OR approved_by IS NOT NULL",
        name="releases_are_approved",
    ),
)

# The columns are the fields of `domain.releases.Route`. The key keeps one champion for each monitor.
routes = Table(
    "routes",
    metadata,
    Column("monitor", Text, primary_key=True),
    Column("champion", Text, nullable=False),
    Column("challenger", Text),
    Column("share", Double, nullable=False),
    Column("salt", Text, nullable=False),
    Column("control_share", Double, nullable=False),
    Column("standby", Text),
    Column("revision", Integer, nullable=False),
    Column("changed_at", TIMESTAMP(timezone=True), nullable=False),
    Column("confirm_by", TIMESTAMP(timezone=True)),
    ForeignKeyConstraint(["monitor", "champion"], [versions.c.monitor, versions.c.version]),
    CheckConstraint("share = 0 OR challenger IS NOT NULL", name="routes_share_has_challenger"),
)
