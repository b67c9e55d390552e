"""What all of Spia's DAGs and their tasks share. Airflow imports this at every parse, so it stays light."""

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from datetime import timedelta
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from airflow.sdk import DAG, Param, conf, get_current_context
from airflow.sdk.exceptions import AirflowException, AirflowFailException
from sqlalchemy import Engine

from monitoring.domain.environment import database_url
from monitoring.domain.errors import InputError, SpiaError, UnavailableError
from monitoring.domain.settings.base import parse_duration
from monitoring.domain.settings.monitor import Monitor
from monitoring.sources.monitor_files import load_monitor

if TYPE_CHECKING:
    from monitoring.domain.columns import Kind
    from monitoring.sources.log import Log

P = ParamSpec("P")
T = TypeVar("T")


def poll_interval() -> timedelta:
    """How often the DAGs look for rows that a command or the dashboard has written."""
    return parse_duration(os.environ.get("SPIA_POLL_INTERVAL") or "1m")


def base_url() -> str:
    """Airflow's public address, for links. Empty if it has not been told."""
    return (conf.get("api", "base_url", fallback="") or "").rstrip("/")


def base_dag(dag_id: str, runbook: str | None, **options: Any) -> DAG:
    defaults: dict[str, Any] = {
        "schedule": None,
        "catchup": False,
        "tags": {"spia"},
        "default_args": {"owner": "spia", "retries": 2, "retry_delay": poll_interval()},
        "auto_register": False,
    }
    return DAG(dag_id, doc_md=runbook, description=(runbook or "").partition("\n")[0], **defaults | options)


def spia_dag(
    dag_id: str, runbook: str | None, params: Mapping[str, Param] | None = None, **options: Any
) -> DAG:
    """A DAG that serves every monitor. It starts unpaused, since the runs of a paused DAG wait unseen."""
    # The pattern keeps whoever may trigger a run from naming a file on the worker.
    monitor = Param("", type="string", pattern=r"^[A-Za-z0-9_-]*$", description="The monitor's name.")
    return base_dag(
        dag_id,
        runbook,
        params={"monitor": monitor, **(params or {})},
        is_paused_upon_creation=False,
        **options,
    )


def is_worth_retrying(error: Exception) -> bool:
    return isinstance(error, UnavailableError) or not isinstance(error, SpiaError)


def explained(body: Callable[P, T]) -> Callable[P, T]:
    """Fail a task with the message of a `SpiaError`, and retry only where trying again may help."""

    @wraps(body)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return body(*args, **kwargs)
        except SpiaError as error:
            failure = AirflowException if is_worth_retrying(error) else AirflowFailException
            raise failure(str(error)) from None

    return run


def database() -> Engine:
    """Never the embedded Postgres: each worker would start one of its own."""
    if not (url := database_url()):
        raise InputError("SPIA_DATABASE_URL is not set; set it on Airflow's workers and API server")
    return _engine(url)


@cache
def _engine(url: str) -> Engine:
    from monitoring.store.database import connect

    return connect(url)


def run_monitor() -> Monitor:
    """The monitor that the current run's `monitor` parameter names."""
    if not (name := get_current_context()["params"]["monitor"]):
        raise InputError("the run has no `monitor` parameter; trigger it again with a monitor's name")
    return load_monitor(name)


def monitor_log(monitor: Monitor, kinds: "Mapping[str, Kind] | None" = None) -> "AbstractContextManager[Log]":
    from monitoring.orchestration.connections import resolve_connection
    from monitoring.sources.log import open_log

    return open_log(monitor, resolve_connection, kinds)


def actor() -> str:
    """Who the audit trail names for the current run."""
    return get_current_context()["dag_run"].triggering_user_name or "airflow"
