"""Where the prediction log is, and what its columns mean."""

from datetime import timedelta
from pathlib import Path

from pydantic import Field, SecretStr

from monitoring.domain.settings.base import Duration, Section


class SourceSettings(Section):
    connection: str | None = None
    url: SecretStr | None = None
    file: Path | None = None
    table: str | None = None
    query: str | None = None
    timeout: Duration = timedelta(minutes=10)


class LabelTable(Section):
    """Labels that live in a table or file of their own, joined to the log by id."""

    table: str | None = None
    query: str | None = None
    file: Path | None = None
    id: str = "id"
    label: str = "label"
    labelled_at: str | None = None


class Columns(Section):
    timestamp: str
    features: tuple[str, ...] = Field(min_length=1)
    features_in: str | None = None
    """A JSONB column whose keys are the features."""
    categorical: tuple[str, ...] = ()
    sensitive: tuple[str, ...] = ()
    segments: tuple[str, ...] = ()
    id: str | None = None
    score: str | None = None
    class_scores: dict[str, str] = Field(default_factory=dict)
    """For several classes: the column that holds each class's probability."""
    prediction: str | None = None
    label: str | LabelTable | None = None
    labelled_at: str | None = None
    latency_ms: str | None = None
    error: str | None = None
    model_version: str | None = None
    treated: str | None = None
    control: str | None = None
    """True for the random slice that the model's decision did not touch."""
    shadow: str | None = None
    """True for rows that were scored but not served. They never count as traffic."""
    unit: str | None = None
    """What an A/B test counts, such as a customer."""
    outcome: str | None = None
    """What an A/B test compares; higher is better."""
