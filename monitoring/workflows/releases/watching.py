"""What each run of a monitor does for its releases: above all, look for a promotion that is clearly worse."""

from datetime import datetime, timedelta

from sqlalchemy import Engine

from monitoring.domain.errors import SpiaError
from monitoring.domain.findings import Finding, Severity, Signal
from monitoring.domain.gates import Arm, GateResult, Outcome, ShadowResult
from monitoring.domain.releases import Release
from monitoring.domain.rows import Rows
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.policy.gates.canary import canary_gate
from monitoring.policy.gates.harm import GROSS_ERROR_RISE
from monitoring.policy.releases import stages
from monitoring.policy.releases.behaviour import departure
from monitoring.policy.releases.planning import measures_of
from monitoring.sources.log import Log
from monitoring.store import releases
from monitoring.workflows.releases.changes import locked_release
from monitoring.workflows.releases.confirming import confirm_routing
from monitoring.workflows.releases.deciding import enforce_deadline
from monitoring.workflows.releases.reading import (
    logged_by,
    newest_part,
    served_rows,
    since,
    traffic_frame,
    within,
)
from monitoring.workflows.releases.replaying import judge_replay, replay
from monitoring.workflows.releases.starting import follow_control_share

# No champion serves beside it any more, and nobody is asked first: so the harm must be gross, and sure.
_ALPHA = 0.002
_ODDS = 4
_MORE_ERRORS = 1.25
_BASELINE_ROWS = 100_000
_BASELINE_REACH = timedelta(days=2)


def watch_release(
    engine: Engine, monitor: Monitor, log: Log, window: Span, now: datetime, data_fault: bool
) -> Finding | None:
    """A finding calls for a rollback. During a data fault, a model's answers are not held against it."""
    with engine.begin() as connection:
        releases.lock(connection, monitor.name)
        follow_control_share(connection, monitor, now)
        under_way = releases.open_release(connection, monitor.name)
        promotions = releases.promotions(connection, monitor.name)
    if under_way:
        enforce_deadline(engine, under_way.id, now)
    confirm_routing(engine, monitor, log, now)
    release = promotions[-1] if promotions else None
    if not (release and release.since < window.end and stages.is_watched(release, window.start)):
        return None
    result = _service_harm(monitor, log, release, window)
    if result.outcome is not Outcome.FAIL and not data_fault:
        try:
            result = _worse_answers(engine, monitor, log, release, window, now) or result
        except SpiaError as error:  # A model file that no longer loads must not stop the monitor.
            result = GateResult(outcome=Outcome.WAIT, reason=f"could not compare the answers: {error}")
    with locked_release(engine, release.id) as (connection, current):
        if current.stage is not release.stage:
            return None
        releases.save_release(connection, stages.noted(current, result, now))
    if result.outcome is not Outcome.FAIL:
        return None
    message = f"{release.challenger} is clearly worse than {release.champion} was: {result.reason}"
    return Finding(signal=Signal.RELEASE, since=release.since, message=message, severity=Severity.CRITICAL)


def _service_harm(monitor: Monitor, log: Log, release: Release, window: Span) -> GateResult:
    """Errors or p99 latency doubled against the old champion's last requests: in this window, or lately."""
    last_days = Span(release.since - _BASELINE_REACH, release.since)
    before = served_rows(log, newest_part(log, last_days, _BASELINE_ROWS))
    before = before[logged_by(before, str(release.champion), or_unversioned=True)]
    lately = newest_part(log, Span(release.since, window.end), _BASELINE_ROWS)
    after = served_rows(log, Span(max(release.since, min(lately.start, window.start)), window.end))
    after = after[logged_by(after, release.challenger)]
    for new in (after[within(after, [window])], after):
        rows = Rows.concat([before, new])
        tried = logged_by(rows, release.challenger)
        result = canary_gate(
            traffic_frame(rows, ~tried, tried),
            duration=timedelta(0),
            tolerance=1,
            latency_slack_ms=release.rules.latency_slack_ms,
            error_slack=GROSS_ERROR_RISE,
            measures=measures_of(monitor),
            alpha=_ALPHA,
        )
        if result.outcome is Outcome.FAIL:
            break
    return result


def _worse_answers(
    engine: Engine, monitor: Monitor, log: Log, release: Release, window: Span, now: datetime
) -> GateResult | None:
    """Answers far from those in shadow, or labels on which the old champion would have done much better."""
    span, old = since(release.since, window.end), str(release.champion)
    replayed = replay(engine, monitor, log, span, release.challenger, old, release.behaviour)
    if release.behaviour:
        newest = within(replayed.rows, [window]) & logged_by(replayed.rows, release.challenger)
        if change := departure(release.behaviour, replayed.other[newest], replayed.serving[newest], _ODDS):
            return GateResult(outcome=Outcome.FAIL, reason=change)
    reverse = judge_replay(replayed, monitor, release, now, _ALPHA)
    if reverse.outcome is Outcome.PASS and _is_large(reverse):
        return GateResult(outcome=Outcome.FAIL, reason=f"{old} would have been {reverse.reason}")
    return None


def _is_large(reverse: ShadowResult) -> bool:
    """In the reversed gate, the new version has the champion's place."""
    if reverse.rmse:
        return reverse.rmse[Arm.CHAMPION] ** 2 > _MORE_ERRORS * reverse.rmse[Arm.CHALLENGER] ** 2
    return any(
        table.both_wrong + table.only_challenger > _MORE_ERRORS * (table.both_wrong + table.only_champion)
        for table in reverse.classes.values()
    )
