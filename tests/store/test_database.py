import pkgutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import make_url, select, text

from monitoring.domain.errors import InputError, RefusedError, UnavailableError
from monitoring.store import audit, tables
from monitoring.store.database import connect
from monitoring.store.embedded.server import Server
from monitoring.store.tables.incidents import audit as audit_table
from tests.support.postgres import execute

CONNECT = (
    "import sys; from monitoring.store.database import connect; connect(sys.argv[1]); print(*sys.modules)"
)


def modules_after_connecting(url):
    return subprocess.check_output([sys.executable, "-c", CONNECT, url], text=True).split()


def test_migrations_on_an_empty_database_give_the_declared_schema(database_url):
    for module in pkgutil.iter_modules(tables.__path__):
        import_module(f"{tables.__name__}.{module.name}")
    options = {"include_schemas": True, "version_table_schema": tables.SCHEMA, "compare_server_default": True}

    # Alembic drops the name of the schema that is first on the search path.
    with connect(f"{database_url}?options=-csearch_path%3Dpublic").connect() as connection:
        differences = compare_metadata(MigrationContext.configure(connection, opts=options), tables.metadata)

    assert differences == []


def test_first_use_by_several_processes_is_safe_and_later_use_skips_alembic(database_url):
    with ThreadPoolExecutor() as pool:
        first = list(pool.map(modules_after_connecting, [database_url] * 3))

    assert any("alembic" in modules for modules in first)
    assert "alembic" not in modules_after_connecting(database_url)


def test_newer_schema_is_refused(engine, database_url):
    execute(database_url, "UPDATE spia.alembic_version SET version_num = '9999'")

    with pytest.raises(RefusedError, match=r"schema 9999.*upgrade Spia"):
        connect(database_url)


def test_database_that_cannot_be_written_to_is_one_clear_error(database_url):
    with pytest.raises(UnavailableError, match=r"refused the work .*read-only"):
        connect(f"{database_url}?options=-cdefault_transaction_read_only%3Don")


def test_database_that_goes_away_is_one_clear_error_without_the_password(tmp_path):
    server = Server(tmp_path / "postgres")
    url = server.ensure_running()
    try:
        engine = connect(url)
        in_use = engine.connect()
    finally:
        server.stop()

    for use in (lambda: in_use.execute(text("SELECT 1")), engine.connect, lambda: connect(url)):
        with pytest.raises(UnavailableError, match="cannot reach Spia's database") as error:
            use()
        assert make_url(url).password not in str(error.value)


@pytest.mark.parametrize("url", ["hunter2", "sqlite:///hunter2", "postgresql://me:a@hunter2@db.invalid/spia"])
def test_bad_address_is_explained_and_not_echoed(url):
    with pytest.raises(InputError, match="must look like") as error:
        connect(url)

    assert "hunter2" not in str(error.value)


def test_text_that_postgres_cannot_hold_is_stored_with_a_replacement(engine):
    with engine.begin() as connection:
        audit.record(
            connection, "fraud", "ada", "noted", "it", {"nul": "a\0b", "path": r"c\u0000", "x": float("nan")}
        )

        assert connection.scalar(select(audit_table.c.evidence)) == {
            "nul": "a\ufffdb",
            "path": r"c\u0000",
            "x": None,
        }
