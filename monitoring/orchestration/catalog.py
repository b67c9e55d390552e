"""Every DAG of Spia's, built from the monitor files alone: parsing calls no database."""

from collections.abc import Iterator

from airflow.sdk import DAG, get_parsing_context

from monitoring.orchestration.broken_dag import BROKEN_PREFIX, broken_dag
from monitoring.orchestration.monitor_dag import PREFIX, monitor_dag
from monitoring.sources.monitor_files import load_monitors


def airflow_dags() -> dict[str, DAG]:
    """By id. A worker parses again for each task, and then gets only the DAGs near the one that it runs."""
    wanted = get_parsing_context().dag_id
    for_monitor = wanted is not None and wanted.startswith((PREFIX, BROKEN_PREFIX))
    dags: list[DAG] = []
    if not wanted or for_monitor:
        dags += _monitor_dags(wanted)
    if not for_monitor:
        dags += _shared_dags()
    return {dag.dag_id: dag for dag in dags}


def _monitor_dags(wanted: str | None) -> Iterator[DAG]:
    folder = load_monitors()
    for file in folder.broken:
        yield broken_dag(file.path, file.error)
    for monitor in folder.monitors:
        if wanted and wanted.startswith(PREFIX) and wanted != PREFIX + monitor.name:
            continue
        try:
            yield monitor_dag(monitor)
        except ValueError as error:  # Airflow has rules of its own, for an asset's name above all.
            yield broken_dag(folder.paths[monitor.name], error)


def _shared_dags() -> list[DAG]:
    from monitoring.orchestration.dispatch_dag import FOLLOWERS, dispatch_dag

    return [dispatch_dag(), *(dag for follower in FOLLOWERS for dag in follower.dags())]
