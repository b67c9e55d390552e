"""Versions of models, and requests to train new ones."""

from sqlalchemy import (
    CheckConstraint,
    Column,
    ForeignKeyConstraint,
    Identity,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
)
from sqlalchemy.dialects.postgresql import JSON, JSONB, TIMESTAMP

from monitoring.store.tables import metadata

# A trigger refuses every update. Apart from `file`, the columns are the fields of `domain.versions.Version`.
versions = Table(
    "versions",
    metadata,
    Column("monitor", Text, primary_key=True),
    Column("version", Text, primary_key=True),
    Column("origin", Text, nullable=False),
    Column("created_at", TIMESTAMP(timezone=True), nullable=False),
    Column("created_by", Text, nullable=False),
    Column("note", Text),
    Column("lineage", JSONB, nullable=False),
    # Not JSONB, which would lose the order of the features.
    Column("card", JSON(none_as_null=True)),
    Column("report", JSON(none_as_null=True)),
    Column("file", LargeBinary),
    CheckConstraint("(origin = 'external') = (file IS NULL)", name="versions_have_files"),
)

# The columns are the fields of `domain.versions.Retraining`.
retrainings = Table(
    "retrainings",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("monitor", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("cause", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("requested_at", TIMESTAMP(timezone=True), nullable=False),
    Column("requested_by", Text, nullable=False),
    Column("finished_at", TIMESTAMP(timezone=True)),
    Column("version", Text),
    Column("reason", Text),
    ForeignKeyConstraint(["monitor", "version"], ["versions.monitor", "versions.version"]),
    # One event yields one candidate. Only after a refusal or a failure may it ask again.
    Index("retrainings_once", "monitor", "key", unique=True, postgresql_where="reason IS NULL"),
    # One at a time.
    Index("retrainings_one_open", "monitor", unique=True, postgresql_where="state = 'open'"),
    CheckConstraint("(state = 'open') = (finished_at IS NULL)", name="retrainings_finish"),
)
