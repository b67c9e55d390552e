"""What a gate says of a challenger."""

from enum import StrEnum

from monitoring.domain.record import Record


class Outcome(StrEnum):
    """Not knowing is an outcome of its own. Only `pass` moves a release on."""

    PASS = "pass"
    FAIL = "fail"
    WAIT = "wait"


class Arm(StrEnum):
    CHAMPION = "champion"
    CHALLENGER = "challenger"


class GateResult(Record):
    outcome: Outcome
    reason: str


class McNemarTable(Record):
    """Rows by which model got them right, and the exact two-sided p of the two middle counts."""

    both_right: int
    only_champion: int
    only_challenger: int
    both_wrong: int
    p_value: float


class ShadowResult(GateResult):
    rows: int
    p_value: float
    """McNemar's, or for regression that of the paired losses. It is shown, and decides nothing."""
    table: McNemarTable | None = None
    classes: dict[str, McNemarTable] = {}  # noqa: RUF012
    rmse: dict[Arm, float] = {}  # noqa: RUF012


class ArmTraffic(Record):
    requests: int
    error_rate: float | None
    p99_ms: float | None


class CanaryResult(GateResult):
    arms: dict[Arm, ArmTraffic]


class ArmOutcome(Record):
    units: int
    mean: float | None


class AbResult(GateResult):
    arms: dict[Arm, ArmOutcome]
