"""A release as a state machine: planning, shadow, approval, canary steps, an A/B test, promotion."""

from datetime import datetime, timedelta
from typing import Any

from monitoring.domain.errors import RefusedError
from monitoring.domain.gates import GateResult, Outcome
from monitoring.domain.releases import Look, Plan, Release, Stage
from monitoring.domain.settings.release import ReleaseRules

BY_THE_RULES = "release.approval: false"
"""Stands where the name of the person who approved would be."""


def begun(monitor: str, challenger: str, rules: ReleaseRules, actor: str, now: datetime) -> Release:
    return Release(
        id=0,
        monitor=monitor,
        challenger=challenger,
        rules=rules,
        since=now,
        deadline=now + rules.deadline,
        reason="needs a first look at the log",
        started_at=now,
        started_by=actor,
    )


def planned(release: Release, champion: str, plan: Plan, now: datetime) -> Release:
    release = release.model_copy(update={"champion": champion, "plan": plan})
    wait = plan.label_delay + release.rules.deadline
    return _moved(release, Stage.SHADOW, f"is to be compared with {champion} on logged rows", now, wait)


def noted(release: Release, result: GateResult, now: datetime) -> Release:
    """With `result` as the newest reading of its present gate."""
    earlier = [look for look in release.looks if look is not release.look]
    look = Look(stage=release.stage, step=release.step, at=now, result=result)
    return release.model_copy(update={"looks": (*earlier, look)})


def looked_at(release: Release, result: GateResult, now: datetime) -> Release:
    """Only a pass moves it on, and waiting past the deadline ends it."""
    release = noted(release, result, now)
    if result.outcome is Outcome.FAIL:
        return ended(release, Stage.FAILED, f"failed {stage_name(release)}: {result.reason}", now)
    if result.outcome is Outcome.WAIT:
        return checked_for_time(release.model_copy(update={"reason": result.reason}), now)
    if release.stage is not Stage.SHADOW:
        return _next_trial(release, result.reason, now)
    if not release.rules.approval:
        return _next_trial(release.model_copy(update={"approved_by": BY_THE_RULES}), result.reason, now)
    return _moved(release, Stage.APPROVAL, f"passed shadow: {result.reason}", now, release.rules.deadline)


def waiting(release: Release, reason: str, now: datetime) -> Release:
    """After a look that did not get as far as the gate."""
    return looked_at(release, GateResult(outcome=Outcome.WAIT, reason=reason), now)


def checked_for_time(release: Release, now: datetime) -> Release:
    if release.deadline is None or now < release.deadline:
        return release
    return ended(release, Stage.TIMED_OUT, f"ran out of time in {stage_name(release)}: {release.reason}", now)


def approved(release: Release, actor: str, now: datetime, *, despite_shadow: bool = False) -> Release:
    release = checked_for_time(release, now)
    if release.stage is Stage.SHADOW and release.plan.lacking:
        raise RefusedError(
            f"{release.challenger} cannot serve: the monitor file {release.plan.lacking}; "
            f"add that, then `spia release reject {release.id}` and start the release again"
        )
    if release.stage is not Stage.APPROVAL and not (despite_shadow and release.stage is Stage.SHADOW):
        advice = "; --despite-shadow goes on without its evidence" if release.stage is Stage.SHADOW else ""
        raise RefusedError(f"release {release.id} awaits no approval: {standing(release)}{advice}")
    return _next_trial(release.model_copy(update={"approved_by": actor}), f"approved by {actor}", now)


def promoted(release: Release, reason: str, now: datetime) -> Release:
    return _moved(release, Stage.PROMOTED, reason, now, None, promoted_at=now)


def ended(release: Release, stage: Stage, reason: str, now: datetime) -> Release:
    return _moved(release, stage, reason, now, None, step=release.step)


def is_due(release: Release, now: datetime) -> bool:
    """A canary is read at every chance, so that harm ends at once. Other gates read more, less often."""
    if release.stage is Stage.APPROVAL:
        return checked_for_time(release, now) is not release
    if release.stage not in (Stage.SHADOW, Stage.AB_TEST) or not release.look or not release.deadline:
        return release.is_open
    pause = min(release.rules.step, timedelta(hours=1)) / (4 if release.stage is Stage.SHADOW else 12)
    return now >= min(release.look.at + pause, release.deadline)


def is_watched(release: Release, now: datetime) -> bool:
    """A batch model is watched through its first batch at least."""
    if release.stage is not Stage.PROMOTED or release.champion is None:
        return False
    watch = release.rules.watch
    if watch and release.plan.batch:
        watch += release.plan.batch
    return now < release.since + watch


def stage_name(release: Release) -> str:
    if release.stage is Stage.CANARY:
        steps = release.plan.steps
        return f"canary step {release.step + 1} of {len(steps)} ({steps[release.step].percent})"
    return "the A/B test" if release.stage is Stage.AB_TEST else release.stage.replace("_", " ")


def gate_name(release: Release, look: Look) -> str:
    if look.stage is Stage.PROMOTED:
        return "the watch"
    return stage_name(release.model_copy(update={"stage": look.stage, "step": look.step}))


def standing(release: Release) -> str:
    return f"it is in {stage_name(release)}" if release.is_open else f"it has ended ({release.reason})"


def _next_trial(release: Release, reason: str, now: datetime) -> Release:
    rules, steps = release.rules, release.plan.steps
    step = release.step + 1 if release.stage is Stage.CANARY else 0
    if release.stage is Stage.AB_TEST or (step == len(steps) and not rules.ab_test):
        return promoted(release, reason, now)
    if step == len(steps):
        return _moved(release, Stage.AB_TEST, "needs outcomes", now, rules.step + rules.deadline)
    wait = steps[step].expected + rules.step_deadline
    return _moved(release, Stage.CANARY, "needs traffic", now, wait, step=step)


def _moved(
    release: Release, stage: Stage, reason: str, now: datetime, wait: timedelta | None, **more: Any
) -> Release:
    deadline = None if wait is None else now + wait
    changes = {"stage": stage, "step": 0, "reason": reason, "since": now, "deadline": deadline}
    return release.model_copy(update=changes | more)
