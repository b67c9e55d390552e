"""Read-only queries on a user's Postgres, straight into Arrow."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import timedelta, tzinfo
from typing import Self

import pyarrow as pa
from adbc_driver_manager import Error
from adbc_driver_manager.dbapi import Connection, Cursor
from adbc_driver_postgresql import StatementOptions, dbapi

from monitoring.domain.errors import InputError, SpiaError, UnavailableError
from monitoring.domain.settings.base import format_duration
from monitoring.sources.addresses import Address
from monitoring.sources.sql import identifier, literal
from monitoring.sources.values import Column

# The SQLSTATE classes of a query that is wrong, as against a server that is unwell.
_BAD_QUERY = ("0A", "22", "25", "3F", "42")
# The driver names a column's type only from version 1.13, which Airflow 3.3's constraints rule out.
_TYPE_NAMES = {
    "bool": "bool",
    "int16": "int2",
    "int32": "int4",
    "int64": "int8",
    "float": "float4",
    "double": "float8",
    "date32[day]": "date",
    "time64[us]": "time",
    "timestamp[us]": "timestamp",
    "timestamp[us, tz=UTC]": "timestamptz",
    "month_day_nano_interval": "interval",
}
_GATHERED_BYTES = 64 * 2**20


class Postgres:
    """Connects on first use. Times without a zone are in `zone`."""

    def __init__(self, address: Address, zone: tzinfo, timeout: timedelta) -> None:
        self._address, self._zone, self._timeout = address, zone, timeout
        self._connection: Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._disconnect()

    def types(self, relation: str) -> dict[str, str]:
        """Each column's Postgres type; a domain has that of its base, and what has no order is text."""
        with self._transaction() as cursor:
            schema = cursor.adbc_execute_schema(f"SELECT * FROM {relation}")
            types = {
                field.name: getattr(field.type, "type_name", None) or _TYPE_NAMES.get(str(field.type), "text")
                for field in schema
            }
            # Money comes as int8 too, but only money divided by money is a float.
            if wide := [name for name in types if types[name] == "int8" and schema.names.count(name) == 1]:
                ratios = ", ".join(f"{name} / {name} AS {name}" for name in map(identifier, wide))
                schema = cursor.adbc_execute_schema(f"SELECT {ratios} FROM {relation}")
                types |= {field.name: "money" for field in schema if field.type == pa.float64()}
        return types

    def fetch(self, query: str) -> list[Column]:
        with self._transaction() as cursor:
            return _gather(cursor.execute(query).fetch_record_batch())

    def plan_without_scans(self, query: str) -> list[str]:
        """The lines of the query's plan, with any index preferred to a scan, however small the table."""
        with self._transaction() as cursor:
            cursor.execute("SET LOCAL enable_seqscan = off")
            cursor.adbc_statement.set_options(**{StatementOptions.USE_COPY.value: "false"})
            return [line for (line,) in cursor.execute(f"EXPLAIN {query}").fetchall()]

    @contextmanager
    def _transaction(self) -> Iterator[Cursor]:
        try:
            self._connection = self._connection or dbapi.connect(self._address.url, autocommit=True)
            with closing(self._connection.cursor()) as cursor:
                cursor.execute("BEGIN READ ONLY")
                cursor.execute(f"SET LOCAL TIME ZONE {literal(str(self._zone))}")
                cursor.execute(f"SET LOCAL statement_timeout = {self._timeout // timedelta(milliseconds=1)}")
                yield cursor
                cursor.execute("ROLLBACK")
        except (Error, OSError, pa.ArrowInvalid) as error:
            explained = self._explain(error)
            self._disconnect()
            raise explained from None

    def _disconnect(self) -> None:
        if connection := self._connection:
            self._connection = None
            connection.close()

    def _explain(self, error: Exception) -> SpiaError:
        first_line = self._address.scrub(str(error)).partition("\n")[0]
        cause = re.sub(r"^.*?(ERROR|FATAL): +|^.*Failed to connect: ", "", first_line).strip()
        place, state = self._address.place, getattr(error, "sqlstate", None) or ""
        if not self._connection:
            return UnavailableError(
                f"cannot connect to the source at {place}: {cause}; check its address and login"
            )
        if "statement timeout" in cause:
            return UnavailableError(
                f"the source at {place} did not answer within {format_duration(self._timeout)}; "
                "index the timestamp column, or raise source.timeout"
            )
        # Postgres quotes a value that it cannot cast, and the value may be sensitive.
        cause = re.sub(r': ".*"$', "", cause)
        if state.startswith(_BAD_QUERY):
            return InputError(f"the source at {place} refused the query: {cause}; check the table or query")
        return UnavailableError(f"reading the source at {place} failed: {cause}")


def _gather(reader: pa.RecordBatchReader) -> list[Column]:
    """The driver frees a batch only whole. Large copies can be freed column by column as they are sorted."""
    tables, pending, size = [], [], 0
    for batch in reader:
        pending.append(batch)
        if (size := size + batch.nbytes) > _GATHERED_BYTES:
            tables.append(pa.Table.from_batches(pending).combine_chunks())
            pending, size = [], 0
    return pa.concat_tables([*tables, pa.Table.from_batches(pending, reader.schema)]).columns
