"""A table, view or query in Postgres, and the SQL that reads each of its types."""

from collections.abc import Collection, Sequence
from functools import cached_property

from monitoring.domain.errors import InputError
from monitoring.domain.windows import Span
from monitoring.sources import sql
from monitoring.sources.postgres import Postgres
from monitoring.sources.values import Column

TIME_TYPES = ("timestamptz", "timestamp", "date")

INTEGER_TYPES = ("int2", "int4", "int8")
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
        self, names: Sequence[str], where: str, times: Collection[str | None] = (), key: str | None = None
    ) -> dict[str, Column]:
        """`times` get the session's zone if they have none, and `key` keeps every digit."""

        def read(name: str) -> str:
            kind = self.types[name]
            template = "{0}::text" if name == key and kind == "numeric" else _READ_AS.get(kind, "{0}::text")
            zoned = name in times and kind in TIME_TYPES
            return template.format(sql.identifier(name)) + ("::timestamptz" if zoned else "")

        query = f"SELECT {', '.join(map(read, names))} FROM {self._sql} WHERE {where}"
        return dict(zip(names, self._database.fetch(query), strict=True))

    def aggregate(self, expressions: str, where: str = "true") -> list[Column]:
        return self._database.fetch(f"SELECT {expressions} FROM {self._sql} WHERE {where}")

    def count(self, column: str, spans: Sequence[Span], where: str = "true") -> list[int]:
        where = f"{self.within(column, spans)} AND {where}"
        if len(spans) == 1:
            return self.aggregate("count(*)", where)[0].to_pylist()
        edges = sql.array(str(edge) for span in spans for edge in (span.start, span.end))
        bucket = f"width_bucket({sql.identifier(column)}::timestamptz, {edges}::timestamptz[])"
        columns = self.aggregate(f"{bucket}, count(*)", f"{where} GROUP BY 1")
        counts = dict(zip(*(column.to_pylist() for column in columns), strict=True))
        return [counts.get(2 * position + 1, 0) for position in range(len(spans))]

    def within(self, column: str, spans: Sequence[Span]) -> str:
        return sql.within(self.time_column(column), spans)

    def time_column(self, column: str) -> str:
        if (kind := self.types[column]) not in TIME_TYPES:
            raise InputError(
                f"the column {column!r} of {self} must be a timestamp or a date, but is {kind}; "
                "convert it in a view or a query, with ::timestamptz or to_timestamp()"
            )
        return sql.identifier(column)

    def among(self, column: str, ids: Sequence[str]) -> str:
        if self.types[column] not in INTEGER_TYPES:
            return f"{sql.identifier(column)} = ANY({sql.array(ids)})"
        whole = (key for key in ids if key.removeprefix("-").isdecimal())
        return f"{sql.identifier(column)} = ANY({sql.array(whole)}::{self.types[column]}[])"

    def is_indexed(self, column: str, probe: Span) -> bool:
        """Asks the planner, so that views, queries and partitions are judged too."""
        query = f"SELECT 1 FROM {self._sql} WHERE {self.within(column, [probe])}"
        plan = self._database.plan_without_scans(query)
        mark = f".{probe.start.microsecond:06}".rstrip("0")
        return not any("Filter:" in line and mark in line for line in plan)
