"""Each column's expected distribution beside its current one, the most changed first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf, nextafter
from typing import NamedTuple

from monitoring.domain.columns import ColumnResult, ColumnSummary, Kind, ReferenceColumn, Status
from monitoring.domain.findings import Finding, Signal
from monitoring.domain.readings import Key
from monitoring.domain.wording import number
from monitoring.web.charts import Chart, Series, plotted

_LEVELS_SHOWN = 6
_OBSTACLES = {
    Status.NO_ROWS: "There are no rows to compare.",
    Status.EMPTY: "Every value is missing.",
    Status.EMPTY_REFERENCE: "It is empty in the reference, so there is nothing to compare with.",
    Status.ABSENT: "It is gone from the data.",
    Status.ADDED: "The reference does not have it.",
    Status.TYPE_CHANGED: "Its type has changed, so the values cannot be compared.",
}


class Level(NamedTuple):
    name: str
    expected: float
    current: float
    is_new: bool = False


@dataclass(frozen=True)
class Distribution:
    name: str
    expected: ReferenceColumn | None
    current: ColumnResult
    findings: Sequence[Finding]

    @property
    def obstacle(self) -> str | None:
        """Why there is nothing to draw."""
        return _OBSTACLES.get(self.current.status)

    @property
    def histogram(self) -> Chart | None:
        """Over the reference's own bins, so that one wild value cannot flatten the picture."""
        if not self.expected or self.current.kind is not Kind.NUMERIC:
            return None
        names = _ranges(self.expected.edges) if self.expected.edges else _unnamed("Bin", self.expected.bins)
        bins = zip(names, _shares(self.expected), _shares(self.current), strict=True)
        used, expected, current = zip(*(one for one in bins if one[1] or one[2]), strict=True)
        bars = (
            Series("Expected", plotted(expected), "expected", "backdrop"),
            Series("Current", plotted(current), style="bars"),
        )
        return Chart(
            f"Distribution of {self.name}",
            list(range(len(used))),
            bars,
            percent=True,
            from_zero=True,
            bins=used,
            step=1,
        )

    @property
    def levels(self) -> list[Level]:
        """The categories that moved most, and one more for all the others."""
        if not self.expected:
            return []
        expected, current = _shares(self.expected)[:-1], _shares(self.current)[:-1]
        names = self.expected.categories or _unnamed("Category", expected)
        levels = [Level(*level) for level in zip(names, expected, current, strict=True)]
        levels += [
            Level(name, 0, share, is_new=True) for name, share in (self.current.new_categories or {}).items()
        ]
        shown = sorted(levels, key=lambda level: -abs(level.current - level.expected))[:_LEVELS_SHOWN]
        rest = Level(
            "All others", 1 - sum(one.expected for one in shown), 1 - sum(one.current for one in shown)
        )
        if max(rest.expected, rest.current) > 1e-9:
            shown.append(Level(rest.name, max(0, round(rest.expected, 9)), max(0, round(rest.current, 9))))
        return shown


def input_of(subject: Finding | Key) -> str | None:
    """The column whose values it is about. Where quality names a column, that is only a segment."""
    return None if subject.signal is Signal.QUALITY else subject.column


def ranked(
    reference: Mapping[str, ReferenceColumn], columns: Mapping[str, ColumnResult], findings: Sequence[Finding]
) -> list[Distribution]:
    """Columns with a finding, in the findings' order; then those that could not be measured; then by PSI."""
    findings = [finding for finding in findings if input_of(finding)]
    places = {finding.column: place for place, finding in reversed(list(enumerate(findings)))}

    def rank(name: str) -> tuple[int, bool, float]:
        return places.get(name, len(findings)), columns[name].status is Status.OK, -(columns[name].psi or 0)

    return [
        Distribution(
            name, reference.get(name), columns[name], [one for one in findings if one.column == name]
        )
        for name in sorted(columns, key=rank)
    ]


def _shares(column: ColumnSummary) -> list[float]:
    return [rows / column.count for rows in column.bins]


def _unnamed(noun: str, bins: Sequence[float]) -> list[str]:
    """A sensitive column's bins have no names."""
    return [f"{noun} {place}" for place in range(1, len(bins) + 1)]


def _ranges(edges: Sequence[float]) -> list[str]:
    """A heavily tied value has a bin to itself, which the next float closes.

    Examples
    --------
    >>> _ranges([0.0, nextafter(0.0, inf), 12.5])
    ['< 0', '0', '0 to 12.5', '≥ 12.5']
    """
    tied = {high: low for low, high in pairwise(edges) if nextafter(low, inf) == high}
    values = [tied.get(edge, edge) for edge in edges]
    inner = [
        number(low) if low == high else f"{number(low, apart_from=high)} to {number(high, apart_from=low)}"
        for low, high in pairwise(values)
    ]
    return [f"< {number(values[0])}", *inner, f"{'>' if edges[-1] in tied else '≥'} {number(values[-1])}"]
