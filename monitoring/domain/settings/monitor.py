"""A monitor file, whole."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import Field, PositiveFloat, SecretStr, field_validator, model_validator

from monitoring.domain.settings.base import Duration, Section, format_duration
from monitoring.domain.settings.batch import BatchSettings
from monitoring.domain.settings.labels import LabelSettings
from monitoring.domain.settings.limits import ColumnLimits
from monitoring.domain.settings.reference import Period, ReferenceSettings
from monitoring.domain.settings.release import ReleaseSettings
from monitoring.domain.settings.response import IncidentSettings, Recipient
from monitoring.domain.settings.retrain import RetrainSettings
from monitoring.domain.settings.source import Columns, SourceSettings
from monitoring.domain.windows import Grid, Span, in_utc

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)


class Monitor(Section):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=100)]
    source: SourceSettings
    columns: Columns
    reference: ReferenceSettings
    labels: LabelSettings = LabelSettings()
    timezone: ZoneInfo = ZoneInfo("UTC")
    window: Duration = HOUR
    settle: Duration = timedelta(minutes=2)
    """How long after its end a window is read, so that rows on their way are counted."""
    start_at: datetime | None = None
    batch: BatchSettings | None = None
    false_alarms_per_month: PositiveFloat = 1.0
    limits: dict[str, ColumnLimits] = Field(default_factory=dict)
    mmd: bool = False
    notify: tuple[Recipient, ...] = ()
    heartbeat: SecretStr | None = None
    incidents: IncidentSettings = IncidentSettings()
    retrain: RetrainSettings | None = None
    release: ReleaseSettings = ReleaseSettings()
    keep_details: Duration | None = None
    """How long the details of a window are kept. Unset, they are kept for good."""

    @model_validator(mode="before")
    @classmethod
    def _batches_are_daily(cls, given: Any) -> Any:
        return {"window": DAY} | given if isinstance(given, dict) and given.get("batch") else given

    @field_validator("window")
    @classmethod
    def _window_tiles_the_clock(cls, window: timedelta) -> timedelta:
        step, whole = (MINUTE, HOUR) if window < HOUR else (HOUR, DAY)
        if not window or window % step or whole % window:
            raise ValueError(
                f"must be whole minutes that divide an hour or whole hours that divide a day, "
                f"such as 15m, 1h, 6h or 1d, but is {format_duration(window)}"
            )
        return window

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        if unknown := sorted(self.limits.keys() - set(self.columns.features)):
            raise ValueError(f"limits names {unknown[0]!r}, which is not among columns.features")
        if self.reference_span and not self.grid.windows(self.reference_span):
            raise ValueError(f"reference must cover at least one window of {format_duration(self.window)}")
        return self

    @property
    def grid(self) -> Grid:
        return Grid(self.window)

    @property
    def reference_span(self) -> Span | None:
        """None when the reference is a file."""
        start, end = self.reference.start, self.reference.end
        return self.span(Period(start=start, end=end)) if start and end else None

    @property
    def first_window(self) -> Span | None:
        """None when the monitor starts on the day it is first seen."""
        return self.grid.window_at(self.grid.nearest_edge(self.utc(self.start_at))) if self.start_at else None

    def utc(self, moment: datetime) -> datetime:
        """Read a time without a zone as the monitor's wall clock."""
        return in_utc(moment, self.timezone)

    def span(self, period: Period) -> Span:
        return Span(self.utc(period.start), self.utc(period.end))

    def last_settled_window(self, now: datetime) -> Span:
        return self.grid.window_at(now.astimezone(UTC) - self.settle - self.window)
