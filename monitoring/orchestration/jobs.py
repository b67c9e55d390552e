"""Work that waits in Spia's tables for a DAG run."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from airflow.sdk import Asset

PENDING = Asset("spia_pending_work")
"""A task with this outlet wakes `spia_dispatch`, which would otherwise look on its next round."""


@dataclass(frozen=True)
class Job:
    """One run of a DAG. It is started once, however often it is listed."""

    dag_id: str
    monitor: str
    key: str
    conf: Mapping[str, int | str] = field(default_factory=dict)
    """The run's parameters besides `monitor`. Keys of rows only."""

    @property
    def run_id(self) -> str:
        return f"{self.monitor}__{self.key}"
