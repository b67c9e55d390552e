"""Retraining by hand and by a team's own DAG, under the real scheduler."""

import pytest

from monitoring.store import registry, retrainings
from tests.support.models import LINEAR, settings, small_log
from tests.support.postgres import load_table
from tests.support.stack import SPIA

pytestmark = pytest.mark.airflow

OWN_DAG = f"""
import subprocess
from airflow.sdk import DAG, task

with DAG("own_training", schedule=None, is_paused_upon_creation=False):
    @task
    def train(dag_run):
        if (monitor := dag_run.conf["monitor"]) == "own_good":
            add = ["models", "add", monitor, "--external", "--version", "v2"]
            subprocess.run([{str(SPIA)!r}, *add], check=True)

    train()
"""


def add_monitor(stack, name, retrain):
    load_table(stack.database_url, name, small_log().assign(version="v1"), index="ts")
    source = {"url": "${SPIA_DATABASE_URL}", "table": name}
    sections = {"name": name, "source": source, "retrain": retrain, "release": {"automatic": False}}
    stack.add_monitor(settings(columns={"model_version": "version"}, start_at="2099-01-01", **sections))


def outcomes(stack, name):
    with stack.engine.connect() as connection:
        versions = [version.version for version in registry.list_versions(connection, name)]
        return [request.state for request in retrainings.list_retrainings(connection, name)], versions


def test_a_run_by_hand_is_refused_with_its_reason_or_trains_once(stack):
    add_monitor(stack, "by_hand", LINEAR)

    refused = stack.finish(
        stack.trigger("spia_retrain", monitor="by_hand", until="2026-01-05T12:00:00Z"), "failed"
    )
    run = stack.finish(stack.trigger("spia_retrain", monitor="by_hand"))
    stack.clear(run)
    stack.finish(run)

    assert "too few labels" in stack.log(refused, "registered")
    assert outcomes(stack, "by_hand") == (["registered", "refused"], ["spia-1"])


def test_a_teams_own_dag_is_triggered_once_and_must_register_a_version(stack):
    stack.add_dag("own_training", OWN_DAG)
    for name in ("own_good", "own_idle"):
        add_monitor(stack, name, {"dag": "own_training"})

    good, idle = (stack.trigger("spia_retrain", monitor=name) for name in ("own_good", "own_idle"))
    stack.clear(stack.finish(good))
    stack.finish(good)
    stack.finish(idle, "failed")

    assert len(stack.runs("own_training", "own_good")) == 1
    assert outcomes(stack, "own_good") == (["registered"], ["v2"])
    assert outcomes(stack, "own_idle") == (["failed"], [])
    assert "without calling `spia models add`" in stack.log(idle, "registered")
