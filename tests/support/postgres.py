"""Databases for tests."""

from itertools import count

import adbc_driver_postgresql.dbapi
import psycopg2
import pyarrow as pa

_numbers = count()


def execute(url, statement, parameters=None):
    """Run SQL outside a transaction, and return its rows if it has any."""
    connection = psycopg2.connect(url)
    try:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else None
    finally:
        connection.close()


def create_database(server, template="template1"):
    """The name of a new database on an embedded server."""
    name = f"test_{next(_numbers)}"
    execute(server.url(), f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY file_copy")
    return name


def skip_disk_syncs(server):
    execute(server.url(), "ALTER SYSTEM SET fsync = off")
    execute(server.url(), "SELECT pg_reload_conf()")


def load_table(url, name, rows, index=None):
    """Append a DataFrame or an Arrow table to `name`, creating it if need be, with an index on one column."""
    if not isinstance(rows, pa.Table):
        rows = pa.Table.from_pandas(rows, preserve_index=False)
    with (
        adbc_driver_postgresql.dbapi.connect(url, autocommit=True) as connection,
        connection.cursor() as cursor,
    ):
        cursor.adbc_ingest(name, rows, mode="create_append")
    if index:
        execute(url, f'CREATE INDEX IF NOT EXISTS "{name}_{index}" ON "{name}" ("{index}")')
