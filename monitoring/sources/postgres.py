"""Read-only queries on a user's Postgres, straight into Arrow."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import timedelta, tzinfo
from itertools import chain
from typing import Self

import pyarrow as pa
from adbc_driver_manager import Error
from adbc_driver_manager.dbapi import Connection, Cursor
from adbc_driver_postgresql import StatementOptions, dbapi

from monitoring.domain.errors import InputError, SpiaError, UnavailableError
from monitoring.domain.settings.base import format_duration
from monitoring.sources.addresses import Address
from monitoring.sources.float_arrays import unpacked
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
_BATCH_BYTES = str(4 * 2**20)
"""Small enough to be unpacked while it is still in the processor's cache."""
_GATHERED_BYTES = 64 * 2**20


class Postgres:
    """Connects on first use, and again for a thread that finds every connection busy.

    Times without a zone are in `zone`.
    """

    def __init__(self, address: Address, zone: tzinfo, timeout: timedelta) -> None:
        self._address, self._zone, self._timeout = address, zone, timeout
        self._opened: list[Connection] = []
        self._idle: list[Connection] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for connection in self._opened:
            connection.close()
        self._opened, self._idle = [], []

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

    def fetch(self, query: str, floats: int = 0) -> list[Column]:
        """With `floats`, the query's last column is so many `packed` ones."""
        with self._transaction() as cursor:
            cursor.adbc_statement.set_options(**{StatementOptions.BATCH_SIZE_HINT_BYTES.value: _BATCH_BYTES})
            reader = cursor.execute(query).fetch_record_batch()
            # The empty one gives the columns their types where there are no rows.
            batches = chain(reader, [pa.RecordBatch.from_pylist([], reader.schema)])
            return _gather(_widened(batch, floats) if floats else batch for batch in batches)

    def plan_without_scans(self, query: str) -> list[str]:
        """The lines of the query's plan, with any index preferred to a scan, however small the table."""
        with self._transaction() as cursor:
            cursor.execute("SET LOCAL enable_seqscan = off")
            cursor.adbc_statement.set_options(**{StatementOptions.USE_COPY.value: "false"})
            return [line for (line,) in cursor.execute(f"EXPLAIN {query}").fetchall()]

    @contextmanager
    def _transaction(self) -> Iterator[Cursor]:
        """A connection on which anything fails is not used again."""
        connection = None
        try:
            connection = self._connection()
            with closing(connection.cursor()) as cursor:
                cursor.execute("BEGIN READ ONLY")
                # On a window's rows, compiling and starting workers cost more than they save.
                cursor.execute("SET LOCAL jit = off")
                cursor.execute("SET LOCAL parallel_setup_cost = 50000")
                cursor.execute(f"SET LOCAL TIME ZONE {literal(str(self._zone))}")
                cursor.execute(f"SET LOCAL statement_timeout = {self._timeout // timedelta(milliseconds=1)}")
                yield cursor
                cursor.execute("ROLLBACK")
        except (Error, OSError, pa.ArrowInvalid) as error:
            raise self._explain(error, connected=connection is not None) from None
        self._idle.append(connection)

    def _connection(self) -> Connection:
        with suppress(IndexError):
            return self._idle.pop()
        # A clone is spared reading the database's catalogue of types again.
        connection = self._opened[0].adbc_clone() if self._opened else dbapi.connect(self._address.url)
        self._opened.append(connection)
        connection.adbc_connection.set_autocommit(True)
        return connection

    def _explain(self, error: Exception, connected: bool) -> SpiaError:
        first_line = self._address.scrub(str(error)).partition("\n")[0]
        cause = re.sub(r"^.*?(ERROR|FATAL): +|^.*Failed to connect: ", "", first_line).strip()
        place, state = self._address.place, getattr(error, "sqlstate", None) or ""
        if not connected:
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


def _widened(batch: pa.RecordBatch, floats: int) -> pa.RecordBatch:
    *others, last = batch.columns
    columns = [*others, *unpacked(last, floats)]
    return pa.record_batch(columns, names=[""] * len(columns))


def _gather(batches: Iterable[pa.RecordBatch]) -> list[Column]:
    """The driver frees a batch only whole. Large copies can be freed column by column as they are sorted."""
    tables, pending, size = [], [], 0
    for batch in batches:
        pending.append(batch)
        if (size := size + batch.nbytes) > _GATHERED_BYTES:
            tables.append(pa.Table.from_batches(pending).combine_chunks())
            pending, size = [], 0
    return pa.concat_tables([*tables, pa.Table.from_batches(pending)]).columns
