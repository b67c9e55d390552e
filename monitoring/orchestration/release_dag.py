"""`spia_release` and `spia_rollback`. The release lives in Spia's tables; the runs only follow it."""

import logging
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Param, TriggerRule, get_current_context, task
from sqlalchemy import Connection

from monitoring.domain.errors import RefusedError, SpiaError
from monitoring.domain.gates import Outcome
from monitoring.domain.releases import Release, Route, Stage
from monitoring.orchestration.common import (
    actor,
    base_url,
    database,
    explained,
    monitor_log,
    poll_interval,
    run_monitor,
    spia_dag,
)
from monitoring.orchestration.jobs import PENDING, Job
from monitoring.orchestration.questions import Answer, Question, quoted
from monitoring.policy.releases import stages
from monitoring.store import releases

RELEASE_RUNBOOK = """Take one challenger through shadow, approval, canary and A/B to promotion.

- **Start one:** a new candidate does so itself. By hand, give `monitor`, and `version` if not the newest.
- **A gate is rescheduled again and again:** it waits for data, and its log says what it lacks.
- **Ends in `champion_stays`:** the challenger failed, was rejected or ran out of time. The run stays green.
- **`confirm_in_log` is red:** a service does not follow the routing. An alert has gone out.
- **Anything else is red:** clear it. The release carries on where it was.
- **Stop a release:** `spia release reject`. Failing or deleting the run does not return the traffic.
"""
ROLLBACK_RUNBOOK = """Stop a challenger that is serving, or bring back an earlier champion.

- **By hand:** give `monitor`, and `version` unless it is the previous champion. `spia rollback` is quicker.
- **Rerun:** safe. One run rolls back once.
- **A run that Spia started** waits until the log confirms a rollback that has already happened.
- **`confirm_in_log` is red:** a service still runs the old version. An alert has gone out.
"""

_LOG = logging.getLogger(__name__)
_PARAMS = {
    "version": Param(None, type=["null", "string"], maxLength=200),
    "note": Param(None, type=["null", "string"], description="Why, for the audit trail."),
    "release": Param(None, type=["null", "integer"], description="Set by Spia. Leave it empty."),
}
_YEARS = 10 * 365 * 86_400  # The release keeps its own deadlines.
_GATES = {
    "shadow": (Stage.PLANNING, Stage.SHADOW),
    "canary": (Stage.APPROVAL, Stage.CANARY),
    "ab_test": (Stage.AB_TEST,),
}


def dags() -> list[DAG]:
    return [_release_dag(), _rollback_dag()]


def pending(connection: Connection) -> Iterator[Job]:
    for release in releases.open_releases(connection):
        yield Job("spia_release", release.monitor, f"release-{release.id}", {"release": release.id})
    for route in releases.list_routes(connection):
        if route.confirm_by and (undone := _promotion_undone_by(connection, route)):
            yield Job("spia_rollback", route.monitor, f"routing-{route.revision}", {"release": undone.id})


def _promotion_undone_by(connection: Connection, route: Route) -> Release | None:
    for release in releases.list_releases(connection, route.monitor):
        if release.promoted_at and (release.stage, release.since) == (Stage.ROLLED_BACK, route.changed_at):
            return release
    return None


def _release_dag() -> DAG:
    # A run may wait for weeks, and must not keep another monitor's run from starting.
    with spia_dag("spia_release", RELEASE_RUNBOOK, _PARAMS, max_active_runs=1_000) as dag:
        shadow, canary, ab_test = (_waiting(_gate, name)(name) for name in _GATES)
        approval = Question(
            task_id="approval",
            options=["Approve", "Reject"],
            describe=_describe,
            is_settled=_is_answered,
            record=_record,
        )
        ends = [EmptyOperator(task_id=name) for name in ("promoted", "champion_stays")]
        confirm = _waiting(_confirm, "confirm_in_log", TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS)()
        _started_by("start", "shadow") >> [task(task_id="start", outlets=[PENDING])(_start)(), shadow]
        outcome = task.branch(task_id="outcome")(_outcome)()
        # The canary does not wait for the question, which is slow to notice an answer given elsewhere.
        shadow >> [approval, canary]
        canary >> ab_test
        [approval, ab_test] >> outcome >> ends >> confirm
    return dag


