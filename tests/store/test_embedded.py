import os
import signal
import socket
import subprocess
import sys

import psycopg2
import pytest
from sqlalchemy import make_url

from monitoring.domain.errors import UnavailableError
from monitoring.store import embedded
from monitoring.store.embedded import programs
from tests.support.postgres import execute

START = [
    sys.executable,
    "-c",
    "from monitoring.store.embedded import ensure_running; print(ensure_running())",
]


def test_commands_that_start_at_once_share_one_private_server_inside_a_closed_home(spia_home):
    spia_home.chmod(0o700)

    commands = [subprocess.Popen(START, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    (url,) = {command.communicate()[0].strip() for command in commands}

    assert execute(url, "SHOW listen_addresses") == [("127.0.0.1",)]
    assert (spia_home / "postgres/data/PG_VERSION").exists()
    assert (spia_home / "postgres/password").stat().st_mode & 0o777 == 0o600
    assert make_url(url).password not in embedded.server().log.read_text()
    with pytest.raises(psycopg2.OperationalError, match="password authentication failed"):
        execute(url.replace(make_url(url).password, "guess"), "SELECT 1")


def test_rows_survive_a_kill_a_stop_and_the_loss_of_the_port():
    server, url = embedded.server(), embedded.ensure_running()
    execute(url, "CREATE TABLE kept AS SELECT 7 AS n")

    os.kill(int((server.data / "postmaster.pid").read_text().split()[0]), signal.SIGKILL)
    while server.is_running:
        pass
    assert embedded.ensure_running() == url
    assert execute(url, "SELECT n FROM kept") == [(7,)]

    assert server.stop()
    assert not server.stop()
    with socket.create_server(("127.0.0.1", make_url(url).port)):
        assert execute(embedded.ensure_running(), "SELECT n FROM kept") == [(7,)]


def test_a_home_that_cannot_be_written_is_named(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SPIA_HOME", str(tmp_path / "file"))

    with pytest.raises(UnavailableError, match="set SPIA_HOME to a folder"):
        embedded.ensure_running()


@pytest.mark.soak
def test_without_a_system_postgres_the_build_of_conda_forge_serves(monkeypatch):
    monkeypatch.setattr(programs, "_installed", list)

    ((version,),) = execute(embedded.ensure_running(), "SHOW server_version")

    assert version.startswith(f"{programs.FETCHED_MAJOR}.")


def test_a_users_table_stays_out_of_spias_schema(engine, database_url):
    execute(database_url, "CREATE TABLE windows AS SELECT 7 AS n")

    assert execute(database_url, "SELECT n FROM public.windows") == [(7,)]
