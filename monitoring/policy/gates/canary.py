"""Canary: does the challenger do harm? It fails on more than a little, and passes once much is ruled out."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Self

import numpy as np
import pandas as pd

from monitoring.domain.arrays import Floats
from monitoring.domain.clock import spoken_duration
from monitoring.domain.errors import InputError
from monitoring.domain.gates import Arm, ArmTraffic, CanaryResult, Outcome
from monitoring.domain.settings.base import parse_duration
from monitoring.policy.gates.frames import in_challenger_arm, numbers, time_covered, with_columns
from monitoring.policy.gates.harm import SLOW_SHARE, Harm
from monitoring.policy.gates.waiting import growth_needed, outlook

FEWEST_REQUESTS = 200
MEASURES = ("error", "latency_ms")


@dataclass(frozen=True)
class Served:
    """One arm's requests. Nulls are left out of each measure."""

    requests: int
    failed: Floats
    latency_ms: Floats

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        error, latency = numbers(frame["error"]), numbers(frame["latency_ms"])
        failed = error[~np.isnan(error)]
        if not np.isin(failed, (0, 1)).all():
            raise InputError("column 'error' must hold truth values, or 0 and 1")
        return cls(len(frame), failed, latency[~np.isnan(latency)])

    def summary(self) -> ArmTraffic:
        error_rate = self.failed.mean() if self.failed.size else None
        p99 = np.quantile(self.latency_ms, 1 - SLOW_SHARE, method="higher") if self.latency_ms.size else None
        return ArmTraffic(requests=self.requests, error_rate=error_rate, p99_ms=p99)


def canary_gate(
    frame: pd.DataFrame,
    *,
    duration: timedelta | str = timedelta(hours=1),
    tolerance: float = 0.1,
    latency_slack_ms: float = 1.0,
    error_slack: float = 0.0,
    measures: tuple[str, ...] = MEASURES,
    alpha: float = 0.05,
) -> CanaryResult:
    """Judge one step of a canary on its own traffic.

    Parameters
    ----------
    frame
        The step's requests so far, with the columns `timestamp`, `arm`, `latency_ms` and `error`.
    duration
        How long the challenger must have served before the step can pass.
    tolerance
        The step fails on evidence that errors or p99 latency exceed the champion's by more than this share.
    latency_slack_ms, error_slack
        A p99 or an error rate that is higher by less than this is never harm.
    measures
        The columns to judge, for a log that lacks one of them.
    alpha
        The chance of ever failing a challenger within the tolerance, or of passing a grossly harmful one.

    Examples
    --------
    >>> frame = pd.DataFrame({"arm": ["champion", "challenger"] * 50, "error": [False, True] * 50})
    >>> print(canary_gate(frame.assign(timestamp="2026-02-02T10:00Z", latency_ms=20)).reason)
    errors are 100.00% against the champion's 0.00% after 50 requests
    """
    if not 0 <= tolerance <= 1:
        raise InputError(f"tolerance must be a share from 0 to 1, such as 0.1, but is {tolerance}")
    if unknown := set(measures).difference(MEASURES):
        raise InputError(f"measures may hold 'error' and 'latency_ms', but holds {unknown.pop()!r}")
    frame = with_columns(frame, "timestamp", "arm", *measures).dropna(subset="arm")
    frame = frame.reindex(columns=["timestamp", "arm", *MEASURES])
    tried = in_challenger_arm(frame["arm"])
    champion, challenger = Served.of(frame[~tried]), Served.of(frame[tried])
    arms = {Arm.CHAMPION: champion.summary(), Arm.CHALLENGER: challenger.summary()}
    harms = {}
    if "error" in measures:
        harms["errors"] = Harm.in_errors(champion.failed, challenger.failed, tolerance, error_slack)
    if "latency_ms" in measures:
        p99 = arms[Arm.CHAMPION].p99_ms or 0.0
        allowed = max(p99 * (1 + tolerance), p99 + latency_slack_ms)
        harms["latency"] = Harm.in_latency(len(champion.latency_ms), challenger.latency_ms > allowed)
    served = time_covered(frame[tried]) or timedelta(0)
    outcome, reason = _judge(harms, arms, served, parse_duration(duration), alpha / 2)
    return CanaryResult(outcome=outcome, reason=reason, arms=arms)


def _judge(
    harms: dict[str, Harm], arms: dict[Arm, ArmTraffic], served: timedelta, duration: timedelta, alpha: float
) -> tuple[Outcome, str]:
    requests = arms[Arm.CHALLENGER].requests
    for name, harm in harms.items():
        if harm.is_shown(alpha):
            return Outcome.FAIL, f"{_figures(name, arms)} after {requests:,} requests"
    if idle := [arm for arm in Arm if not arms[arm].requests]:
        return Outcome.WAIT, f"needs requests served by the {idle[0]}, has none"
    if blind := [name for name, harm in harms.items() if not harm.is_measured]:
        return Outcome.WAIT, f"cannot judge {blind[0]}: one arm has only nulls there"
    if doubts := {name: harm for name, harm in harms.items() if not harm.gross_is_ruled_out(alpha)}:
        growth = growth_needed(lambda growth: all(harm.may_settle(growth, alpha) for harm in doubts.values()))
        if growth and served:
            growth = max(growth, duration / served)
        lack = outlook(growth, requests, "requests", served)
        return Outcome.WAIT, f"too few requests ({requests:,}) to clear {' and '.join(doubts)}; {lack}"
    if requests < FEWEST_REQUESTS:
        return Outcome.WAIT, outlook(FEWEST_REQUESTS / requests, requests, "requests", served)
    if served < duration:
        return Outcome.WAIT, f"no harm so far; needs {spoken_duration(duration - served)} more of traffic"
    return Outcome.PASS, "; ".join([f"no harm in {requests:,} requests", *(_figures(n, arms) for n in harms)])


def _figures(name: str, arms: dict[Arm, ArmTraffic]) -> str:
    old, new = arms[Arm.CHAMPION], arms[Arm.CHALLENGER]
    if name == "errors":
        return f"errors are {new.error_rate:.2%} against the champion's {old.error_rate:.2%}"
    return f"p99 latency is {new.p99_ms:,.1f} ms against the champion's {old.p99_ms:,.1f} ms"
