"""A table, view or query in Postgres, and the SQL that reads each of its types."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from monitoring.domain.errors import InputError
from monitoring.domain.windows import Span
from monitoring.sources import sql
from monitoring.sources.float_arrays import packed
from monitoring.sources.postgres import Postgres
from monitoring.sources.values import Column, as_text, is_empty, matches

TIME_TYPES = ("timestamptz", "timestamp", "date")

INTEGER_TYPES = ("int2", "int4", "int8")
_FLOAT_TYPES = ("float4", "float8", "numeric")
_WORTH_PACKING = 8
_NEARLY_SERIAL = 1.25
# Any other type, such as an enum, a UUID or an array, is read as its text.
_READ_AS = {
    **dict.fromkeys((*INTEGER_TYPES, "bool", "float4", "float8", "time"), "{0}"),
    **dict.fromkeys(TIME_TYPES, "CASE WHEN isfinite({0}) THEN {0} END"),
    "numeric": "{0}::float8",
    "money": "{0}::numeric::float8",
    "interval": "extract(epoch FROM {0})::float8",
}


class Relation:
    def __init__(self, database: Postgres, table: str | None, query: str | None) -> None:
        self._database = database
        self._sql = sql.relation(table, query)
        self._description = f"the table {table}" if table else "the query"

    def __str__(self) -> str:
        return self._description

    @cached_property
    def types(self) -> dict[str, str]:
        return self._database.types(self._sql)

    def select(
        self,
        names: Sequence[str],
        where: str,
        times: Collection[str | None] = (),
        key: str | None = None,
        instead: Mapping[str, str] = {},
    ) -> dict[str, Column]:
        """`times` get the session's zone if they have none, `key` keeps every digit, and `instead` is SQL."""

        def read(name: str) -> str:
            kind = self.types[name]
            if name in instead:
                return instead[name]
            if name == key and kind == "numeric":
                return f"{sql.identifier(name)}::text"
            return self.value(name) + ("::timestamptz" if name in times and kind in TIME_TYPES else "")

        floats = [name for name in names if self.types[name] in _FLOAT_TYPES and name != key]
        floats = floats if len(floats) >= _WORTH_PACKING else []
        others = [name for name in names if name not in floats]
        values = [*map(read, others), *([packed([*map(read, floats)])] if floats else [])]
        query = f"SELECT {', '.join(values)} FROM {self._sql} WHERE {where}"
        return dict(zip([*others, *floats], self._database.fetch(query, len(floats)), strict=True))

    def value(self, name: str) -> str:
        """A column as one of the few types that are read."""
        return _READ_AS.get(self.types[name], "{0}::text").format(sql.identifier(name))

    def is_jsonb(self, column: str) -> bool:
        """The driver does not tell it from text."""
        nothing = f"SELECT {sql.identifier(column)} FROM {self._sql} LIMIT 0"
        return self._database.fetch(f"SELECT pg_typeof(({nothing})) = 'jsonb'::regtype")[0][0].as_py()

    def aggregate(self, expressions: str, where: str = "true") -> list[Column]:
        return self._database.fetch(f"SELECT {expressions} FROM {self._sql} WHERE {where}")

    def totals(
        self, column: str, spans: Sequence[Span], total: str = "count(*)", where: str = "true"
    ) -> list[int]:
        """An aggregate over the rows of each span, and 0 where there are none."""
        where = f"{self.within(column, spans)} AND {where}"
        if len(spans) == 1:
            return [self.aggregate(total, where)[0][0].as_py() or 0]
        edges = sql.array(str(edge) for span in spans for edge in (span.start, span.end))
        bucket = f"width_bucket({sql.identifier(column)}::timestamptz, {edges}::timestamptz[])"
        columns = self.aggregate(f"{bucket}, {total}", f"{where} GROUP BY 1")
        totals = dict(zip(*(column.to_pylist() for column in columns), strict=True))
        return [totals.get(2 * position + 1, 0) for position in range(len(spans))]

    def totals_apart(self, column: str, spans: Sequence[Span], total: str) -> list[int]:
        """`totals` by a scan for each of a few spans, which with an index is quicker than grouping rows."""
        scans = (f"(SELECT {total} FROM {self._sql} WHERE {self.within(column, [span])})" for span in spans)
        return [found[0].as_py() or 0 for found in self._database.fetch(f"SELECT {', '.join(scans)}")]

    def within(self, column: str, spans: Sequence[Span], *, scattered: bool = False) -> str:
        """`scattered` rows lie in the table in another order than that of the column."""
        name = self.time_column(column)
        if not scattered:
            return sql.within(name, spans)
        # Given two ranges Postgres reads each page once. Given one it may return to a page for each row.
        first, *rest = spans
        middle = first.start + first.length / 2
        halves = [Span(first.start, middle)], [Span(middle, first.end), *rest]
        return f"({' OR '.join(sql.within(name, half) for half in halves)})"

    def time_column(self, column: str) -> str:
        if (kind := self.types[column]) not in TIME_TYPES:
            raise InputError(
                f"the column {column!r} of {self} must be a timestamp or a date, but is {kind}; "
                "convert it in a view or a query, with ::timestamptz or to_timestamp()"
            )
        return sql.identifier(column)

    def among(self, column: str, ids: Column) -> str:
        """A condition for the rows with these ids. Serial ones become a range, which may hold a few more."""
        name, kind = sql.identifier(column), self.types[column]
        if kind in INTEGER_TYPES and pa.types.is_integer(ids.type) and not is_empty(ids):
            low, high = pc.min_max(ids).as_py().values()
            if high - low < _NEARLY_SERIAL * len(ids):
                return f"{name} BETWEEN {low} AND {high}"
        keys = as_text(ids).unique().drop_null()
        if kind not in INTEGER_TYPES:
            return f"{name} = ANY({sql.array(keys.to_pylist())})"
        whole = keys.filter(matches(keys, r"^-?\d+$")).to_pylist()
        return f"{name} = ANY('{{{','.join(whole)}}}'::{kind}[])"

    def is_indexed(self, column: str, probe: Span) -> bool:
        """Asks the planner, so that views, queries and partitions are judged too."""
        query = f"SELECT 1 FROM {self._sql} WHERE {self.within(column, [probe])}"
        plan = self._database.plan_without_scans(query)
        mark = f".{probe.start.microsecond:06}".rstrip("0")
        return not any("Filter:" in line and mark in line for line in plan)
