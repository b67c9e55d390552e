"""Keep the reference in force: learn it once, and again when the file or a new normal calls for it."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple

from sqlalchemy import Engine

from monitoring.domain.arrays import pack, unpack
from monitoring.domain.errors import InputError
from monitoring.domain.normals import NewNormal
from monitoring.domain.progress import Progress
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.policy.normals import span_to_learn
from monitoring.sources.log import Log
from monitoring.store import audit, incidents, references
from monitoring.workflows.reference import Reference, learn_reference, reference_key

_FAULTS_LEFT_OUT = (
    "The windows of data faults are left out of it, unless a verdict clears them: see `spia incidents`"
)


class InForce(NamedTuple):
    id: int
    reference: Reference
    warnings: Sequence[str] = ()


def reference_in_force(
    engine: Engine, monitor: Monitor, log: Log, as_of: datetime, progress: Progress
) -> InForce:
    """The reference for the window that starts at `as_of`."""
    with engine.connect() as connection:
        version = references.in_force(connection, monitor.name)
        normals = references.standing_normals(connection, monitor.name)
        incident = incidents.open_incident(connection, monitor.name)
    learn = partial(_learn, engine, monitor, log, progress, as_of)
    if not version or version.section != _section(monitor):
        return learn(as_of, overrules_normals=True)
    if version.key != reference_key(monitor):
        normal = next((normal for normal in normals if normal.id == version.new_normal_id), None)
        span = Span(version.start, version.end) if normal and version.start and version.end else None
        return learn(version.as_of, normal, span)

    warnings = []
    # A reference learned now would take whatever is alarming for normal.
    if normals and not incident:
        normal = normals[-1]
        learned_at = version.as_of if version.new_normal_id == normal.id else None
        if span := span_to_learn(monitor, normal.since, learned_at, as_of):
            try:
                return learn(as_of, normal, span)
            except InputError as error:
                problem = f"none could be learned for {normal.cause}: {error}"
                warnings.append(f"the old reference stays, since {problem}")
    with engine.connect() as connection:
        packed = references.read_packed(connection, version.id)
    return InForce(version.id, unpack(Reference, packed), warnings)


def _section(monitor: Monitor) -> str:
    """Whoever changes this has chosen a reference by hand, which outranks every new normal before it."""
    # Workers may see the same file in different folders.
    return monitor.reference.file.name if monitor.reference.file else str(monitor.reference_span)


def _learn(
    engine: Engine,
    monitor: Monitor,
    log: Log,
    progress: Progress,
    labels_as_of: datetime,
    as_of: datetime,
    normal: NewNormal | None = None,
    span: Span | None = None,
    *,
    overrules_normals: bool = False,
) -> InForce:
    with engine.connect() as connection:
        quarantined = incidents.quarantined(connection, monitor.name)
    try:
        reference = learn_reference(monitor, log, span, quarantined, progress, labels_as_of)
    except InputError as error:
        if (period := span or monitor.reference_span) and any(map(period.overlaps, quarantined)):
            raise InputError(f"{error}. {_FAULTS_LEFT_OUT}") from error
        raise
    with engine.begin() as connection:
        if overrules_normals:
            references.withdraw(connection, monitor.name)
        version = references.add(
            connection,
            monitor.name,
            name=reference.id,
            key=reference_key(monitor),
            section=_section(monitor),
            new_normal_id=normal and normal.id,
            as_of=as_of,
            start=reference.span and reference.span.start,
            end=reference.span and reference.span.end,
            rows=reference.rows,
            features=list(monitor.columns.features),
            columns={name: column.summary.to_dict() for name, column in reference.profile.columns.items()},
            notes=list(reference.notes),
            packed=pack(reference),
        )
        evidence = {
            "for": normal.cause if normal else "the monitor file",
            "rows": reference.rows,
            "span": reference.span,
        }
        audit.record(connection, monitor.name, audit.SPIA, "learned", f"reference {reference.id}", evidence)
    return InForce(version.id, reference)
