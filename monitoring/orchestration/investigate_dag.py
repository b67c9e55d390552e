"""Ask a person what is behind an incident that persists or is severe.

- **`verdict` is awaiting input:** open Required Actions, read the evidence and choose. `spia verdict`
  and the dashboard do the same, and the task then ends by itself. So it does if the incident recovers.
- **Nothing waits on you:** the monitor keeps running, and the task holds no worker.
- **To ask by hand:** trigger this DAG with a `monitor` that has an open incident. That run only opens
  the investigation; the question comes in a run of its own, so that it is asked once.
- **Rerun:** safe. An incident takes one verdict.
"""

from collections.abc import Iterator

from airflow.providers.standard.operators.python import ShortCircuitOperator
from airflow.sdk import DAG, Param, get_current_context
from sqlalchemy import Connection

from monitoring.domain.errors import InputError
from monitoring.domain.incidents import Incident, Verdict
from monitoring.orchestration.common import actor, database, explained, run_monitor, spia_dag
from monitoring.orchestration.evidence import incident_brief
from monitoring.orchestration.jobs import PENDING, Job
from monitoring.orchestration.questions import Answer, Question
from monitoring.store import incidents

DAG_ID = "spia_investigate"


def dags() -> list[DAG]:
    incident = Param(None, type=["null", "integer"], description="Set by Spia. Leave it empty.")
    # A run that waits for a person counts as active, and every monitor may have one.
    with spia_dag(DAG_ID, __doc__, {"incident": incident}, max_active_runs=1_000) as dag:
        ShortCircuitOperator(task_id="open", python_callable=_open, outlets=[PENDING]) >> Question(
            task_id="verdict",
            options=[verdict.value for verdict in Verdict],
            describe=_describe,
            is_settled=lambda: not _incident().awaits_verdict,
            record=_record,
            outlets=[PENDING],
        )
    return [dag]


def pending(connection: Connection) -> Iterator[Job]:
    for incident in incidents.awaiting_verdict(connection):
        assert incident.id
        yield Job(DAG_ID, incident.monitor, f"incident-{incident.id}", {"incident": incident.id})


@explained
def _open() -> bool:
    """Whether this run is the one that asks."""
    from monitoring.workflows.on_call.incidents import investigate

    if _incident_id() is None:
        investigate(database(), run_monitor().name, actor())
        return False
    return True


def _describe() -> tuple[str, str]:
    incident = _incident()
    subject = f"What is behind incident {incident.id} of {incident.monitor}?"
    return subject, incident_brief(incident)


def _record(answer: Answer) -> None:
    from monitoring.workflows.on_call.verdicts import give_verdict

    give_verdict(database(), _incident_id(), Verdict(answer.option), answer.by, answer.note)


def _incident_id() -> int:
    return get_current_context()["params"]["incident"]


def _incident() -> Incident:
    with database().connect() as connection:
        incident = incidents.get(connection, _incident_id())
    if incident.monitor != get_current_context()["params"]["monitor"]:
        raise InputError(f"incident {incident.id} belongs to {incident.monitor}; name that monitor")
    return incident
