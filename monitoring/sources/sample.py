"""A first look at a source, before any monitor describes it."""

from datetime import UTC

import numpy as np
import pyarrow as pa

from monitoring.domain.errors import InputError
from monitoring.domain.settings.source import SourceSettings
from monitoring.sources.addresses import Address, ConnectionResolver, address_of
from monitoring.sources.files import read_table
from monitoring.sources.postgres import Postgres
from monitoring.sources.relation import Relation

SAMPLE_ROWS = 20_000

_TABLES = """SELECT quote_ident(table_schema) || '.' || quote_ident(table_name) FROM information_schema.tables
    WHERE table_schema NOT IN ('pg_catalog', 'information_schema', 'spia') ORDER BY 1 LIMIT 20"""


def sample_of(source: SourceSettings, resolve_connection: ConnectionResolver | None) -> pa.Table:
    """Some rows, with every column."""
    if source.file:
        table = read_table(source.file)
        return table.take(np.linspace(0, len(table) - 1, min(len(table), SAMPLE_ROWS), dtype=int))
    with Postgres(address_of(source, resolve_connection), UTC, source.timeout) as database:
        relation = Relation(database, source.table, source.query)
        return pa.table(relation.select(list(relation.types), f"true LIMIT {SAMPLE_ROWS}"))


def only_table(address: Address) -> str:
    """The database's one table. If it has several, the error lists them."""
    with Postgres(address, UTC, SourceSettings.model_fields["timeout"].default) as database:
        tables = database.fetch(_TABLES)[0].to_pylist()
    if len(tables) != 1:
        found = ", ".join(tables) or "none that this user may read"
        raise InputError(f"say which table holds the predictions, with --table; {address.place} has {found}")
    return tables[0]
