"""One look at an open release: read the log, ask the stage's gate, and store what follows."""

from datetime import datetime, timedelta

import numpy as np
from sqlalchemy import Engine

from monitoring.domain.errors import SpiaError
from monitoring.domain.gates import Outcome
from monitoring.domain.releases import UNVERSIONED, Release, Route, Stage
from monitoring.domain.rows import Rows, as_time
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.versions import Origin, Version
from monitoring.domain.windows import Span
from monitoring.policy.releases import stages
from monitoring.policy.releases.behaviour import behaviour_of
from monitoring.policy.releases.planning import Traffic, lacking, plan_release
from monitoring.sources.log import Log
from monitoring.store import audit, registry, releases
from monitoring.workflows.releases.changes import locked_release, record_change
from monitoring.workflows.releases.reading import logged_by, newest_part, served_rows, since
from monitoring.workflows.releases.replaying import Replay, judge_replay, replay, unseen_from
from monitoring.workflows.releases.starting import follow_control_share
from monitoring.workflows.releases.trials import judge_trial

_ALPHA = 0.05
_PLANNING_ROWS = 2_000
_PLANNING_REACH = timedelta(days=7)


def advance_release(engine: Engine, monitor: Monitor, log: Log, release_id: int, now: datetime) -> Release:
    """Safe to repeat, race or kill: the log is read under no lock, and the change is one transaction."""
    with engine.connect() as connection:
        release = releases.get_release(connection, release_id)
    try:
        after = _look(engine, monitor, log, release, now)
    except SpiaError as error:
        after = stages.waiting(release, f"could not measure: {error}", now)
    with locked_release(engine, release_id) as (connection, current):
        if (current.stage, current.step) != (release.stage, release.step) or not current.is_open:
            return current
        if after.champion != current.champion and after.champion:
            registry.add_version(connection, _found_in_log(monitor.name, after.champion, now))
        record_change(connection, current, after)
        follow_control_share(connection, monitor, now)
        return after


def _found_in_log(monitor: str, champion: str, now: datetime) -> Version:
    """A champion that nobody has registered needs a version too, so that a rollback can name it."""
    return Version(
        monitor=monitor,
        version=champion,
        origin=Origin.EXTERNAL,
        created_at=now,
        created_by=audit.SPIA,
        note="found serving in the log",
    )


def _look(engine: Engine, monitor: Monitor, log: Log, release: Release, now: datetime) -> Release:
    match release.stage:
        case Stage.PLANNING:
            return _plan(engine, monitor, log, release, now)
        case Stage.SHADOW:
            return _shadow(engine, monitor, log, release, now)
        case Stage.CANARY | Stage.AB_TEST:
            return stages.looked_at(release, judge_trial(engine, monitor, log, release, now), now)
        case _:
            return stages.checked_for_time(release, now)


def _plan(engine: Engine, monitor: Monitor, log: Log, release: Release, now: datetime) -> Release:
    with engine.connect() as connection:
        route = releases.find_route(connection, monitor.name)
        start = unseen_from(registry.get_version(connection, monitor.name, release.challenger))
    recent = newest_part(log, Span(min(start, now - _PLANNING_REACH), now), _PLANNING_ROWS)
    rows = served_rows(log, recent)
    if not (champion := _champion(rows[-_PLANNING_ROWS:], route)):
        reason = "needs a champion, but the log has no recent rows; `spia release promote` names a first one"
        return stages.waiting(release, reason, now)
    if champion == release.challenger:
        adopted = release.model_copy(update={"approved_by": release.started_by})
        return stages.promoted(adopted, "the log shows that it serves already", now)
    traffic = Traffic.of(rows, now, monitor.window if monitor.batch else timedelta(seconds=1))
    return stages.planned(release, champion, plan_release(monitor, release.rules, traffic), now)


def _champion(rows: Rows, route: Route | None) -> str | None:
    """The routing's, unless there is none or the team has since deployed another version by itself."""
    if route:
        rows = rows[np.asarray(rows.timestamp) >= as_time(route.changed_at)]
        if route.confirm_by or not len(rows) or logged_by(rows, route.champion, or_unversioned=True).any():
            return route.champion
    if not len(rows):
        return None
    if rows.model_version is None:
        return UNVERSIONED
    return rows.model_version.fill_null(UNVERSIONED).to_pandas().mode()[0]


def _shadow(engine: Engine, monitor: Monitor, log: Log, release: Release, now: datetime) -> Release:
    with engine.connect() as connection:
        challenger = registry.get_version(connection, monitor.name, release.challenger)
    span = since(unseen_from(challenger), now)
    replayed = replay(engine, monitor, log, span, str(release.champion), release.challenger)
    if not (behaviour := behaviour_of(replayed.target, replayed.serving, replayed.other)):
        return stages.waiting(release, _unpaired(replayed, release, span), now)
    result = judge_replay(replayed, monitor, release, now, _ALPHA)
    if result.outcome is Outcome.PASS and (lack := lacking(monitor, release.rules)):
        result = result.model_copy(update={"outcome": Outcome.WAIT, "reason": f"{result.reason}, but {lack}"})
    return stages.looked_at(release.model_copy(update={"behaviour": behaviour}), result, now)


def _unpaired(replayed: Replay, release: Release, span: Span) -> str:
    if not len(replayed.rows):
        return f"needs unseen requests, but outside data faults the log has none since {span.start:%F %R %Z}"
    if not replayed.serving.given.any():
        return f"needs the answers of {release.champion}; check columns.prediction and columns.model_version"
    return (
        f"needs the answers of {release.challenger}: log them under that model_version, "
        "marked in columns.shadow, with the served row's columns.id"
    )
