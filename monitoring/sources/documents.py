"""Features that are keys of a JSON column."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import from_json

from monitoring.sources.values import Column, as_text, column_of, is_empty, is_quantity, is_text, matches

UNREADABLE = "(unreadable)"
"""The value of every key of a document that is not a JSON object."""

_VALUES_AT_A_TIME = 200_000
_SHORT = 200
"""Documents of so few bytes tend to repeat, and each is parsed once."""


def unpack_documents(column: Column, keys: Sequence[str]) -> tuple[dict[str, Column], set[str]]:
    """A column for each key (float64 if it holds only numbers, else text), and all the keys that occur."""
    if not is_text(column) or column.nbytes > _SHORT * len(column):
        return _unpack(column, keys)
    distinct = column.unique()
    unpacked, seen = _unpack(pa.chunked_array([distinct]), keys)
    places = pc.index_in(column, distinct)
    return {key: values.take(places) for key, values in unpacked.items()}, seen


def _unpack(column: Column, keys: Sequence[str]) -> tuple[dict[str, Column], set[str]]:
    parts: dict[str, list[Column]] = {key: [] for key in keys}
    seen: set[str] = set()
    unreadable = dict.fromkeys(keys, UNREADABLE)
    step = _VALUES_AT_A_TIME // len(keys)
    for start in range(0, len(column), step):
        parsed = list(documents(column.slice(start, step)))
        if not seen.issuperset(keys):
            seen.update(*filter(None, parsed))
        objects = [unreadable if document is None else document for document in parsed]
        for key in keys:
            parts[key].append(column_of([document.get(key) for document in objects]))
    return {key: _join(parts.pop(key)) for key in keys}, seen


def holds_objects(column: Column) -> bool:
    if is_text(column):
        return (pc.mean(matches(column, r'^\s*\{\s*"[^"]*"\s*:')).as_py() or 0) > 0.5
    return pa.types.is_struct(column.type) or pa.types.is_map(column.type)


def documents(column: Column) -> Iterator[dict[str, Any] | None]:
    """Each row's object: empty for NULL, None where it is malformed."""
    values = column.to_pylist()
    if pa.types.is_map(column.type):
        values = [dict(pairs or ()) for pairs in values]
    for value in values:
        try:
            document = from_json(value) if isinstance(value, str | bytes) else value
        except ValueError:
            yield None
        else:
            yield document if isinstance(document, dict) else {} if document is None else None


def _join(parts: list[Column]) -> Column:
    text = any(not is_quantity(part.type) and not is_empty(part) for part in parts)
    whole = all(pa.types.is_integer(part.type) or is_empty(part) for part in parts)
    # Whole numbers stay so, because a float would round long codes.
    kind = pa.string() if text else pa.int64() if whole else pa.float64()
    converted = [as_text(part) if text else part.cast(kind, safe=False) for part in parts]
    return pa.chunked_array([chunk for part in converted for chunk in part.chunks], kind)
