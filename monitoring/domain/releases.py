"""A release of one challenger against one champion, and the routing that it steers."""

from datetime import timedelta
from enum import StrEnum
from typing import Any

from monitoring.domain.gates import AbResult, CanaryResult, GateResult, ShadowResult
from monitoring.domain.record import Moment, Record
from monitoring.domain.settings.base import Duration
from monitoring.domain.settings.release import ReleaseRules

UNVERSIONED = "unversioned"
"""The name of a champion whose rows carry no `model_version`."""
AB_SHARE = 0.5


class Stage(StrEnum):
    PLANNING = "planning"
    SHADOW = "shadow"
    APPROVAL = "approval"
    CANARY = "canary"
    AB_TEST = "ab_test"
    # A release ends in one of these.
    PROMOTED = "promoted"
    FAILED = "failed"
    REJECTED = "rejected"
    TIMED_OUT = "timed_out"
    REPLACED = "replaced"
    ROLLED_BACK = "rolled_back"


class Step(Record):
    share: float
    expected: Duration
    """How long the step should take, at the traffic that was seen when it was planned."""

    @property
    def percent(self) -> str:
        return f"{100 * self.share:g}%"


class Plan(Record):
    """What the rules come to for this monitor and its traffic."""

    steps: tuple[Step, ...] = ()
    costs: tuple[float, float] | None = None
    """Of a false positive and of a false negative."""
    label_delay: Duration = timedelta(0)
    batch: Duration | None = None
    """The time between batches, for a model that is gated batch by batch."""
    lacking: str | None = None
    """What the monitor file had to declare for a challenger to serve, and did not."""
    notes: tuple[str, ...] = ()


class Look(Record):
    """The newest reading of one gate. The stage `promoted` stands for the watch that follows a promotion."""

    stage: Stage
    step: int
    at: Moment
    result: ShadowResult | CanaryResult | AbResult | GateResult


class Mark(Record):
    """The rows on which one model gave a certain kind of answer."""

    decision: int | None = None
    """The code of a class."""
    score_above: float | None = None
    count: int


class Behaviour(Record):
    """How the two models answered the same rows in shadow. Their marks correspond one to one."""

    target: dict[str, Any]
    """The fields of the `Target` that coded the answers."""
    rows: int
    champion: tuple[Mark, ...]
    challenger: tuple[Mark, ...]


class Release(Record):
    id: int
    monitor: str
    challenger: str
    champion: str | None = None
    """Null while planning, and where the challenger was the monitor's first version."""
    rules: ReleaseRules
    plan: Plan = Plan()
    stage: Stage = Stage.PLANNING
    step: int = 0
    """The place in `plan.steps`."""
    since: Moment
    """When this stage or step began; for a release that has ended, when it ended."""
    deadline: Moment | None
    """Null exactly when the release has ended."""
    reason: str
    """What it waits for, or why it ended."""
    looks: tuple[Look, ...] = ()
    behaviour: Behaviour | None = None
    started_at: Moment
    started_by: str
    approved_by: str | None = None
    promoted_at: Moment | None = None

    @property
    def is_open(self) -> bool:
        return self.deadline is not None

    @property
    def subject(self) -> str:
        """Its name in the audit trail."""
        return f"release {self.id}"

    @property
    def share(self) -> float:
        """Of the traffic, for the challenger while it is on trial."""
        if self.stage is Stage.CANARY:
            return self.plan.steps[self.step].share
        return AB_SHARE if self.stage is Stage.AB_TEST else 0.0

    @property
    def look(self) -> Look | None:
        """The newest reading at this stage and step."""
        return next((look for look in self.looks if (look.stage, look.step) == (self.stage, self.step)), None)


class Route(Record):
    """Which version serves which request. The SQL view `spia.routing` shows the same fields."""

    monitor: str
    champion: str
    challenger: str | None = None
    """With a share of 0 it serves nothing: load it, and score in shadow if Spia has no file of it."""
    share: float = 0.0
    salt: str = ""
    """New with each release, so that the same units are not always first, and the same through its steps."""
    control_share: float = 0.0
    standby: str | None = None
    """The version that a rollback would bring back. Keep it loaded."""
    revision: int = 1
    """Rises with every change."""
    changed_at: Moment
    confirm_by: Moment | None = None
    """Set while the log has yet to show that a version has left the traffic."""
