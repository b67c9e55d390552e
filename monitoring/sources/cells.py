"""The type that a column of CSV cells shares."""

import pyarrow as pa
import pyarrow.compute as pc

from monitoring.domain.errors import InputError
from monitoring.sources.dates import DATE, parse_times
from monitoring.sources.features import CODE
from monitoring.sources.values import NUMBER, Column, cast_to_first, is_empty, matches, only_where

# Missing among numbers, flags and dates. Among words they are words: NA is North America.
_PLACEHOLDERS = pa.array(["", "na", "n/a", "nan", "nat", "null", "none", "<na>", "-", "?"])
_SPACE = "[ \u00a0\u202f'’]"
_WITH_POINT = rf"^[-+]?([1-9]\d{{0,2}}((,|{_SPACE})\d{{3}})+|\d*)(\.\d+)?([eE][-+]?\d+)?$"
_WITH_COMMA = rf"^[-+]?([1-9]\d{{0,2}}((\.|{_SPACE})\d{{3}})+|\d*)(,\d+)?([eE][-+]?\d+)?$"
_CURRENCY = "^(-?)[$€£¥] ?| ?[$€£¥]$"
_NEGATIVE = r"^(?:−(.+)|\((.*\d)\)|(.*\d)-)$"
_NUMBER_TYPES = (pa.int64(), pa.float64())
_SAMPLE = 1_000


def typed_cells(cells: Column, name: str, delimiter: str) -> Column:
    """Numbers, booleans or times if that is what the cells hold; else text. Codes such as 007 are text."""
    cells = pc.utf8_trim_whitespace(cells)
    sample = without_placeholders(cells.drop_null()[:_SAMPLE]).drop_null()
    if is_empty(cells):
        return cells.cast(pa.float64())
    if _mostly(sample, r"(?i)^(true|false)$"):
        flags = pc.utf8_lower(without_placeholders(cells))
        if _all(flags, "^(true|false)$") and not is_empty(flags):
            return pc.equal(flags, "true")
    if len(sample) and _mostly(sample, DATE):
        return parse_times(cells, name)
    if _mostly(_signed_amounts(sample), rf"{NUMBER}|^[-+]?[\d.,]([\d.,eE+-]|{_SPACE})*$"):
        return _numbers(cells, name, delimiter)
    return only_where(pc.not_equal(cells, ""), cells)


def _numbers(cells: Column, name: str, delimiter: str) -> Column:
    """Text is returned for codes, and where some cells are no numbers."""
    if pc.any(matches(cells, CODE)).as_py():
        return cells
    if delimiter != ";" and (numbers := cast_to_first(cells, *_NUMBER_TYPES)) is not None:
        return numbers
    text = _signed_amounts(without_placeholders(cells))
    if is_empty(text):
        return cells
    point, comma = matches(text, _WITH_POINT), matches(text, _WITH_COMMA)
    for_point, for_comma = (pc.sum(pc.and_not(a, b)).as_py() for a, b in ((point, comma), (comma, point)))
    if for_point == for_comma:
        _refuse_if_ambiguous(only_where(pc.and_(point, comma), text), name, delimiter)
    grouping, decimal, fits = (r"\.", ",", comma) if for_comma > for_point else (",", ".", point)
    plain = pc.replace_substring(pc.replace_substring_regex(text, f"{grouping}|{_SPACE}", ""), decimal, ".")
    text = pc.if_else(fits, plain, text)
    return text if (numbers := cast_to_first(text, *_NUMBER_TYPES)) is None else numbers


def _signed_amounts(text: Column) -> Column:
    """Without the currency, and with a plain minus in front of what is negative."""
    signed = pc.replace_substring_regex(text, _NEGATIVE, r"-\1\2\3")
    return pc.replace_substring_regex(signed, _CURRENCY, r"\1")


def _refuse_if_ambiguous(text: Column, name: str, delimiter: str) -> None:
    """1,234 may be either size. So may 1.234, in the files of countries that write decimal commas."""
    marked = matches(text, "[.,]" if delimiter == ";" else ",")
    if pc.any(marked).as_py():
        row = pc.index(marked, True).as_py() + 1
        raise InputError(
            f"the numbers in column {name!r} are ambiguous: the mark in row {row} "
            "may set off thousands or decimals; save them with a decimal point and commas between columns"
        )


def without_placeholders(cells: Column) -> Column:
    return only_where(pc.invert(pc.is_in(pc.utf8_lower(cells), _PLACEHOLDERS)), cells)


def _mostly(sample: Column, pattern: str) -> bool:
    return not len(sample) or pc.mean(matches(sample, pattern)).as_py() > 0.5


def _all(cells: Column, pattern: str) -> bool:
    return pc.all(matches(cells, pattern), min_count=0).as_py()
