"""How a new version reaches production."""

from datetime import timedelta
from enum import StrEnum
from typing import Annotated

from pydantic import Field, NonNegativeFloat, SecretStr, field_validator

from monitoring.domain.settings.base import Duration, Section

Wait = Annotated[Duration, Field(gt=timedelta(0), le=timedelta(days=365))]


class Strategy(StrEnum):
    CANARY = "canary"
    BLUE_GREEN = "blue_green"


class ReleaseRules(Section):
    """The settings that a release freezes when it starts."""

    strategy: Strategy = Strategy.CANARY
    approval: bool = True
    """No challenger serves until a person has approved it."""
    steps: Annotated[tuple[float, ...], Field(min_length=1, max_length=20)] = (0.01, 0.05, 0.25, 0.5)
    """The challenger's share of the traffic at each canary step."""
    step: Wait = timedelta(hours=1)
    """The least time that each step serves."""
    tolerance: Annotated[float, Field(ge=0, lt=1)] = 0.1
    """A step fails on evidence that errors or p99 latency exceed the champion's by more than this share."""
    latency_slack_ms: NonNegativeFloat = 1.0
    """A p99 that is slower by less than this is never harm."""
    ab_test: bool = False
    """Before promotion, compare `columns.outcome` on an even split."""
    deadline: Wait = timedelta(days=7)
    """The longest wait for an approval, for an A/B verdict, and in shadow beyond the label delay."""
    step_deadline: Wait = timedelta(days=1)
    """How long a step may overrun its plan."""
    watch: Annotated[Duration, Field(le=timedelta(days=365))] = timedelta(days=7)
    """For this long after its promotion, a version that proves clearly worse is rolled back."""
    confirm_within: Wait = timedelta(minutes=10)
    """How long services may take to follow a change of routing."""

    @field_validator("steps")
    @classmethod
    def _shares_rise(cls, steps: tuple[float, ...]) -> tuple[float, ...]:
        if list(steps) != sorted(set(steps)) or not all(0 < share <= 0.9 for share in steps):
            raise ValueError(f"must be rising shares up to 0.9, such as [0.05, 0.5], but is {list(steps)}")
        return steps


class ReleaseSettings(ReleaseRules):
    automatic: bool = True
    """A new candidate enters shadow by itself."""
    control_share: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    """The share of units that the routing marks for the caller to leave untreated."""
    webhook: SecretStr | None = None
    """Is sent the routing as JSON whenever it changes."""

    def frozen_rules(self) -> ReleaseRules:
        return ReleaseRules(**{name: getattr(self, name) for name in ReleaseRules.model_fields})
