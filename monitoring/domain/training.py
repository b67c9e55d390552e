"""The report on a candidate: how it was chosen, how good it is, and why it errs."""

from monitoring.domain.record import Moment, Record
from monitoring.domain.settings.retrain import Family


class FamilyResult(Record):
    """A family's best recipe, on the validation rows that all families share."""

    auc_pr: float | None
    """The mean over classes where there are more than two. Null in a regression."""
    rmse: float | None
    """Null in a classification."""
    recipe: dict[str, float]
    stopped_early: bool
    """It was clearly behind on a sample of the training rows, and its figure comes from that sample."""


class LookBack(Record):
    """One answer to how far back to train, tried on the newest rows."""

    start: Moment
    rows: int
    loss: float
    """Log loss, or squared error in a regression."""
    chosen: bool


class Point(Record):
    x: float
    y: float


class ZeroOneParts(Record):
    """error = bias + harmful_variance − helpful_variance (Domingos, 2000)."""

    error: float
    bias: float
    harmful_variance: float
    """On rows that the main prediction gets right."""
    helpful_variance: float
    """On rows that it gets wrong."""


class SquaredParts(Record):
    """error = bias_and_noise + variance, for the Brier score or a regression's squared error."""

    error: float
    bias_and_noise: float
    variance: float


class Capacity(Record):
    """Training and validation error against the size of the model: Brier score, or squared error."""

    measure: str
    """What `sizes` count, such as "tree depth"."""
    sizes: tuple[float, ...]
    training: tuple[float, ...]
    validation: tuple[float, ...]
    interpolates_at: float | None
    """The smallest size that fits every training row, if any does."""


class Readings(Record):
    """What each part of the report means and what would help, in plain words."""

    families: str
    look_back: str
    precision_recall: str | None
    reliability: str | None
    importances: str
    decomposition: str
    capacity: str


class TrainingReport(Record):
    """Every figure comes from rows later than those that its model was fitted on."""

    families: dict[Family, FamilyResult]
    validation: dict[str, float]
    """Of the winner: auc_pr, auc, brier, precision, recall and f1, or rmse, mae and r2."""
    look_backs: tuple[LookBack, ...]
    """Empty when there was no sign of a change, or too few rows to try."""
    precision_recall: tuple[Point, ...]
    """Precision (y) against recall (x). Empty in a regression."""
    reliability: tuple[Point, ...]
    """The observed rate (y) against the calibrated score (x). Empty in a regression."""
    importances: dict[str, float]
    """Each feature's share of the loss that shuffling the features adds, largest first."""
    odds_ratios: dict[str, float]
    """Binary logistic regression only: for one more standard deviation, or a level against the commonest."""
    zero_one: ZeroOneParts | None
    squared: SquaredParts
    capacity: Capacity
    readings: Readings
    notes: tuple[str, ...]
    """What training left out or could not see."""
