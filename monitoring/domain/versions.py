"""A registered version of a model, and a request to train a new one."""

from enum import StrEnum

from monitoring.domain.columns import Kind
from monitoring.domain.record import Moment, Record
from monitoring.domain.settings.labels import Task
from monitoring.domain.training import TrainingReport


class Origin(StrEnum):
    TRAINED = "trained"
    FILE = "file"
    EXTERNAL = "external"
    """Served elsewhere. Spia knows it only by the rows that it logs under this name."""


class Card(Record):
    """What a model file takes and gives."""

    family: str
    task: Task
    classes: tuple[str, ...]
    """A binary task has the negative first. Empty in a regression."""
    kinds: dict[str, Kind]
    """The features, in the model's order."""
    threshold: float | None
    """A binary model predicts the positive class from this score up."""
    libraries: dict[str, str]


class Lineage(Record):
    """What a version learnt from."""

    start: Moment | None = None
    end: Moment | None = None
    """No row from this moment on was trained or tuned on, so the shadow gate may use them all."""
    labels_as_of: Moment | None = None
    rows: int | None = None
    held_back: int | None = None
    """Labelled rows from `end` on that training read and set aside."""
    quarantined: int | None = None
    """Rows that were left out as known faults."""
    seconds: float | None = None


class Version(Record):
    """Immutable. Which version serves is a matter for releases."""

    monitor: str
    version: str
    """As it appears in the log's `model_version`. Spia names its own spia-1, spia-2 and so on."""
    origin: Origin
    created_at: Moment
    created_by: str
    note: str | None = None
    lineage: Lineage = Lineage()
    card: Card | None = None
    """Null for an external version."""
    report: TrainingReport | None = None
    """Null unless Spia trained it."""


class Cause(StrEnum):
    MANUAL = "manual"
    VERDICT = "verdict"
    LOSS = "loss"
    PERIOD = "period"


class RetrainingState(StrEnum):
    OPEN = "open"
    REGISTERED = "registered"
    REFUSED = "refused"
    FAILED = "failed"


class Retraining(Record):
    id: int
    monitor: str
    key: str
    """Names the event behind the request, so that a repeat of it asks for nothing new."""
    cause: Cause
    state: RetrainingState
    requested_at: Moment
    requested_by: str
    finished_at: Moment | None
    version: str | None
    reason: str | None
    """Why it was refused or failed."""
