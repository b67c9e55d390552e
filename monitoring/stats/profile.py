"""The reference, reduced once to what every comparison with it needs."""

from collections.abc import Collection
from dataclasses import dataclass

import pyarrow as pa

from monitoring.domain.columns import ColumnResult, Kind, Status
from monitoring.stats.categorical import KNOWN_LEVELS, CategoricalPass, CategoricalProfile
from monitoring.stats.numeric import EXACT_ROWS, NumericPass, NumericProfile
from monitoring.stats.row_sample import RowSample
from monitoring.stats.threads import map_columns

ColumnProfile = NumericProfile | CategoricalProfile


@dataclass(frozen=True, eq=False)
class SkippedPass:
    """A column that the window lacks, or holds as another kind."""

    result: ColumnResult


ColumnPass = NumericPass | CategoricalPass | SkippedPass


@dataclass(frozen=True, eq=False)
class Profile:
    rows: int
    columns: dict[str, ColumnProfile]
    sample: RowSample

    @property
    def kinds(self) -> dict[str, Kind]:
        return {name: column.summary.kind for name, column in self.columns.items()}

    @property
    def notes(self) -> tuple[str, ...]:
        """Where the profile holds less than the reference did."""
        notes = []
        if any(isinstance(column, NumericProfile) and column.thinned for column in self.columns.values()):
            notes.append(
                f"KS and Wasserstein use {EXACT_ROWS:,} evenly spaced quantiles "
                f"of the reference's {self.rows:,} rows."
            )
        for name, column in self.columns.items():
            if isinstance(column, CategoricalProfile) and column.counts.sum() < column.summary.count:
                notes.append(f"{name} has over {KNOWN_LEVELS:,} categories; the rarest count as new.")
        return tuple(notes)


def build_profile(features: pa.Table, sensitive: Collection[str] = ()) -> Profile:
    """Profile float64 and string columns."""

    def profile(name: str) -> ColumnProfile:
        return profile_column(features[name], sensitive=name in sensitive)

    names = features.column_names
    columns = dict(zip(names, map_columns(profile, names, features.num_rows), strict=True))
    return Profile(features.num_rows, columns, RowSample.of(features))


def kind_of(column: pa.ChunkedArray) -> Kind:
    return Kind.NUMERIC if pa.types.is_float64(column.type) else Kind.CATEGORICAL


def profile_column(column: pa.ChunkedArray, *, sensitive: bool = False, exact: bool = False) -> ColumnProfile:
    if kind_of(column) is Kind.NUMERIC:
        return NumericProfile.of(column.to_numpy(), sensitive=sensitive, exact=exact)
    return CategoricalProfile.of(column, sensitive=sensitive)


def measure_column(profile: ColumnProfile, column: pa.ChunkedArray | None, malformed: int = 0) -> ColumnPass:
    kind = profile.summary.kind
    if column is None:
        return SkippedPass(ColumnResult(kind=kind, status=Status.ABSENT))
    if kind_of(column) is not kind:
        # A column of nothing but NULLs has no kind of its own, on either side.
        count = len(column) - column.null_count
        status = Status.of(len(column), count, malformed, profile.summary.count)
        missing_rate = column.null_count / len(column) if len(column) else None
        status = Status.TYPE_CHANGED if status is Status.OK else status
        result = ColumnResult(kind=kind, status=status, rows=len(column), missing_rate=missing_rate)
        return SkippedPass(result)
    if isinstance(profile, NumericProfile):
        return profile.measure(column.to_numpy(), malformed)
    return profile.measure(column, malformed)
