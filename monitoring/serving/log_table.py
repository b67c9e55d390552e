"""The table that a Router logs to: the same one that the monitor reads."""

import math
import secrets
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any
from uuid import uuid4

import psycopg2
from pydantic_core import to_json

from monitoring.domain.columns import Kind
from monitoring.domain.errors import InputError, UnavailableError
from monitoring.domain.settings.labels import Task
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.versions import Card
from monitoring.serving.log_rows import LogRow
from monitoring.sources import sql
from monitoring.sources.addresses import Address
from monitoring.sources.layout import Layout
from monitoring.sources.names import no_such_column
from monitoring.sources.postgres import Postgres
from monitoring.sources.relation import INTEGER_TYPES
from monitoring.sources.values import text_of

_NUMBER_TYPES = (*INTEGER_TYPES, "float4", "float8", "numeric")
_TEXT_TYPES = ("text", "varchar", "bpchar")
_LATER_ROLES = ("label", "labelled_at", "outcome")
_ROLE_TYPES = {
    "timestamp": "timestamptz NOT NULL",
    "labelled_at": "timestamptz",
    "id": "text PRIMARY KEY",
    **dict.fromkeys(("model_version", "unit"), "text"),
    **dict.fromkeys(("score", "latency_ms", "outcome"), "float8"),
    **dict.fromkeys(("error", "treated", "control", "shadow"), "boolean"),
}


class RowsRefusedError(Exception):
    """The table will never take some of these rows."""


class LogTable:
    """Created if it does not exist. Columns that the monitor does not name keep their defaults."""

    def __init__(self, monitor: Monitor, address: Address, table: str, card: Card | None) -> None:
        self._monitor, self._address, self._relation = monitor, address, sql.relation(table, None)
        self._connection: Any = None
        if card:
            self._create(card)
        with Postgres(address, monitor.timezone, monitor.source.timeout) as database:
            self._types = database.types(self._relation)
        self._layout = Layout(monitor, self._types)
        later = [monitor.columns.roles.get(role) for role in _LATER_ROLES]
        if missing := [name for name in self._layout.lost if name not in later]:
            raise no_such_column(missing, self._types, f"the table {table}")
        self._roles = {role: name for role, name in self._layout.roles.items() if role not in _LATER_ROLES}
        self._id_type = self._types.get(self._roles.get("id", ""))
        if self._id_type in ("int2", "int4"):
            self._id_type = None

    def new_id(self) -> str | int | None:
        """One that fits the id column, and JavaScript's integers. None where a random one would not."""
        if self._id_type in ("int8", "numeric"):
            return secrets.randbits(53)
        return str(uuid4()) if self._id_type else None

    def insert(self, rows: Sequence[LogRow]) -> int:
        """The number of rows kept, which leaves out those whose key is taken."""
        try:
            records = [self._record(*row) for row in rows]
            document = to_json(records, inf_nan_mode="null", fallback=_as_json).decode()
        except (ValueError, ArithmeticError) as error:
            raise RowsRefusedError(type(error).__name__) from None
        names = ", ".join(map(sql.identifier, dict.fromkeys(name for record in records for name in record)))
        source = f"json_populate_recordset(NULL::{self._relation}, {sql.literal(document)})"
        return self._execute(
            f"INSERT INTO {self._relation} ({names}) SELECT {names} FROM {source} ON CONFLICT DO NOTHING"
        )

    def close(self) -> None:
        if connection := self._connection:
            self._connection = None
            connection.close()

    def _record(self, inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> dict[str, Any]:
        layout, columns = self._layout, self._monitor.columns
        record = {layout.found[name]: value for name, value in inputs.items() if name not in layout.keys}
        if columns.features_in and layout.keys:
            record[layout.found[columns.features_in]] = {key: inputs[key] for key in layout.keys}
        for label, name in columns.class_scores.items():
            record[layout.found[name]] = (outputs["class_scores"] or {}).get(label)
        record |= {
            name: outputs[role]
            for role, name in self._roles.items()
            if role != "id" or outputs[role] is not None
        }
        return {name: _fitted(value, self._types[name]) for name, value in record.items()}

    def _create(self, card: Card) -> None:
        columns = self._monitor.columns
        numbered = all(label.removeprefix("-").isdecimal() for label in card.classes)
        answer = "float8" if card.task is Task.REGRESSION else "bigint" if numbered else "text"
        types = {name: _ROLE_TYPES.get(role, answer) for role, name in columns.roles.items()}
        types |= dict.fromkeys(columns.class_scores.values(), "float8")
        if columns.features_in:
            types[columns.features_in] = "jsonb"
        else:
            for name in (*columns.features, *columns.segments):
                types.setdefault(name, "float8" if card.kinds.get(name) is Kind.NUMERIC else "text")
        definitions = ", ".join(f"{sql.identifier(name)} {kind}" for name, kind in types.items())
        # Under a lock, as several Routers may start at once; and asked first, as few roles may create tables.
        script = f"""BEGIN PERFORM pg_advisory_xact_lock(hashtext('spia log table'));
            IF to_regclass({sql.literal(self._relation)}) IS NULL THEN
                CREATE TABLE {self._relation} ({definitions});
                CREATE INDEX ON {self._relation} ({sql.identifier(columns.timestamp)});
            END IF; END"""
        self._execute(f"DO {sql.literal(script)}")

    def _execute(self, statement: str) -> int:
        try:
            self._connection = self._connection or psycopg2.connect(self._address.url)
            with self._connection, closing(self._connection.cursor()) as cursor:
                cursor.execute(f"SET LOCAL statement_timeout = '30s'; {statement}")
                return cursor.rowcount
        except (psycopg2.DataError, psycopg2.IntegrityError, psycopg2.errors.ProgramLimitExceeded) as error:
            # Its text would quote the values.
            raise RowsRefusedError(type(error).__name__) from None
        except psycopg2.Error as error:
            self.close()
            cause = self._address.scrub(str(error)).strip().partition("\n")[0]
            kind = InputError if isinstance(error, psycopg2.ProgrammingError) else UnavailableError
            raise kind(f"cannot write the log at {self._address.place}: {cause}") from None


def _fitted(value: Any, kind: str) -> Any:
    """As the model read it: 7.0 is the code 7, and a word in a column of numbers is NULL."""
    if kind in _TEXT_TYPES and not isinstance(value, dict):
        return text_of(value)
    if kind not in _NUMBER_TYPES or value is None or type(value) is int:
        return value
    if isinstance(value, str) and value.isdecimal():
        return int(value)
    try:
        number = float(value)
    except (TypeError, ValueError):
        return None
    return int(number) if number.is_integer() else str(number) if math.isinf(number) else number


def _as_json(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else str(value)
