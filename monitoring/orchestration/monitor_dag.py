"""Compare the model's newest window with its reference, and respond.

- **Green** means that the window was measured, drift or not. The branch that ran is the response.
- **`alert` ran:** its log says what moved, by how much and since when. The dashboard has the charts.
- **`investigate` ran:** `spia_investigate` waits for your verdict, under Required Actions.
- **`retrain` or `rollback` ran:** follow it in `spia_retrain` or `spia_rollback`.
- **`measure` is up for reschedule:** the window is settling, so that rows on their way are counted.
- **`measure` is red:** nothing was measured, and its log names the cause. Repair that, then clear
  the task or wait for the next run, which judges every window that was missed.
- **Rerun, trigger or backfill:** safe. A window is judged once, and only the newest one leads to action.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.python import BranchPythonOperator, PythonOperator
from airflow.sdk import DAG, TriggerRule, get_current_context
from airflow.sdk.exceptions import AirflowRescheduleException

from monitoring.domain.errors import RefusedError
from monitoring.domain.findings import Response
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.orchestration.common import (
    base_dag,
    base_url,
    database,
    explained,
    is_worth_retrying,
    monitor_log,
)
from monitoring.orchestration.evidence import alert_lines
from monitoring.orchestration.jobs import PENDING
from monitoring.orchestration.schedules import timetable, window_of_run

PREFIX = "spia_monitor_"
logger = logging.getLogger(__name__)


def monitor_dag(monitor: Monitor) -> DAG:
    # With catch-up off, one run follows any downtime, and it judges all that was missed.
    dag = base_dag(
        PREFIX + monitor.name,
        __doc__,
        schedule=timetable(monitor),
        start_date=monitor.first_window.start if monitor.first_window else None,
        max_active_runs=1,
    )
    # The tasks reach the monitor through closures: Airflow would render their arguments as templates.
    with dag:
        measure = PythonOperator(task_id="measure", python_callable=lambda: _measure(monitor))
        update = BranchPythonOperator(task_id="update_cusum", python_callable=lambda: _update_cusum(monitor))
        alert = PythonOperator(task_id=Response.ALERT.value, python_callable=lambda: _alert(monitor))
        higher_steps = [
            EmptyOperator(task_id=step.value, outlets=[PENDING])
            for step in (Response.INVESTIGATE, Response.RETRAIN, Response.ROLLBACK)
        ]
        measure >> update >> [EmptyOperator(task_id=Response.NONE.value), alert, *higher_steps]
        [measure, update] >> PythonOperator(
            task_id="report_failure",
            python_callable=lambda: _report_death(monitor),
            trigger_rule=TriggerRule.ONE_FAILED,
        )
    return dag


def _window(monitor: Monitor) -> Span:
    run = get_current_context()["dag_run"]
    start, end = run.data_interval_start, run.data_interval_end
    interval = (
        Span(_plain(start), _plain(end)) if start and end and run.run_type != "asset_triggered" else None
    )
    return window_of_run(monitor, run.run_type, _plain(run.run_after), interval)


def _plain(moment: datetime) -> datetime:
    """Airflow's times may be Pendulum's, whose arithmetic differs."""
    return datetime.fromtimestamp(moment.timestamp(), UTC)


@contextmanager
def _reporting_final_failure(monitor: Monitor) -> Iterator[None]:
    """Nobody is woken for a fault that a retry cures."""
    from monitoring.workflows.runs.failures import reporting_failure

    try:
        yield
    except Exception as error:
        attempt = get_current_context()["ti"]
        if is_worth_retrying(error) and attempt.try_number <= attempt.max_tries:
            raise
        with reporting_failure(database(), monitor, datetime.now(UTC)):
            raise


@explained
def _measure(monitor: Monitor) -> None:
    window, now = _window(monitor), datetime.now(UTC)
    if not monitor.batch and now < (settled := window.end + monitor.settle):
        logger.info("The window %s settles at %s.", window, settled.isoformat())
        raise AirflowRescheduleException(settled)

    from monitoring.workflows.runs.measuring import measure_windows

    with _reporting_final_failure(monitor), monitor_log(monitor) as log:
        # Judging the day as empty would be final, and its batch may yet come.
        if monitor.batch and log.count([window]) == [0]:
            raise RefusedError(
                f"the batch of {window.start.date()} (UTC) is missing: the log has no row of that day; "
                f"check the scoring job, or batch.deadline if its rows carry another day's date"
            )
        for warning in measure_windows(database(), monitor, log, window, now):
            logger.warning("%s", warning)


@explained
def _update_cusum(monitor: Monitor) -> list[str]:
    """Returns the branches to follow. Each step of the pyramid includes the alert."""
    from monitoring.workflows.on_call.delivery import deliver, send_heartbeat
    from monitoring.workflows.runs.advancing import advance

    engine, now = database(), datetime.now(UTC)
    with _reporting_final_failure(monitor):
        outcome = advance(engine, monitor, _window(monitor), now)
    for problem in (*deliver(engine, monitor, base_url()), *send_heartbeat(monitor)):
        logger.warning("%s", problem)

    result = outcome.result
    logger.info("%s: %s rows, response %s.", result.span, f"{result.rows:,}", result.response)
    steps = {Response.ALERT if result.findings else Response.NONE}
    if outcome.newest:
        steps.add(result.response)
    if outcome.retraining_requested:
        steps.add(Response.RETRAIN)
    return sorted(step.value for step in steps)


@explained
def _report_death(monitor: Monitor) -> None:
    """A task that is killed, as for want of memory, cannot tell anyone itself."""
    from monitoring.workflows.runs.failures import report_death

    report_death(database(), monitor, datetime.now(UTC))


@explained
def _alert(monitor: Monitor) -> None:
    from monitoring.store.windows import read_result

    with database().connect() as connection:
        result = read_result(connection, monitor.name, _window(monitor).start)
    for line in alert_lines(result, monitor.timezone) if result else ():
        logger.warning("%s", line)
