"""What is alarming, and how Spia responds."""

from enum import StrEnum

from monitoring.domain.record import Moment, Record


class Signal(StrEnum):
    """What a finding is about. Causes come before their effects: findings are ranked in this order."""

    VOLUME = "volume"
    ERRORS = "errors"
    SCHEMA = "schema"
    STUCK = "stuck"
    MISSING = "missing"
    NEW_CATEGORY = "new_category"
    QUALITY = "quality"
    LATENCY = "latency"
    DISTRIBUTION = "distribution"
    TAIL = "tail"
    DEPENDENCE = "dependence"
    LABEL_SHIFT = "label_shift"
    SCORE = "score"
    CLASSIFIER = "classifier"
    MMD = "mmd"
    RELEASE = "release"

    @property
    def rank(self) -> int:
        return list(Signal).index(self)


OF_ONE_FEATURE = frozenset(
    {Signal.SCHEMA, Signal.STUCK, Signal.MISSING, Signal.NEW_CATEGORY, Signal.DISTRIBUTION, Signal.TAIL}
)
OF_THE_INPUTS = OF_ONE_FEATURE | {Signal.DEPENDENCE, Signal.CLASSIFIER, Signal.MMD}
FROM_LABELS = frozenset({Signal.QUALITY, Signal.LABEL_SHIFT})
"""These rest on labels, if only on the reference's."""


class Severity(StrEnum):
    WARNING = "warning"
    CRITICAL = "critical"


class Response(StrEnum):
    """The steps of the pyramid, lowest first."""

    NONE = "none"
    ALERT = "alert"
    INVESTIGATE = "investigate"
    RETRAIN = "retrain"
    ROLLBACK = "rollback"


class Finding(Record):
    """One thing that is alarming now. All the alarms on a column merge into one finding."""

    signal: Signal
    column: str | None = None
    since: Moment | None = None
    """The estimated start of the change. Null where two undated tables are compared."""
    message: str
    severity: Severity = Severity.WARNING
    data_fault: bool = False
    """It looks like a broken pipeline (a unit change, nulls, a stuck column) and not like a changed world."""
    statistics: tuple[str, ...] = ()
    """The statistics whose alarms stand behind it."""
