"""What a log needs from the place that holds its rows."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal, Protocol

import numpy as np

from monitoring.domain.arrays import Times
from monitoring.domain.rows import Rows, as_time
from monitoring.domain.windows import Span
from monitoring.sources.layout import Layout

TimeRole = Literal["timestamp", "labelled_at"]


class Reader(Protocol):
    """Its `str` names the source in messages."""

    @property
    def present(self) -> list[str]:
        """The names of the source's columns."""

    @property
    def layout(self) -> Layout: ...

    @property
    def untyped(self) -> bool:
        """Whether the columns' types were only inferred from text."""

    @property
    def without_features(self) -> "Reader": ...

    def batches(self, spans: Sequence[Span], by: TimeRole) -> Iterator[tuple[Sequence[Span], Rows]]:
        """The spans in groups, each with at least its rows."""

    def count(self, spans: Sequence[Span]) -> list[int]:
        """The served rows in each span."""

    def label_checksums(self, spans: Sequence[Span], as_of: datetime) -> list[int] | None:
        """For each span, a number that changes with its rows and the labels that they had at `as_of`.

        None where that would cost as much as reading them.
        """

    def first_and_last(self) -> Times:
        """The two extreme timestamps, which are NaT if there is none."""

    def count_undated(self) -> int: ...

    def is_indexed(self, by: TimeRole = "timestamp") -> bool:
        """Whether a window can be read without a scan of everything."""


def edges_of(spans: Sequence[Span]) -> Times:
    """A start and an end for each span."""
    return np.array([(as_time(span.start), as_time(span.end)) for span in spans], "datetime64[us]")
