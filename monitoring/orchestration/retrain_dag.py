"""Train one candidate for a monitor and register it. It then enters shadow by itself.

- **Start one:** a `concept_shift` verdict, a confirmed loss or `retrain.every` does. By hand, give `monitor`.
- **Rerun:** safe. One request yields one candidate; to try again after a refusal, trigger a new run.
- **`registered` is red:** its log gives the reason, such as too few labels or an open data fault.
- **`registered` waits:** the DAG in `retrain.dag` has not called `spia models add` yet. Is it paused?
- **`train` is red:** if its log just stops, it ran out of memory. Lower `retrain.max_rows`.
"""

import logging
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import DAG, Param, TriggerRule, get_current_context, task
from sqlalchemy import Connection

from monitoring.domain.errors import RefusedError
from monitoring.domain.versions import Cause, Retraining, RetrainingState
from monitoring.orchestration.common import (
    actor,
    database,
    explained,
    monitor_log,
    poll_interval,
    run_monitor,
    spia_dag,
)
from monitoring.orchestration.jobs import PENDING, Job
from monitoring.store import retrainings
from monitoring.workflows.versions.retraining_requests import give_up, request_retraining

LONGEST_OWN_TRAINING = timedelta(days=3)

_LOG = logging.getLogger(__name__)
_PARAMS = {
    "since": Param(None, type=["null", "string"], format="date-time", description="The oldest row to use."),
    "until": Param(None, type=["null", "string"], format="date-time", description="Use rows before this."),
    "retraining": Param(None, type=["null", "integer"], description="Set by Spia. Leave it empty."),
}


def dags() -> list[DAG]:
    # A run may wait days for a team's own DAG, and must not keep another monitor's run from starting.
    with spia_dag("spia_retrain", __doc__, _PARAMS, max_active_runs=1_000) as dag:
        request = task(task_id="request", multiple_outputs=True)(_request)()
        # A training takes every core of its worker.
        train = task(task_id="train", max_active_tis_per_dag=2)(_train)()
        own_training = TriggerDagRunOperator(
            task_id="own_training",
            trigger_dag_id="{{ ti.xcom_pull('request', key='dag') }}",
            trigger_run_id="{{ ti.xcom_pull('request', key='run') }}",
            conf={"monitor": "{{ params.monitor }}"},
            logical_date=None,
            skip_when_already_exists=True,
        )
        registered = task.sensor(
            task_id="registered",
            trigger_rule=TriggerRule.NONE_FAILED,
            mode="reschedule",
            poke_interval=poll_interval().total_seconds(),
            timeout=LONGEST_OWN_TRAINING.total_seconds(),
            outlets=[PENDING],
        )(_registered)()
        # A task that is killed runs no code of its own, so another has to end the request.
        failed = task(task_id="give_up", trigger_rule=TriggerRule.ONE_FAILED)(_give_up)()
        request >> task.branch(task_id="who_trains")(_who_trains)() >> [train, own_training] >> registered
        registered >> failed
    return [dag]


def pending(connection: Connection) -> Iterator[Job]:
    for request in retrainings.open_retrainings(connection):
        # A request made by hand belongs to the run that made it.
        if request.cause is not Cause.MANUAL:
            yield Job("spia_retrain", request.monitor, f"retraining-{request.id}", {"retraining": request.id})


@explained
def _request() -> dict[str, int | str | None]:
    """Find or open the request. A run by hand joins one that is open."""
    context, monitor = get_current_context(), run_monitor()
    if (id := context["params"]["retraining"]) is None:
        with database().begin() as connection:
            request_retraining(connection, monitor.name, Cause.MANUAL, f"run {context['run_id']}", actor())
            id = retrainings.list_retrainings(connection, monitor.name, limit=1)[0].id
    own = monitor.retrain.dag if monitor.retrain else None
    return {"id": id, "dag": own, "run": f"{monitor.name}__retraining-{id}"}


def _asked(key: str) -> Any:
    return get_current_context()["ti"].xcom_pull("request", key=key)


def _retraining() -> Retraining:
    params = get_current_context()["params"]
    with database().connect() as connection:
        return retrainings.get_retraining(connection, params["monitor"], params["retraining"] or _asked("id"))


def _who_trains() -> str:
    return "own_training" if _asked("dag") else "train"


@explained
def _train() -> None:
    from monitoring.workflows.versions.retraining import answer_request

    monitor, params = run_monitor(), get_current_context()["params"]
    given = params["since"], params["until"]
    since, until = (text and monitor.utc(datetime.fromisoformat(text)) for text in given)
    with monitor_log(monitor) as log:
        answer_request(database(), monitor, log, _retraining(), since, until)


@explained
def _registered() -> bool:
    if dag := _asked("dag"):
        state = get_current_context()["ti"].get_dagrun_state(dag, _asked("run"))
        if state in ("success", "failed"):
            _end(f"the run of {dag} ended as {state} without calling `spia models add`")
    request = _retraining()
    if request.reason:
        raise RefusedError(request.reason)
    _LOG.info("Candidate: %s", request.version or "none yet")
    return request.version is not None


@explained
def _give_up() -> None:
    _end(f"a task of spia_retrain failed or ran out of time; see the run {get_current_context()['run_id']}")
    # Or the run would end green.
    raise RefusedError(_retraining().reason or "a task failed, but the candidate is registered")


def _end(reason: str) -> None:
    request = _retraining()
    with database().begin() as connection:
        give_up(connection, request, RetrainingState.FAILED, reason)
