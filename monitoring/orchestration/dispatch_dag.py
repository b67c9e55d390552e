"""Start a run for each investigation, retraining, release and rollback that is waiting in Spia's tables.

A command, the dashboard and a monitor's run only write a row. This DAG turns each row into one run,
reports monitor files that have broken, and retries the notifications that could not be delivered.

- **Keep it unpaused.** Monitors go on without it, but nobody is asked and nothing is trained or released.
- **`find_work` is red:** Spia's database could not be read. Nothing is lost; the next run looks again.
- **`start` is red:** the DAG to start does not exist. Check `retrain.dag` in the monitor file.
"""

import logging
from datetime import UTC, datetime
from typing import Any

from airflow.providers.standard.operators.python import PythonOperator
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import DAG, AssetOrTimeSchedule, DeltaTriggerTimetable, get_current_context

from monitoring.orchestration import investigate_dag, release_dag, retrain_dag
from monitoring.orchestration.common import base_dag, base_url, database, explained, poll_interval
from monitoring.orchestration.jobs import PENDING
from monitoring.sources.monitor_files import load_monitors

FOLLOWERS = (investigate_dag, retrain_dag, release_dag)
"""Modules with `dags()`, and `pending(connection)` to list the jobs of those DAGs."""

logger = logging.getLogger(__name__)


def dispatch_dag() -> DAG:
    dag = base_dag(
        "spia_dispatch",
        __doc__,
        schedule=AssetOrTimeSchedule(timetable=DeltaTriggerTimetable(poll_interval()), assets=PENDING),
        default_args={"owner": "spia"},
        max_active_runs=1,
        is_paused_upon_creation=False,
    )
    with dag:
        start = TriggerDagRunOperator.partial(
            task_id="start", logical_date=None, skip_when_already_exists=True
        )
        start.expand_kwargs(PythonOperator(task_id="find_work", python_callable=_find_work).output)
    return dag


@explained
def _find_work() -> list[dict[str, Any]]:
    _notify()
    with database().begin() as connection:
        jobs = [job for follower in FOLLOWERS for job in follower.pending(connection)]
    count_runs = get_current_context()["ti"].get_dr_count
    return [
        {
            "trigger_dag_id": job.dag_id,
            "trigger_run_id": job.run_id,
            "conf": {"monitor": job.monitor, **job.conf},
        }
        for job in jobs
        if not count_runs(dag_id=job.dag_id, run_ids=[job.run_id])
    ]


def _notify() -> None:
    from monitoring.workflows.on_call.delivery import deliver_all
    from monitoring.workflows.runs.failures import report_broken_files

    folder = load_monitors()
    for problem in (
        *report_broken_files(database(), folder.broken, datetime.now(UTC), base_url()),
        *deliver_all(database(), folder.monitors, base_url()),
    ):
        logger.warning("%s", problem)
