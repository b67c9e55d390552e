"""A/B: does the challenger improve the business metric?"""

from datetime import timedelta
from math import ceil, sqrt

import numpy as np
import pandas as pd
from scipy.special import ndtri

from monitoring.domain.arrays import Floats
from monitoring.domain.errors import InputError
from monitoring.domain.gates import AbResult, Arm, ArmOutcome, Outcome
from monitoring.policy.gates.evidence import enough, evidence_positive
from monitoring.policy.gates.frames import in_challenger_arm, numbers, time_covered, with_columns
from monitoring.policy.gates.waiting import growth_needed, outlook

_PATIENCE = 400  # Tuned to lifts of some 0.05 standard deviations, such as 6% against 7%.
_FEWEST_UNITS = 30
_SPLIT_ALPHA = 0.001
_MOST_CROSSED = 0.05


def ab_sample_size(rate_a: float, rate_b: float, *, alpha: float = 0.05, power: float = 0.8) -> int:
    """Units in each group for a two-sided test that is read once. Allow `ab_test` some 1.7 times as many.

    Examples
    --------
    >>> ab_sample_size(0.07, 0.06)
    9537
    """
    for name, share in {"rate_a": rate_a, "rate_b": rate_b, "alpha": alpha, "power": power}.items():
        _check_share(name, share)
    if rate_a == rate_b:
        raise InputError(f"the rates must differ by the smallest lift worth finding, but both are {rate_a}")
    variance = rate_a * (1 - rate_a) + rate_b * (1 - rate_b)
    return ceil((ndtri(1 - alpha / 2) + ndtri(power)) ** 2 * variance / (rate_a - rate_b) ** 2)


def ab_test(frame: pd.DataFrame, *, share: float = 0.5, alpha: float = 0.05) -> AbResult:
    """Compare the arms' mean outcomes. Each unit counts once, however many rows it has.

    Parameters
    ----------
    frame
        All rows so far, with the columns `unit`, `arm` and `outcome` (higher is better; null until known).
        `timestamp` is used if present.
    share
        The share of units that the plan gives to the challenger.
    alpha
        The chance of ever passing a challenger that brings no lift.

    Examples
    --------
    >>> arms = ["champion", "challenger"] * 500
    >>> frame = pd.DataFrame({"unit": range(1000), "arm": arms, "outcome": [0, 1, 0, 0, 1, 1, 0, 0] * 125})
    >>> print(ab_test(frame).reason)
    better: the mean outcome is 0.5 against 0.25, over 1,000 units
    """
    _check_share("share", share)
    frame = with_columns(frame, "unit", "arm", "outcome").dropna(subset=["unit", "arm"])
    outcome = numbers(frame["outcome"])
    if np.isinf(outcome).any():
        raise InputError("column 'outcome' must hold finite numbers; set the others to null")
    rows = pd.DataFrame({"tried": in_challenger_arm(frame["arm"]), "outcome": outcome})
    units = rows.groupby(pd.factorize(frame["unit"])[0]).mean()
    old, new = (units["outcome"][units["tried"] == arm].dropna().to_numpy() for arm in (0, 1))
    if flaw := _flaw(units["tried"].to_numpy(), share) or _skew(len(old), len(new), share, "known outcomes"):
        verdict, reason = Outcome.WAIT, f"no verdict: {flaw}"
    else:
        verdict, reason = _judge(old, new, time_covered(frame), alpha)
    arms = {
        arm: ArmOutcome(units=len(values), mean=values.mean() if len(values) else None)
        for arm, values in zip(Arm, (old, new), strict=True)
    }
    return AbResult(outcome=verdict, reason=reason, arms=arms)


def _check_share(name: str, share: float) -> None:
    if not 0 < share < 1:
        raise InputError(f"{name} must lie between 0 and 1, such as 0.07 for 7%, but is {share}")


def _flaw(tried: Floats, share: float) -> str | None:
    """What is wrong with the assignment. `tried` is the share of each unit's rows that the challenger got."""
    old, new = int((tried == 0).sum()), int((tried == 1).sum())
    if (crossed := len(tried) - old - new) > _MOST_CROSSED * len(tried):
        return f"{crossed:,} of {len(tried):,} units were served by both arms; assign by the unit's id"
    return _skew(old, new, share, "units")


def _skew(old: int, new: int, share: float, things: str) -> str | None:
    if not (total := old + new):
        return None
    z = abs(new - share * total) / sqrt(total * share * (1 - share))
    if evidence_positive(z, total, _PATIENCE) < enough(_SPLIT_ALPHA / 2):
        return None
    return (
        f"the split is off, with {new / total:.1%} of {total:,} {things} in the challenger's arm and "
        f"{share:.1%} planned; check the assignment and the logging"
    )


def _judge(old: Floats, new: Floats, elapsed: timedelta | None, alpha: float) -> tuple[Outcome, str]:
    total, fewest = len(old) + len(new), min(len(old), len(new))
    if fewest < _FEWEST_UNITS:
        lack = f"; {outlook(_FEWEST_UNITS / fewest, total, 'units', elapsed)}" if fewest else ""
        return Outcome.WAIT, f"one arm has {fewest} of {_FEWEST_UNITS} units with an outcome{lack}"
    figures = f"the mean outcome is {new.mean():.4g} against {old.mean():.4g}, over {total:,} units"
    if not np.ptp(pooled := np.concatenate([old, new])):
        return Outcome.WAIT, f"{figures}; needs units whose outcomes differ"
    size = len(old) * len(new) / total
    # Pooling guards a small arm that has seen no rare outcome yet; Welch's variance guards unequal spreads.
    variance = max(pooled.var(ddof=1) / size, old.var(ddof=1) / len(old) + new.var(ddof=1) / len(new))
    z = (new.mean() - old.mean()) / sqrt(variance)

    def settles(growth: float) -> bool:
        return evidence_positive(abs(z) * sqrt(growth), size * growth, _PATIENCE) >= enough(alpha)

    if settles(1):
        return (Outcome.PASS, f"better: {figures}") if z > 0 else (Outcome.FAIL, f"worse: {figures}")
    lack = outlook(growth_needed(settles), total, "units", elapsed)
    return Outcome.WAIT, f"{figures}, which may be chance; {lack}"
