"""Rows that a spreadsheet keeps around its data. Read as data, they would bend every statistic."""

import math

import pyarrow as pa
import pyarrow.compute as pc

from monitoring.domain.errors import InputError
from monitoring.sources.cells import without_placeholders
from monitoring.sources.values import Column, as_numbers, is_empty, matches

_FIGURE = r"^\s*[-+−($€£¥]*[.,]?\d"
_SAMPLE = 50
_FEWEST_TERMS = 5
_ROUNDING = 1e-3


def refuse_units(cells: pa.Table) -> None:
    """The first row has words, and no figure, in the columns where all that follow have figures."""
    heads = [without_placeholders(column[:_SAMPLE]) for column in cells.columns]
    firsts = [head[:1] for head in heads if _only_figures(head[1:]) and not is_empty(head[:1])]
    if firsts and not any(map(_only_figures, firsts)):
        raise InputError("the row below the header holds units or more names, not values; delete it")


def refuse_totals(table: pa.Table) -> None:
    """Known by its sums, as its caption may be in any language, or in a column that is not read."""
    numeric = [
        column
        for column in table.columns
        if (pa.types.is_integer(column.type) or pa.types.is_floating(column.type))
        and not is_empty(column[-1:])
    ]
    if 2 * sum(map(_ends_in_its_sum, numeric)) >= len(numeric) > 0:
        raise InputError("the last row holds the totals of the others; delete it")


def _only_figures(cells: Column) -> bool:
    return bool(pc.all(matches(cells, _FIGURE)).as_py())


def _ends_in_its_sum(column: Column) -> bool:
    numbers = as_numbers(column)
    terms, last = numbers[:-1], numbers[-1].as_py()
    return (
        math.isclose(pc.sum(terms, min_count=0).as_py(), last, rel_tol=_ROUNDING)
        and pc.sum(pc.not_equal(terms, 0), min_count=0).as_py() >= _FEWEST_TERMS
        and abs(last) > pc.max(pc.abs(terms)).as_py()
    )
