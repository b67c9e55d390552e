"""Sentences for the alarms on quality and on class rates."""

from collections.abc import Sequence
from datetime import datetime
from math import expm1, inf
from statistics import fmean
from typing import Protocol

from monitoring.domain.clock import spoken_time
from monitoring.domain.diagnosis import Segment
from monitoring.domain.findings import Finding, Severity, Signal
from monitoring.domain.readings import Alarm, Key
from monitoring.domain.rows import Rows
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.wording import listed
from monitoring.policy.quality.answers import Answers
from monitoring.policy.quality.harm import ERROR, RANKING
from monitoring.policy.quality.outcomes import OutcomeReference
from monitoring.policy.versions import by_known_versions
from monitoring.stats.quality.mixture import Change

_CONCENTRATED = 1.5
"""Segments are named beside an overall loss if theirs is this many times as large."""


class Recent(Protocol):
    """The last rows since a change began, of which one window may hold too few to tell much."""

    @property
    def now(self) -> datetime: ...

    def served(self, since: datetime | None) -> Rows: ...

    def labelled(self, since: datetime | None) -> Rows:
        """Those whose labels became usable."""


def quality_finding(alarms: Sequence[Alarm], outcomes: OutcomeReference, monitor: Monitor) -> Finding | None:
    """One finding for all the alarms on quality. It names a column if only some of its segments are hurt."""
    if not alarms:
        return None
    hurt = hurt_segments(alarms, outcomes)
    worst = [(segment.column, segment.value) for segment in hurt[:1]]
    in_worst = [alarm for alarm in alarms if (alarm.column, alarm.detail) in worst]
    overall = [alarm for alarm in alarms if alarm.column is None]
    told = max(in_worst or overall or alarms, key=_how_telling)
    where = f" for {told.column} = {told.detail}" if told.column else ""
    when = spoken_time(told.since, monitor.timezone)
    also = f"; also hurt: {listed(hurt[1:])}" if hurt[1:] else ""
    return Finding(
        signal=Signal.QUALITY,
        column=hurt[0].column if hurt else None,
        since=told.since,
        message=f"quality fell{where}, going by the labels that came in since {when}: {_harm(told)}{also}",
        severity=Severity.CRITICAL if any(alarm.gross for alarm in overall) else Severity.WARNING,
        statistics=tuple(sorted({alarm.statistic for alarm in alarms})),
    )


def hurt_segments(alarms: Sequence[Alarm], outcomes: OutcomeReference) -> list[Segment]:
    """Those that are hurt clearly more than the whole, worst first."""
    overall = {alarm.statistic: _effect(alarm) for alarm in alarms if alarm.column is None}

    def stands_out(column: str, statistic: str) -> bool:
        # Judged together, or the smallest segment would often stand out by chance when all are hurt alike.
        alike = [alarm for alarm in alarms if (alarm.column, alarm.statistic) == (column, statistic)]
        sizes = [outcomes.size_of(Key(one.signal, statistic, column, one.detail)) for one in alike]
        effect = fmean(map(_effect, alike), sizes)
        spared = len(alike) < len(outcomes.levels[column])
        return spared and (not overall or effect > _CONCENTRATED * overall.get(statistic, inf))

    ranked = sorted(alarms, key=lambda alarm: -abs(alarm.strength))
    hurt = [alarm for alarm in ranked if alarm.column and stands_out(alarm.column, alarm.statistic)]
    return list(dict.fromkeys(Segment(column=str(one.column), value=str(one.detail)) for one in hurt))


def label_shift_finding(
    alarms: Sequence[Alarm], outcomes: OutcomeReference, monitor: Monitor, recent: Recent
) -> Finding | None:
    """None unless the rows are a mixture of the old classes, for covariate shift moves the estimate too."""
    if not alarms or not (model := outcomes.class_rates):
        return None
    told = max(alarms, key=lambda alarm: alarm.value - alarm.expected)
    change = change_in(recent.served(told.since), outcomes, monitor)
    if not change or not change.fits(model.bbse.rates):
        return None
    index = [outcomes.target.classes[code] for code in model.traits.codes].index(str(told.detail))
    before, now = (
        min(max(model.bbse.rates[index] + value * model.spreads[index], 0), 1)
        for value in (told.expected, told.value)
    )
    what = "positives" if told.detail == outcomes.target.positive == "1" else f"class {told.detail}"
    return Finding(
        signal=Signal.LABEL_SHIFT,
        since=told.since,
        message=f"the true rate of {what} went from about {before:.1%} to {now:.1%} since "
        f"{spoken_time(told.since, monitor.timezone)}, as estimated without labels",
        statistics=(told.statistic,),
    )


def change_in(rows: Rows, outcomes: OutcomeReference, monitor: Monitor) -> Change | None:
    """How the scores, and the features behind them, differ from the reference's."""
    rows = by_known_versions(rows, outcomes.versions)
    answers = Answers.of(rows, outcomes.target)
    if not outcomes.class_rates or not len(answers) or not outcomes.expectation.covers(answers):
        return None
    probabilities = outcomes.expectation.probabilities(answers, len(outcomes.target.classes))
    return outcomes.class_rates.change(rows, answers, probabilities, monitor.timezone)


def _how_telling(alarm: Alarm) -> tuple[bool, float]:
    return alarm.statistic == RANKING.name, abs(alarm.strength)


def _effect(alarm: Alarm) -> float:
    return abs(alarm.value - alarm.expected)


def _harm(alarm: Alarm) -> str:
    if alarm.statistic == ERROR.name:
        factor = expm1(alarm.value) / max(expm1(alarm.expected), 1e-3)
        return f"the typical error is {factor:.1f}× its usual size"
    if alarm.statistic == RANKING.name:
        lost = 1 - alarm.value / max(alarm.expected, 1e-3)
        # The slope is one Newton step, which overshoots: below 0 it does not prove a reversal.
        if lost >= 1:
            return "the model has lost its power to tell the classes apart"
        slopes = f"calibration slope {alarm.expected:.2f} → {alarm.value:.2f}"
        share = f"about {round(lost, 1):.0%}"
        return f"the model has lost {share} of its power to tell the classes apart ({slopes})"
    factor = alarm.value / max(alarm.expected, 1e-3)
    return f"the model's mistakes are {factor:.1f}× what is usual for such rows"
