"""Parsing, with no scheduler and no database."""

import json
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from monitoring.domain.errors import InputError
from monitoring.orchestration.catalog import airflow_dags
from monitoring.orchestration.common import database
from tests.support.stack_monitors import settings

DAG_FILE = Path(__file__).parents[2] / "dags/spia_dags.py"
SHARED = {"spia_dispatch", "spia_investigate", "spia_retrain", "spia_release", "spia_rollback"}


@pytest.fixture
def parse(spia_home):
    def parse(**files):
        (spia_home / "monitors").mkdir(exist_ok=True)
        for name, content in files.items():
            (spia_home / "monitors" / f"{name}.yaml").write_text(json.dumps(content))
        return airflow_dags()

    return parse


def test_a_monitor_branches_along_the_pyramid(parse):
    dags = parse(shop=settings())

    assert dags.keys() == SHARED | {"spia_monitor_shop"}
    dag = dags["spia_monitor_shop"]
    assert dag.get_task("measure").downstream_task_ids == {"update_cusum", "report_failure"}
    assert dag.get_task("update_cusum").downstream_task_ids == {
        "none",
        "alert",
        "investigate",
        "retrain",
        "rollback",
        "report_failure",
    }
    assert all("monitor" in dags[dag_id].params for dag_id in SHARED - {"spia_dispatch"})
    assert all(dag.doc_md for dag in dags.values())


def test_each_broken_file_gets_a_dag_that_names_its_fault_and_stops_no_other(parse):
    dags = parse(
        shop=settings(),
        typo=settings("typo", windw="1h"),
        hourly=settings("hourly", window="1h", batch={"asset": "scores"}),
        reserved=settings("reserved", batch={"asset": "airflow://scores"}),
    )

    assert dags.keys() - SHARED == {"spia_monitor_shop"} | {
        f"spia_broken_{n}" for n in ("typo", "hourly", "reserved")
    }
    assert "did you mean 'window'" in dags["spia_broken_typo"].doc_md
    assert "must be 1d for a batch" in dags["spia_broken_hourly"].doc_md


def test_no_text_of_a_monitor_file_reaches_a_template(parse):
    dags = parse(shop=settings(columns={"timestamp": "{{ boom }}", "features": ["a"]}), bad={"{{ boom }}": 1})

    tasks = [task for dag in dags.values() for task in dag.tasks]

    assert "boom" in dags["spia_broken_bad"].doc_md
    assert "boom" not in repr(
        [getattr(task, field, None) for task in tasks for field in task.template_fields]
    )


def test_a_batch_listens_to_the_asset_that_it_names(parse):
    dag = parse(shop=settings(batch={"asset": "scores", "uri": "s3://lake/scores"}))["spia_monitor_shop"]

    assert (dag.timetable.asset_condition.name, dag.timetable.asset_condition.uri) == (
        "scores",
        "s3://lake/scores",
    )


def test_a_worker_builds_only_the_monitor_that_it_runs(parse, monkeypatch):
    monkeypatch.setenv("_AIRFLOW_PARSING_CONTEXT_DAG_ID", "spia_monitor_b")

    assert parse(a=settings("a"), b=settings("b")).keys() == {"spia_monitor_b"}


def test_the_poll_interval_paces_the_dispatcher(parse, monkeypatch):
    monkeypatch.setenv("SPIA_POLL_INTERVAL", "20s")

    assert parse()["spia_dispatch"].timetable.timetable.delta == timedelta(seconds=20)


def test_parsing_loads_no_numerics_and_starts_no_postgres(parse, spia_home):
    parse(shop=settings())
    script = f"import runpy, sys; dags = runpy.run_path({str(DAG_FILE)!r}); print(*dags, *sys.modules)"

    names = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())

    assert "spia_monitor_shop" in names
    assert not names & {"numpy", "pandas", "pyarrow", "monitoring.store.database"}
    assert not (spia_home / "postgres").exists()


def test_a_worker_asks_for_a_database_rather_than_starting_one(spia_home):
    with pytest.raises(InputError, match="SPIA_DATABASE_URL is not set"):
        database()
    assert not (spia_home / "postgres").exists()
