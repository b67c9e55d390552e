"""Pieces of SQL in which names and values stay names and values. COPY takes no parameters."""

import csv
from collections.abc import Iterable, Sequence

from monitoring.domain.windows import Span


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'"


def array(values: Iterable[str]) -> str:
    """A literal that Postgres reads as an array of whatever it is compared with."""
    items = ('"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"' for value in values)
    return literal("{" + ",".join(items) + "}")


def only_keys(name: str, keys: Sequence[str]) -> str:
    """The text of a JSONB value, cut down to `keys` if it is an object that has them all."""
    pairs = " || ".join(f"jsonb_build_object({key}, {name} -> {key})" for key in map(literal, keys))
    has_all = f"jsonb_typeof({name}) = 'object' AND {name} ?& {array(keys)}"
    return f"CASE WHEN {has_all} THEN {pairs} ELSE {name} END::text"


def table_parts(table: str) -> list[str]:
    """The schema, if any, and the name. Case is kept, and quotes protect a dot.

    Examples
    --------
    >>> table_parts('Sales."v1.2"')
    ['Sales', 'v1.2']
    """
    return next(csv.reader([table], delimiter="."))


def relation(table: str | None, query: str | None) -> str:
    """What follows FROM."""
    if table:
        return ".".join(map(identifier, table_parts(table)))
    # On lines of its own, as it may end in a comment.
    return f"(\n{(query or '').strip().rstrip(';')}\n) AS source"


def within(name: str, spans: Sequence[Span]) -> str:
    """A condition that an index can serve, with one range for each run of adjacent spans."""
    runs: list[Span] = []
    for span in spans:
        runs.append(Span(runs.pop().start, span.end) if runs and runs[-1].end == span.start else span)
    ranges = (f"{name} >= timestamptz '{run.start}' AND {name} < timestamptz '{run.end}'" for run in runs)
    return f"({' OR '.join(ranges)})"
