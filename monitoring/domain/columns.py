"""What a comparison with the reference says of single columns, and of all of them together."""

from enum import StrEnum

from monitoring.domain.record import Record


class Kind(StrEnum):
    NUMERIC = "numeric"
    CATEGORICAL = "categorical"


class Status(StrEnum):
    """Why a column's distances are null, if they are."""

    OK = "ok"
    NO_ROWS = "no_rows"
    EMPTY = "empty"
    EMPTY_REFERENCE = "empty_reference"
    ABSENT = "absent"
    TYPE_CHANGED = "type_changed"


class ColumnResult(Record):
    """Distances use finite values only. What is undefined is null."""

    kind: Kind
    status: Status
    ks: float | None = None
    psi: float | None = None
    wasserstein: float | None = None
    wasserstein_normed: float | None = None
    missing_rate: float | None = None


class ClassifierResult(Record):
    """How well a classifier tells the window's rows from the reference's, out of fold."""

    auc: float | None = None
    importances: dict[str, float] = {}  # noqa: RUF012
