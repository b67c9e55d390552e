"""Register versions: those that Spia trains, a team's model files, and models served elsewhere."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Engine

from monitoring.domain.errors import InputError, RefusedError
from monitoring.domain.messages import Message
from monitoring.domain.notes import checked_note
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.versions import Lineage, Origin, RetrainingState, Version
from monitoring.domain.windows import Span
from monitoring.store import audit, outbox, registry, releases, retrainings
from monitoring.workflows.releases.starting import offer_candidate

if TYPE_CHECKING:
    import pyarrow as pa

    from monitoring.sources.log import Log

OWN_PREFIX = "spia-"
_NAME = re.compile(r"\w[\w.:+@-]{0,99}")


def register(connection: Connection, monitor: Monitor, version: Version, file: bytes | None) -> None:
    """Store a candidate, let it answer the open retraining, and offer it for release."""
    name, actor = version.version, version.created_by
    # Before any row is written: a verdict or a run holds this lock while it waits for those rows.
    releases.lock(connection, monitor.name)
    if not registry.add_version(connection, version, file):
        taken = f"{monitor.name} already has a version {name!r}"
        raise RefusedError(f"{taken}, which never changes; use a new name")
    evidence = {"origin": version.origin, "note": version.note, **version.lineage.to_dict()}
    audit.record(connection, monitor.name, actor, "registered", f"version {name}", evidence)
    state = RetrainingState.REGISTERED
    retrainings.finish_retraining(connection, monitor.name, state, version.created_at, name)
    if version.report:
        message = Message(
            key=f"version-{name}",
            title=f"{monitor.name}: candidate {name} is trained",
            body=version.report.readings.families,
            good_news=True,
            page=f"monitors/{monitor.name}/versions/{name}",
        )
        outbox.queue(connection, monitor.name, message)
    offer_candidate(connection, monitor, name, actor)


def add_model(
    engine: Engine,
    monitor: Monitor,
    source: Path | Any,
    version: str,
    actor: str,
    threshold: float = 0.5,
    sample: "pa.Table | None" = None,
    trained_until: datetime | None = None,
    note: str | None = None,
) -> Version:
    """Register a model file, or a fitted scikit-learn or XGBoost model.

    Parameters
    ----------
    sample
        Some rows of the features, which show their kinds and levels. Without it, all but
        `columns.categorical` are taken for numbers.
    trained_until
        The shadow gate uses the rows from then on. Unset, it waits for rows newer than the registration.
    """
    from monitoring.models.importing import import_model, read_estimator
    from monitoring.models.model_file import dump_model, load_model_file
    from monitoring.sources.features import as_features

    described = _describe(monitor, version, Origin.FILE, actor, trained_until, note)
    columns = monitor.columns
    rows = {name: [0.0] for name in columns.features} if sample is None else sample
    features = as_features(rows, columns.features, categorical=columns.categorical)
    estimator = read_estimator(Path(source)) if isinstance(source, str | Path) else source
    model = import_model(estimator, monitor, features, threshold)
    file = dump_model(model, as_features(features, kinds=model.card.kinds))
    load_model_file(file)
    return _add(engine, monitor, described.model_copy(update={"card": model.card}), file)


def newest_features(log: "Log") -> "pa.Table | None":
    """A sample for `add_model`: the log's last day, if it has any rows."""
    if not (logged := log.extent()):
        return None
    end = min(logged.end, datetime.now(UTC))
    rows = log.read(Span(end - timedelta(days=1), end))
    return rows.features if len(rows) else None


def add_external(
    engine: Engine,
    monitor: Monitor,
    version: str,
    actor: str,
    trained_until: datetime | None = None,
    note: str | None = None,
) -> Version:
    """Register a version that is served elsewhere, and logs its scores under this name."""
    if not monitor.columns.model_version:
        raise InputError("an external version is known by its rows in the log; set columns.model_version")
    described = _describe(monitor, version, Origin.EXTERNAL, actor, trained_until, note)
    return _add(engine, monitor, described, None)


def _describe(
    monitor: Monitor, name: str, origin: Origin, actor: str, trained_until: datetime | None, note: str | None
) -> Version:
    if not _NAME.fullmatch(name) or name.startswith(OWN_PREFIX):
        raise InputError(
            f"a version's name has up to 100 letters, digits and . : + @ - _, and only Spia's own start "
            f"with {OWN_PREFIX}; got {name[:100]!r}"
        )
    return Version(
        monitor=monitor.name,
        version=name,
        origin=origin,
        created_at=datetime.now(UTC),
        created_by=actor,
        note=checked_note(note) if note else None,
        lineage=Lineage(end=trained_until),
    )


def _add(engine: Engine, monitor: Monitor, version: Version, file: bytes | None) -> Version:
    with engine.begin() as connection:
        known = registry.find_version(connection, monitor.name, version.version)
        if known and _is_repeat(connection, known, version, file):
            return known
        register(connection, monitor, version, file)
    return version


def _is_repeat(connection: Connection, known: Version, version: Version, file: bytes | None) -> bool:
    """A retried task adds the same model again. Files hold the time of their making, so compare scores."""
    if (known.origin, known.card) != (version.origin, version.card):
        return False
    if file is None:
        return True
    from monitoring.models.model_file import score_alike

    return score_alike(registry.model_file(connection, known.monitor, known.version), file)
