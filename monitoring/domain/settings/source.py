"""Where the prediction log is, and what its columns mean."""

from collections import Counter
from datetime import timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, SecretStr, Tag, field_validator, model_validator

from monitoring.domain.settings.base import Duration, Section

MAX_FEATURES = 1_500
SIMPLE_ROLES = (
    "timestamp",
    "id",
    "score",
    "prediction",
    "label",
    "labelled_at",
    "latency_ms",
    "error",
    "model_version",
    "treated",
    "control",
    "shadow",
    "unit",
    "outcome",
)

Name = Annotated[str, Field(min_length=1, max_length=256)]


def _require_one_of(section: Section, *keys: str) -> None:
    given = [key for key in keys if getattr(section, key) is not None]
    if len(given) != 1:
        found = f"has {' and '.join(given)}" if given else "has none"
        raise ValueError(f"needs exactly one of {', '.join(keys)}, but {found}")


class SourceSettings(Section):
    connection: Name | None = None
    """The id of an Airflow connection."""
    url: SecretStr | None = None
    file: Path | None = None
    table: Name | None = None
    query: str | None = None
    timeout: Duration = timedelta(minutes=10)

    @model_validator(mode="after")
    def _names_one_place(self) -> Self:
        _require_one_of(self, "connection", "url", "file")
        if not self.file:
            _require_one_of(self, "table", "query")
        elif self.table or self.query:
            raise ValueError("a file is read whole; remove table and query")
        if self.connection and "://" in self.connection:
            raise ValueError("connection is the id of an Airflow connection; put an address under url")
        if not timedelta(milliseconds=1) <= self.timeout <= timedelta(days=1):
            raise ValueError("timeout must be above 0s and at most 1d")
        return self


class LabelTable(Section):
    """Labels that live in a table or file of their own, joined to the log by id."""

    table: Name | None = None
    query: str | None = None
    file: Path | None = None
    id: Name = "id"
    label: Name = "label"
    labelled_at: Name | None = None

    @model_validator(mode="after")
    def _names_one_place(self) -> Self:
        _require_one_of(self, "table", "query", "file")
        return self


def _label_form(given: Any) -> str:
    return "(table)" if isinstance(given, dict | LabelTable) else "(column)"


# Told apart beforehand, so that a mistake gives the error of the form that was meant.
Label = Annotated[
    Annotated[Name, Tag("(column)")] | Annotated[LabelTable, Tag("(table)")], Discriminator(_label_form)
]


class Columns(Section):
    timestamp: Name
    features: tuple[Name, ...] = Field(min_length=1, max_length=MAX_FEATURES)
    features_in: Name | None = None
    """A JSONB column whose keys are the features."""
    categorical: tuple[Name, ...] = ()
    sensitive: tuple[Name, ...] = ()
    segments: tuple[Name, ...] = ()
    id: Name | None = None
    score: Name | None = None
    class_scores: dict[Name, Name] = Field(default_factory=dict)
    """For several classes: the column that holds each class's probability."""
    prediction: Name | None = None
    label: Label | None = None
    labelled_at: Name | None = None
    latency_ms: Name | None = None
    error: Name | None = None
    model_version: Name | None = None
    treated: Name | None = None
    control: Name | None = None
    """True for the random slice that the model's decision did not touch."""
    shadow: Name | None = None
    """True for rows that were scored but not served. They never count as traffic."""
    unit: Name | None = None
    """What an A/B test counts, such as a customer."""
    outcome: Name | None = None
    """What an A/B test compares; higher is better."""

    @field_validator("features", "categorical", "sensitive", "segments")
    @classmethod
    def _each_name_once(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(f"lists {repeated[0]!r} twice")
        return names

    @model_validator(mode="after")
    def _lists_name_known_columns(self) -> Self:
        known = {*self.features, *self.segments, *self.roles.values()}
        for key in ("categorical", "sensitive"):
            if unknown := [name for name in getattr(self, key) if name not in known]:
                nearest = get_close_matches(unknown[0], known, n=1)
                fix = f"did you mean {nearest[0]!r}?" if nearest else "add it there, or remove it here"
                raise ValueError(f"{key} names {unknown[0]!r}, which is not among the features; {fix}")
        return self

    @model_validator(mode="after")
    def _labels_make_sense(self) -> Self:
        if self.label_table and not self.id:
            raise ValueError("labels in a table of their own are joined by id; add columns.id")
        if self.label_table and self.labelled_at:
            raise ValueError("with labels in a table of their own, labelled_at belongs under label")
        if self.labelled_at and not self.label:
            raise ValueError("labelled_at needs label")
        if self.label in self.features and not self.features_in:
            raise ValueError(f"the label {self.label!r} cannot be a feature too; take it out of features")
        return self

    @property
    def roles(self) -> dict[str, str]:
        """The log's own column for each role that has one."""
        return {role: name for role in SIMPLE_ROLES if isinstance(name := getattr(self, role), str)}

    @property
    def label_table(self) -> LabelTable | None:
        return self.label if isinstance(self.label, LabelTable) else None

    @property
    def dates_labels(self) -> bool:
        """Whether the source says when each label arrived."""
        return bool((self.label_table or self).labelled_at)
