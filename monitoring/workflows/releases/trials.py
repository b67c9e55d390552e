"""Judging a challenger on the requests that it served itself: a canary step, or the A/B test."""

from datetime import datetime, timedelta

from sqlalchemy import Engine

from monitoring.domain.arrays import Bools
from monitoring.domain.gates import GateResult, Outcome
from monitoring.domain.releases import Release, Stage
from monitoring.domain.rows import Rows
from monitoring.domain.settings.monitor import Monitor
from monitoring.policy.gates.ab import ab_test
from monitoring.policy.gates.canary import canary_gate
from monitoring.policy.releases.behaviour import departure, target_of
from monitoring.policy.releases.planning import measures_of
from monitoring.sources.log import Log
from monitoring.store import monitors
from monitoring.workflows.releases.reading import (
    logged_answers,
    logged_by,
    served_rows,
    since,
    traffic_frame,
    within,
)

_ODDS = 2  # How far the odds of an answer may stray from those in shadow.


def judge_trial(engine: Engine, monitor: Monitor, log: Log, release: Release, now: datetime) -> GateResult:
    rules, span = release.rules, since(release.since, _complete_until(engine, release, now))
    rows = served_rows(log, span)
    old = logged_by(rows, str(release.champion), or_unversioned=True)
    new = logged_by(rows, release.challenger)
    if release.plan.batch and not new.any():
        reason = f"needs a whole batch in which {release.challenger} serves"
        return GateResult(outcome=Outcome.WAIT, reason=reason)
    frame = traffic_frame(rows, old, new)
    harm = canary_gate(
        frame,
        duration=timedelta(0) if release.plan.batch else rules.step,
        tolerance=rules.tolerance,
        latency_slack_ms=rules.latency_slack_ms,
        measures=measures_of(monitor),
    )
    if harm.outcome is not Outcome.FAIL and (change := _departure(release, rows, old, new)):
        return harm.model_copy(update={"outcome": Outcome.FAIL, "reason": change})
    if release.stage is Stage.CANARY or harm.outcome is Outcome.FAIL:
        return harm
    # Until every service has followed the new split, some units are in the wrong arm.
    following = since(span.start, span.start + min(rules.confirm_within, rules.step / 4))
    lift = ab_test(frame[~within(rows, [following])], share=release.share)
    return harm if (lift.outcome, harm.outcome) == (Outcome.PASS, Outcome.WAIT) else lift


def _complete_until(engine: Engine, release: Release, now: datetime) -> datetime:
    """A batch counts once the monitor has judged it, since before that it may be half written."""
    if not release.plan.batch:
        return now
    with engine.connect() as connection:
        marks = [row.watermark for row in monitors.list_monitors(connection) if row.name == release.monitor]
    return next(filter(None, marks), release.since)


def _departure(release: Release, rows: Rows, old: Bools, new: Bools) -> str | None:
    if not release.behaviour:
        return None
    answers = logged_answers(rows, target_of(release.behaviour))
    return departure(release.behaviour, answers[old], answers[new], _ODDS)
