"""Turning the name of an Airflow connection into a Postgres URL, in a task or in a command."""

import os
import sys
from contextlib import redirect_stdout
from typing import Any

from sqlalchemy import URL

from monitoring.domain.environment import home
from monitoring.domain.errors import InputError
from monitoring.store import embedded

# A connection's other extras are meant for Airflow's own hook, and libpq would refuse them.
_LIBPQ_EXTRAS = {"sslmode", "sslcert", "sslkey", "sslrootcert", "sslcrl", "options", "target_session_attrs"}


def resolve_connection(name: str) -> str:
    in_task = "AIRFLOW_CTX_DAG_ID" in os.environ
    connection = _ask_the_worker(name) if in_task else _ask_the_installation(name)
    if connection is None:
        raise InputError(
            f"source.connection names {name!r}, which Airflow does not have; "
            f"add it under Admin > Connections, or set AIRFLOW_CONN_{name.upper()}"
        )
    if connection.conn_type not in {"postgres", "postgresql"}:
        raise InputError(
            f"the Airflow connection {name!r} must be of type postgres, but is {connection.conn_type!r}"
        )
    return URL.create(
        "postgresql",
        username=connection.login or None,
        password=connection.password or None,
        host=connection.host or None,
        port=connection.port,
        database=connection.schema or None,
        query={key: str(value) for key, value in connection.extra_dejson.items() if key in _LIBPQ_EXTRAS},
    ).render_as_string(hide_password=False)


def _ask_the_worker(name: str) -> Any:
    from airflow.sdk import Connection
    from airflow.sdk.exceptions import AirflowNotFoundException

    try:
        return Connection.get(name)
    except AirflowNotFoundException:
        return None


def _ask_the_installation(name: str) -> Any:
    """The Airflow in AIRFLOW_HOME, else that of `spia up` if it has ever run."""
    local = home() / "airflow"
    if "AIRFLOW_HOME" not in os.environ and (local / "airflow.cfg").exists():
        embedded.ensure_running()
        os.environ["AIRFLOW_HOME"] = str(local)
        os.environ["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"] = embedded.server().url("airflow")
    # Airflow logs to the standard output that it finds on import, and ours may be strict JSON.
    with redirect_stdout(sys.stderr):
        from airflow.models.connection import Connection
        from airflow.sdk.exceptions import AirflowNotFoundException

        try:
            return Connection.get_connection_from_secrets(name)
        except AirflowNotFoundException:
            return None
