"""This monitor file cannot be used, so its model is not being watched.

Correct the file. This DAG then goes away, and the monitor's next run judges every window that it missed.
"""

import re
from pathlib import Path

from airflow.sdk import DAG, DeltaTriggerTimetable, task
from airflow.sdk.exceptions import AirflowFailException

from monitoring.domain.settings.monitor import HOUR
from monitoring.orchestration.common import base_dag
from monitoring.orchestration.questions import quoted

BROKEN_PREFIX = "spia_broken_"


def broken_dag(path: Path, error: Exception) -> DAG:
    """A DAG that fails at once and every hour. Raising at import would take the good monitors with it."""
    dag = base_dag(
        BROKEN_PREFIX + re.sub(r"[^\w-]", "_", path.stem, flags=re.ASCII)[:200],
        f"{__doc__}\n> {quoted(str(error))}\n",
        schedule=DeltaTriggerTimetable(HOUR),
        tags={"spia", "broken"},
        is_paused_upon_creation=False,
    )

    def read_monitor_file() -> None:
        raise AirflowFailException(str(error))

    with dag:
        task(read_monitor_file)()
    return dag
