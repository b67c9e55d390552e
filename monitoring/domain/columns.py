"""What a comparison with the reference says of single columns, and of all of them together."""

from enum import StrEnum
from typing import NamedTuple

from monitoring.domain.record import Record


class Kind(StrEnum):
    NUMERIC = "numeric"
    CATEGORICAL = "categorical"


_MOST_STRAYS = 2
"""So few unreadable values are no change of type, even where a column holds nothing else."""


class Status(StrEnum):
    """Why a column's distances are null, if they are."""

    OK = "ok"
    NO_ROWS = "no_rows"
    EMPTY = "empty"
    EMPTY_REFERENCE = "empty_reference"
    ABSENT = "absent"
    ADDED = "added"
    TYPE_CHANGED = "type_changed"

    @classmethod
    def of(cls, rows: int, usable: int, malformed: int, usable_in_reference: int) -> "Status":
        """The status of a column that both sides have."""
        if not rows:
            return cls.NO_ROWS
        if not usable:
            return cls.TYPE_CHANGED if malformed > _MOST_STRAYS else cls.EMPTY
        return cls.OK if usable_in_reference else cls.EMPTY_REFERENCE


QUANTILES = (0.0, 0.01, 0.25, 0.5, 0.75, 0.99, 1.0)


class Quantiles(NamedTuple):
    """The values at `QUANTILES`. Each is a value that occurred: none is interpolated."""

    min: float
    p01: float
    p25: float
    median: float
    p75: float
    p99: float
    max: float


class ColumnSummary(Record):
    """One column on one side. A sensitive column has no mean, variance, quantiles or named categories."""

    kind: Kind
    rows: int = 0
    count: int = 0
    """Rows with a finite value."""
    missing_rate: float | None = None
    """The share of rows that are NULL or NaN."""
    non_finite: int = 0
    """Rows that are infinite."""
    constant: bool = False
    """All its finite values are the same."""
    mean: float | None = None
    variance: float | None = None
    quantiles: Quantiles | None = None
    top_categories: dict[str, float] | None = None
    """The commonest few, each with its share of `count`."""
    bins: tuple[int, ...] = ()
    """Rows in each of the reference's bins. They add up to `count`."""

    @property
    def infinite_rate(self) -> float:
        return self.non_finite / max(self.rows, 1)


class ReferenceColumn(ColumnSummary):
    """The reference's side, with what the bins stand for unless the column is sensitive."""

    edges: tuple[float, ...] | None = None
    """Bin i holds edges[i - 1] <= x < edges[i]. The first and the last are open."""
    categories: tuple[str, ...] | None = None
    """One for each bin but the last, which pools rare and new categories."""


class ColumnResult(ColumnSummary):
    """Distances use finite values only. What is undefined is null."""

    status: Status
    ks: float | None = None
    psi: float | None = None
    wasserstein: float | None = None
    wasserstein_normed: float | None = None
    chi_square: float | None = None
    chi_square_p: float | None = None
    malformed: int = 0
    """Values that could not be read as the column's kind. They count as missing."""
    new_category_rate: float | None = None
    """The share of `count` in categories that the reference does not know."""
    new_categories: dict[str, float] | None = None
    """The commonest few of those, each with its share of `count`."""


class ClassifierResult(Record):
    """How well a classifier tells the window's rows from the reference's, out of fold."""

    auc: float | None = None
    importances: dict[str, float] = {}  # noqa: RUF012
    """The columns that it leaned on most, each with its share of the gain. Near an AUC of 0.5, noise."""
    rows: int = 0
    """The window's rows that it used."""
    reference_rows: int = 0
    p_value: float | None = None
    """From permuting the two sides, where that was asked for."""


class MmdResult(Record):
    """The squared maximum mean discrepancy: about 0, on either side, when nothing has changed."""

    mmd: float | None = None
    p_value: float | None = None
