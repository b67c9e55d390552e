"""What Spia reports of the service, the model's outputs and its quality. What is undefined is null."""

from pydantic import Field

from monitoring.domain.record import Record
from monitoring.domain.settings.labels import Task


class Service(Record):
    requests: int
    per_second: float
    p50_ms: float | None = None
    p99_ms: float | None = None
    error_rate: float | None = None
    uptime: float | None = None
    """The share of minutes with a success, among those in which traffic came or was expected."""


class ServiceResult(Service):
    versions: dict[str, Service] = Field(default_factory=dict)


class ScoreSummary(Record):
    mean: float
    p05: float
    p50: float
    p95: float
    ks: float | None = None
    """The distance from the reference's scores."""
    p_value: float | None = None
    """Of that distance, multiplied by the number of scores tested (Bonferroni)."""


class OutputsResult(Record):
    scores: dict[str, ScoreSummary] = Field(default_factory=dict)
    """By class. A binary model has only `score`, and a regression only `prediction`."""
    class_rates: dict[str, float] = Field(default_factory=dict)
    """The share of rows predicted as each class."""


class Estimate(Record):
    """Made without any of the period's labels. No gate passes on an estimate."""

    positive_rate: float | None = None
    class_rates: dict[str, float] = Field(default_factory=dict)
    """By BBSE, like `positive_rate`. Both hold under label shift only."""
    auc: float | None = None
    accuracy: float | None = None
    """From scores calibrated on the reference, like `auc`. Both hold under covariate shift only."""
    note: str | None = None
    """Why a figure is missing."""


class Curve(Record):
    x: tuple[float, ...]
    y: tuple[float, ...]


class Curves(Record):
    reliability: Curve | None = None
    """Mean probability against observed rate; with several classes, for the likeliest one."""
    cap: Curve | None = None
    """Share of rows, highest score first, against share of positives."""


class Measures(Record):
    """With several classes, precision, recall, F1 and the ranking measures are means over the classes."""

    rows: int = 0
    labelled: int
    """The rows whose label counts and that the model answered."""
    positive_rate: float | None = None
    auc: float | None = None
    gini: float | None = None
    ks: float | None = None
    auc_pr: float | None = None
    accuracy: float | None = None
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    brier: float | None = None
    log_loss: float | None = None
    calibration_error: float | None = None
    mae: float | None = None
    rmse: float | None = None
    r2: float | None = None
    intervals: dict[str, tuple[float, float]] = Field(default_factory=dict)
    """The 95% confidence interval of each measure."""


class Quality(Measures):
    """How good the predictions of a period were."""

    task: Task = Task.BINARY
    coverage: float | None = None
    """`labelled` as a share of `rows`."""
    segments: dict[str, dict[str, Measures]] = Field(default_factory=dict)
    estimated: Estimate = Estimate()
    curves: Curves | None = None
    """For periods. A window's result leaves them out, as it does its segments' intervals."""
    notes: tuple[str, ...] = ()
