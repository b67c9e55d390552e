"""Two real Celery workers that share no folder, with each other or with the scheduler."""

import secrets
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from monitoring.store.embedded.programs import fetch
from tests.support.stack import QUICKER, Stack, free_port
from tests.support.stack_monitors import HOUR, recent_log, this_hour, watch

pytestmark = [pytest.mark.soak, pytest.mark.airflow]


@contextmanager
def running(command, folder, environment=None):
    with (folder / "output.txt").open("w") as output:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
    try:
        yield
    finally:
        process.terminate()
        process.wait(120)


def worker(stack, folder):
    """It has its own copy of the DAG file and the monitor files, as a container would."""
    shutil.copytree(Path(__file__).parents[2] / "dags", folder / "dags")
    shutil.copytree(stack.monitors, folder / "monitors")
    environment = stack.environment | {
        "AIRFLOW_HOME": str(folder),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": stack.postgres.url("airflow"),
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{stack.url}/execution/",
        "SPIA_HOME": str(folder),
        "SPIA_DATABASE_URL": stack.database_url,
    }
    options = ["--skip-serve-logs", "--concurrency", "1", "--celery-hostname", f"{folder.name}@localhost"]
    return running([sys.executable, "-P", "-m", "airflow", "celery", "worker", *options], folder, environment)


def test_two_workers_share_the_monitors_and_keep_all_state_in_postgres(tmp_path, pytestconfig):
    redis = fetch("redis-server", "8", pytestconfig.cache.mkdir("conda")) / "redis-server"
    port, password = free_port(), secrets.token_hex()
    celery = {
        "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
        "AIRFLOW__CELERY__BROKER_URL": f"redis://:{password}@127.0.0.1:{port}/0",
    }
    stack, homes = Stack(tmp_path / "home", settings=QUICKER | celery), [tmp_path / "a", tmp_path / "b"]
    log = recent_log()
    log.loc[log.ts >= this_hour() - 2 * HOUR, "amount"] *= 100

    with ExitStack() as started:
        started.enter_context(
            running([redis, "--bind", "127.0.0.1", "--port", str(port), "--requirepass", password], tmp_path)
        )
        started.callback(stack.spia, "down")
        stack.start()
        dags = [watch(stack, name, log) for name in ("first", "second")]
        for home in homes:
            started.enter_context(worker(stack, home))

        assert all("alert" in stack.tasks(stack.wait_for_run(dag)) for dag in dags)
        stack.wait_for_question("spia_investigate", "second")
        first, second = (stack.spia("history", name, "--json")[:6] for name in ("first", "second"))

    assert [result["columns"] for result in first] == [result["columns"] for result in second]
    assert all(any(home.glob("logs/dag_id=spia_monitor_*")) for home in homes)
    assert not any((home / "postgres").exists() for home in homes)