def _rollback_dag() -> DAG:
    with spia_dag("spia_rollback", ROLLBACK_RUNBOOK, _PARAMS, max_active_runs=1_000) as dag:
        roll_back = task(task_id="roll_back", outlets=[PENDING])(_roll_back)()
        _started_by("roll_back", "confirm_in_log") >> [roll_back, _waiting(_confirm, "confirm_in_log")()]
    return dag


def _waiting(body: Callable[..., bool], task_id: str, rule: TriggerRule = TriggerRule.ALL_SUCCESS) -> Any:
    """A task that holds no worker between its looks, and outlasts a long outage of the database."""
    every = poll_interval().total_seconds()
    return task.sensor(
        task_id=task_id,
        trigger_rule=rule,
        mode="reschedule",
        poke_interval=every,
        timeout=_YEARS,
        retries=100,
    )(body)


def _started_by(hand: str, spia: str) -> Any:
    @task.branch
    def started_by() -> str:
        return hand if get_current_context()["params"]["release"] is None else spia

    return started_by()


def _release() -> Release:
    with database().connect() as connection:
        release = releases.get_release(connection, get_current_context()["params"]["release"])
    if release.monitor != get_current_context()["params"]["monitor"]:
        raise RefusedError(f"release {release.id} is one of {release.monitor}; leave `release` empty")
    return release


@explained
def _start() -> int:
    from monitoring.workflows.releases.starting import start_release

    params = get_current_context()["params"]
    return start_release(database(), run_monitor(), params["version"], actor(), params["note"] or "").id


@explained
def _gate(name: str) -> bool:
    release = _release()
    while release.stage in _GATES[name] and stages.is_due(release, now := datetime.now(UTC)):
        was, release = release.stage, _look_at(release, now)
        if (was, release.stage) != (Stage.PLANNING, Stage.SHADOW):
            break
    _LOG.info("%s: %s", stages.stage_name(release), release.reason)
    return release.stage not in _GATES[name]


def _look_at(release: Release, now: datetime) -> Release:
    from monitoring.workflows.releases.advancing import advance_release
    from monitoring.workflows.releases.deciding import enforce_deadline

    try:
        monitor = run_monitor()
        with monitor_log(monitor) as log:
            release = advance_release(database(), monitor, log, release.id, now)
        _deliver()
    except SpiaError as error:
        # Were the task to fail, a file that is broken for a minute would leave a canary unwatched for good.
        _LOG.warning("The gate cannot be read for now: %s", error)
        return enforce_deadline(database(), release.id, now)
    return release


def _describe() -> tuple[str, str]:
    release = _release()
    shares = ", ".join(step.percent for step in release.plan.steps)
    then = f"It would serve {shares} of the traffic in turn." if shares else "It would skip the canary."
    lines = [f"It {release.reason}.", then, *release.plan.notes]
    subject = f"{release.monitor}: release {release.challenger} in place of {release.champion}?"
    link = f"[See the evidence]({base_url()}/spia/releases/{release.id})"
    return subject, "\n\n".join([*map(quoted, lines), link])


def _is_answered() -> bool:
    return _release().stage is not Stage.APPROVAL


def _record(answer: Answer) -> None:
    from monitoring.workflows.releases.deciding import approve, reject

    (approve if answer.option == "Approve" else reject)(database(), _release().id, answer.by, answer.note)
    _deliver()


@explained
def _outcome() -> str:
    release = _release()
    _LOG.info("%s: %s", release.stage, release.reason)
    return "promoted" if release.promoted_at else "champion_stays"


@explained
def _roll_back() -> None:
    from monitoring.workflows.releases.rollback import roll_back

    context = get_current_context()
    params = context["params"]
    monitor, note, version = params["monitor"], params["note"] or "", params["version"]
    route = roll_back(database(), monitor, actor(), note, version, request=context["run_id"])
    _LOG.info("%s serves all requests.", route.champion)


@explained
def _confirm() -> bool:
    from monitoring.workflows.releases.confirming import confirm_routing

    monitor = run_monitor()
    with monitor_log(monitor) as log:
        result = confirm_routing(database(), monitor, log, datetime.now(UTC))
    _deliver()
    if result.outcome is Outcome.FAIL:
        raise RefusedError(f"the log does not confirm the routing: {result.reason}")
    _LOG.info(result.reason)
    return result.outcome is Outcome.PASS


def _deliver() -> None:
    from monitoring.workflows.on_call.delivery import deliver

    for problem in deliver(database(), run_monitor(), base_url()):
        _LOG.warning(problem)
