"""Two versions' answers to the same logged rows, and the shadow gate on their labels."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Engine

from monitoring.domain.arrays import Bools, Ints
from monitoring.domain.gates import Outcome, ShadowResult
from monitoring.domain.releases import Behaviour, Release
from monitoring.domain.rows import Rows, as_time
from monitoring.domain.settings.labels import Task
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.versions import Version
from monitoring.domain.windows import Span
from monitoring.policy.gates.shadow import shadow_gate
from monitoring.policy.labels import usable
from monitoring.policy.releases.behaviour import Answers, target_of
from monitoring.policy.target import Target, infer_target
from monitoring.sources.log import Log
from monitoring.store import incidents, registry
from monitoring.workflows.releases.reading import chunks, logged_answers, logged_by, within, without_features
from monitoring.workflows.versions.scoring import load_model, score_rows

_MOST_ROWS = 2_000_000
_FEWEST_STAND_INS = 30


@dataclass(frozen=True)
class Replay:
    """Served rows, with what the version that served and the other one made of each."""

    rows: Rows
    target: Target
    serving: Answers
    other: Answers


def unseen_from(version: Version) -> datetime:
    """No row from this moment on can have been trained or tuned on."""
    return version.lineage.end or version.created_at


def replay(
    engine: Engine,
    monitor: Monitor,
    log: Log,
    span: Span,
    serving: str,
    other: str,
    behaviour: Behaviour | None = None,
) -> Replay:
    """An answer comes from the served row, else from a shadow row with its id, else from the model's file."""
    with engine.connect() as connection:
        versions = [registry.get_version(connection, monitor.name, name) for name in (serving, other)]
        models = {v.version: load_model(connection, monitor.name, v.version) for v in versions if v.card}
        faults = incidents.quarantined(connection, monitor.name)
    log.kinds = log.kinds or {name: kind for v in versions if v.card for name, kind in v.card.kinds.items()}
    parts: list[Rows] = []
    scored: dict[str, list[pa.Table]] = {serving: [], other: []}
    for part in chunks(log, span, shadow=True):
        part, offset = part[~within(part, faults)], sum(map(len, parts))
        for version in versions:
            if version.card and (wanted := _to_score(part, version)).size:
                scores = score_rows(models[version.version], part[wanted].features)
                columns = {"at": wanted + offset, "prediction": scores.prediction, "score": scores.score}
                scored[version.version].append(pa.table(columns))
        parts.append(without_features(part))
        if offset + len(part) >= _MOST_ROWS:
            break
    rows = Rows.concat(parts)
    served = ~_is_shadow(rows)
    target = target_of(behaviour).including(rows) if behaviour else infer_target(rows, monitor)
    answers = [_answers(rows, target, name, scored[name], name == serving) for name in (serving, other)]
    return Replay(rows[served], target, answers[0][served], answers[1][served])


def judge_replay(
    replayed: Replay, monitor: Monitor, release: Release, now: datetime, alpha: float
) -> ShadowResult:
    """Whether the other version is better than the one that served."""
    target, labelled = replayed.target, usable(replayed.rows, monitor, replayed.target, now)
    columns = {
        "label": labelled.truth,
        "champion": replayed.serving.decision[labelled.positions],
        "challenger": replayed.other.decision[labelled.positions],
    }
    if target.task is not Task.REGRESSION:
        names = np.array([*target.classes, None], object)
        columns = {name: names[np.nan_to_num(codes, nan=-1).astype(int)] for name, codes in columns.items()}
    times = replayed.rows[labelled.positions].timestamp
    frame = pd.DataFrame({**columns, "weight": labelled.weights, "timestamp": times})
    priced = release.plan.costs if target.task is Task.BINARY else None
    costs = dict(zip(target.classes, priced, strict=True)) if priced else None
    result = shadow_gate(frame, costs=costs, regression=target.task is Task.REGRESSION, alpha=alpha)
    stand_ins = int((frame.dropna()["weight"] > 1).sum())
    if labelled.blind:
        doubt = "cannot see what the champion caught"
    elif (labelled.weights > 1).any() and stand_ins < _FEWEST_STAND_INS:
        doubt = f"needs {_FEWEST_STAND_INS} control rows that stand in for treated ones, has {stand_ins}"
    else:
        notes = labelled.notes if result.outcome is Outcome.WAIT else ()
        return result.model_copy(update={"reason": "; ".join([result.reason, *notes])})
    return result.model_copy(update={"outcome": Outcome.WAIT, "reason": "; ".join([doubt, *labelled.notes])})


def _is_shadow(rows: Rows) -> Bools:
    return np.zeros(len(rows), bool) if rows.shadow is None else rows.shadow


def _to_score(rows: Rows, version: Version) -> Ints:
    unseen = np.asarray(rows.timestamp) >= as_time(unseen_from(version))
    return np.flatnonzero(unseen & ~_is_shadow(rows) & ~logged_by(rows, version.version))


def _answers(rows: Rows, target: Target, version: str, scored: list[pa.Table], serves: bool) -> Answers:
    logged, own = logged_answers(rows, target), logged_by(rows, version, or_unversioned=serves)
    decision, score = np.full((2, len(rows)), np.nan)
    for part in scored:
        at = part["at"].to_numpy()
        score[at] = part["score"].to_numpy()
        is_value = target.task is Task.REGRESSION
        decision[at] = score[at] if is_value else target.encode(part["prediction"].cast(pa.string()))
    source = np.where(own, np.arange(len(rows)), -1)
    if rows.id is not None and (shadows := np.flatnonzero(own & _is_shadow(rows))).size:
        twin = pc.index_in(rows.id, rows.id.take(shadows), skip_nulls=True).fill_null(-1).to_numpy()
        source = np.where(~own & (twin >= 0), shadows[twin], source)
    known = source >= 0
    return Answers(
        np.where(known, logged.decision[source], decision), np.where(known, logged.score[source], score)
    )
