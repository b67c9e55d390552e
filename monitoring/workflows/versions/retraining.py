"""Train a candidate and register it."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection, Engine

from monitoring.domain.errors import InputError, RefusedError
from monitoring.domain.progress import Progress, silent
from monitoring.domain.rows import as_time
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.versions import Cause, Lineage, Origin, Retraining, RetrainingState, Version
from monitoring.domain.windows import Span
from monitoring.models.model_file import dump_model
from monitoring.models.training import train
from monitoring.sources.log import Log
from monitoring.stats.threads import single_threaded_blas
from monitoring.store import incidents, registry, releases, retrainings
from monitoring.store.locks import exclusively
from monitoring.workflows.versions.registry import OWN_PREFIX, register
from monitoring.workflows.versions.retraining_requests import give_up, request_retraining
from monitoring.workflows.versions.training_rows import read_training_rows


def retrain(
    engine: Engine,
    monitor: Monitor,
    log: Log,
    actor: str,
    since: datetime | None = None,
    until: datetime | None = None,
    progress: Progress = silent,
) -> Version:
    """Train now, after any retraining that is under way. The candidate answers a request that is open.

    Nothing is written before the end, so a process that is killed leaves nothing in the way.
    """
    with exclusively(engine, f"retraining {monitor.name}"):
        began = datetime.now(UTC)
        trained = _train(engine, monitor, log, actor, since, until, progress)
        with engine.begin() as connection:
            releases.lock(connection, monitor.name)
            request_retraining(connection, monitor.name, Cause.MANUAL, trained.version.version, actor, began)
            register(connection, monitor, trained.version, trained.file)
        return trained.version


def answer_request(
    engine: Engine,
    monitor: Monitor,
    log: Log,
    request: Retraining,
    since: datetime | None = None,
    until: datetime | None = None,
) -> None:
    """End the request with a candidate or a refusal. Once it has ended, a repeat does nothing."""
    with exclusively(engine, f"retraining {monitor.name}"):
        with engine.connect() as connection:
            if retrainings.get_retraining(connection, monitor.name, request.id).finished_at:
                return
        try:
            trained = _train(engine, monitor, log, request.requested_by, since, until, silent)
        except (InputError, RefusedError) as refusal:
            with engine.begin() as connection:
                give_up(connection, request, RetrainingState.REFUSED, str(refusal))
            return
        with engine.begin() as connection:
            register(connection, monitor, trained.version, trained.file)


@dataclass(frozen=True)
class _Trained:
    version: Version
    file: bytes


def _train(
    engine: Engine,
    monitor: Monitor,
    log: Log,
    actor: str,
    since: datetime | None,
    until: datetime | None,
    progress: Progress,
) -> _Trained:
    now, began = datetime.now(UTC), time.monotonic()
    with engine.connect() as connection:
        _require_sound_data(connection, monitor.name, until)
        faults = _faulty_periods(connection, monitor)
        known = registry.list_versions(connection, monitor.name)
    number = 1 + sum(version.origin is Origin.TRAINED for version in known)
    read = read_training_rows(monitor, log, since, until, faults, now)
    with single_threaded_blas():
        candidate = train(read.rows, monitor, read.target, now, progress)
    file = dump_model(candidate.model, read.rows.features)
    version = Version(
        monitor=monitor.name,
        version=f"{OWN_PREFIX}{number}",
        origin=Origin.TRAINED,
        created_at=datetime.now(UTC),
        created_by=actor,
        lineage=Lineage(
            start=candidate.start,
            end=candidate.end,
            labels_as_of=now,
            rows=candidate.rows,
            held_back=int((read.labelled_times >= as_time(candidate.end)).sum()),
            quarantined=read.quarantined,
            seconds=round(time.monotonic() - began, 1),
        ),
        card=candidate.model.card,
        report=candidate.report.model_copy(update={"notes": read.notes + candidate.report.notes}),
    )
    return _Trained(version, file)


def _faulty_periods(connection: Connection, monitor: Monitor) -> list[Span]:
    excluded = map(monitor.span, monitor.reference.exclude)
    return [*incidents.quarantined(connection, monitor.name), *excluded]


def _require_sound_data(connection: Connection, monitor: str, until: datetime | None) -> None:
    if (fault := incidents.open_data_fault(connection, monitor)) and not (until and until <= fault.since):
        raise RefusedError(
            f"incident {fault.id} is an open data fault ({fault.headline}), and a model would learn it; "
            f"repair the pipeline and let the incident close, or train --until {fault.since.isoformat()}"
        )
