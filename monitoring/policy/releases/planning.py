"""Fitting a release's steps to the traffic, before it starts."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from monitoring.domain.clock import spoken_duration
from monitoring.domain.releases import Plan, Step
from monitoring.domain.rows import Rows, as_time
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.settings.release import ReleaseRules, Strategy
from monitoring.policy.gates.canary import FEWEST_REQUESTS, MEASURES
from monitoring.policy.gates.harm import GROSS_ERROR_RISE, SLOW_SHARE, Harm
from monitoring.policy.gates.waiting import growth_needed

_MOST_STRETCH = 6  # A step that would take longer than this many times its length is left out.
_LONGEST_STEP = timedelta(days=365)
_ALPHA = 0.025  # What the canary gate spends on each of its two measures.


@dataclass(frozen=True)
class Traffic:
    per_second: float
    error_rate: float

    @classmethod
    def of(cls, newest: Rows, now: datetime, shortest: timedelta) -> Self:
        """From the newest rows of a log, which took at least `shortest` to arrive."""
        if newest.timestamp is None or not len(newest):
            return cls(0.0, 0.0)
        elapsed = max((as_time(now) - newest.timestamp[0]).item(), shortest)
        error_rate = 0.0 if newest.error is None else newest.error.mean()
        return cls(len(newest) / elapsed.total_seconds(), error_rate)


def plan_release(monitor: Monitor, rules: ReleaseRules, traffic: Traffic) -> Plan:
    steps, notes = _canary_steps(monitor, rules, traffic) if rules.strategy is Strategy.CANARY else ([], [])
    costs = monitor.labels.costs
    return Plan(
        costs=(costs.false_positive, costs.false_negative) if costs else None,
        steps=tuple(steps),
        label_delay=monitor.labels.matures_after or timedelta(0),
        batch=monitor.window if monitor.batch else None,
        lacking=lacking(monitor, rules),
        notes=tuple(notes),
    )


def measures_of(monitor: Monitor) -> tuple[str, ...]:
    return tuple(role for role in MEASURES if role in monitor.columns.roles)


def lacking(monitor: Monitor, rules: ReleaseRules) -> str | None:
    """What the monitor file must declare before a challenger may serve."""
    roles = monitor.columns.roles
    if "model_version" not in roles:
        return "needs columns.model_version, to tell which version served each request"
    if rules.ab_test and not ("outcome" in roles and roles.keys() & {"unit", "id"}):
        return "needs columns.outcome, and columns.unit or columns.id, for the A/B test"
    return None


def _canary_steps(monitor: Monitor, rules: ReleaseRules, traffic: Traffic) -> tuple[list[Step], list[str]]:
    """Steps grow until they can rule out gross harm, and those that never could in good time are left out."""
    length = monitor.window if monitor.batch else rules.step
    steps, notes = [], []
    for share in rules.steps:
        takes = _time_to_pass(monitor, share, traffic) if traffic.per_second else length
        step = Step(share=share, expected=min(max(takes, length), _LONGEST_STEP))
        if takes > _MOST_STRETCH * length and share != rules.steps[-1]:
            notes.append(f"the {step.percent} step is left out: it would take {spoken_duration(takes)}")
            continue
        if takes > length:
            notes.append(f"the {step.percent} step needs about {spoken_duration(takes)} at this traffic")
        steps.append(step)
    if not traffic.per_second:
        notes.append("the log has no recent traffic to plan by, so the steps stand as configured")
    if unlogged := [f"columns.{role}" for role in MEASURES if role not in monitor.columns.roles]:
        notes.append(f"the canary cannot see {' or '.join(unlogged)}")
    return steps, notes


def _time_to_pass(monitor: Monitor, share: float, traffic: Traffic) -> timedelta:
    """About how long a challenger that is as good as the champion takes to pass a step."""
    others = FEWEST_REQUESTS * (1 - share) / share
    possible = {
        "error": Harm(traffic.error_rate * others, others, 0, FEWEST_REQUESTS, gross_rise=GROSS_ERROR_RISE),
        "latency_ms": Harm(SLOW_SHARE * others, others, 0, FEWEST_REQUESTS),
    }
    harms = [possible[role] for role in measures_of(monitor)]
    growth = growth_needed(lambda growth: all(harm.may_settle(growth, _ALPHA) for harm in harms))
    requests = FEWEST_REQUESTS * (growth or 1)
    return timedelta(seconds=round(requests / (share * traffic.per_second)))
