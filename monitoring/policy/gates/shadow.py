"""Shadow: is the challenger better on the same requests?"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from monitoring.domain.arrays import Array, Floats
from monitoring.domain.errors import InputError
from monitoring.domain.gates import Arm, Outcome, ShadowResult
from monitoring.policy.gates.classes import ClassComparison, class_name
from monitoring.policy.gates.evidence import enough
from monitoring.policy.gates.frames import numbers, time_covered, try_numbers, with_columns
from monitoring.policy.gates.paired import Lead
from monitoring.policy.gates.waiting import growth_needed, outlook

_COLUMNS = ["label", "champion", "challenger"]
_FEWEST_RIGHT = 10  # In each of two classes: until then "never fraud" looks as good as any model.
_GAIN_PER_LOSS = 2  # Without costs, a trade between classes must be lopsided to count as progress.
_MOST_CLASSES = 1_000


def shadow_gate(
    frame: pd.DataFrame,
    *,
    costs: Mapping[Any, float] | None = None,
    regression: bool | None = None,
    alpha: float = 0.05,
) -> ShadowResult:
    """Compare two models on the rows where they disagree, weighing each row by its class.

    Parameters
    ----------
    frame
        All rows so far, with the columns `label`, `champion` and `challenger` (predicted classes or values).
        Rows with a null are left out. `weight` and `timestamp` are used if present.
    costs
        The cost of getting a row wrong, for each true class.
    regression
        Compare squared errors. Inferred when not given.
    alpha
        Caps the chance of ever passing an equal challenger. Half is spent, as class weights are estimates.

    Examples
    --------
    >>> label = [1] * 60 + [0] * 940
    >>> frame = pd.DataFrame({"label": label, "champion": [0] * 30 + label[30:], "challenger": label})
    >>> print(shadow_gate(frame).reason)
    better on 1,000 labelled rows: class 1 is right 100.0% of the time against 50.0%
    """
    frame = with_columns(frame, *_COLUMNS).dropna(subset=_COLUMNS)
    weight = numbers(frame["weight"]) if "weight" in frame else np.ones(len(frame))
    if not (np.isfinite(weight) & (weight > 0)).all():
        raise InputError("column 'weight' must hold a number above 0 in every row")
    if frame.empty:
        reason = "needs labelled rows that both models have scored, has none"
        return ShadowResult(outcome=Outcome.WAIT, reason=reason, rows=0, p_value=1)
    label, champion, challenger = _in_one_type(frame)
    if _is_regression(label, champion, challenger) if regression is None else regression:
        return _compare_losses(frame, weight, alpha)
    truth, classes = pd.factorize(label, sort=True)
    if len(classes) > _MOST_CLASSES:
        raise InputError(f"column 'label' holds {len(classes):,} classes; the limit is {_MOST_CLASSES:,}")
    names = [class_name(value) for value in classes]
    if costs and label.dtype == float:
        costs = dict(zip(numbers(pd.Series(list(costs), name="costs")), costs.values(), strict=True))
    compared = ClassComparison(names, truth, champion == label, challenger == label, weight, costs)
    outcome, reason = _judge_classes(compared, frame, alpha)
    table = compared.table
    return ShadowResult(
        outcome=outcome,
        reason=reason,
        rows=len(frame),
        p_value=table.p_value,
        table=table,
        classes=compared.tables,
    )


def _in_one_type(frame: pd.DataFrame) -> list[Array]:
    """Text if all three columns are text, else numbers."""
    if all(isinstance(value, str) for name in _COLUMNS for value in frame[name].unique()):
        return [frame[name].to_numpy(object) for name in _COLUMNS]
    columns = [values for name in _COLUMNS if (values := try_numbers(frame[name])) is not None]
    if len(columns) < len(_COLUMNS):
        raise InputError(
            "'label', 'champion' and 'challenger' mix text and numbers; spell the classes one way"
        )
    return columns


def _is_regression(label: Array, champion: Array, challenger: Array) -> bool:
    if label.dtype != float:
        return False
    fractional = any((values != np.round(values)).any() for values in (label, champion, challenger))
    if fractional and np.isin(label, (0, 1)).all():
        raise InputError(
            "the labels are 0 and 1 but the predictions look like scores; apply each model's threshold first"
        )
    return fractional or (len(np.unique(label)) > 20 and bool(np.mean(champion == label) < 0.25))


def _judge_classes(compared: ClassComparison, frame: pd.DataFrame, alpha: float) -> tuple[Outcome, str]:
    lead, gains = Lead.of(compared.gains), compared.class_gains
    best, worst = int(gains.argmax()), int(gains.argmin())
    won, lost = gains[gains > 0].sum(), -gains[gains < 0].sum()
    rows = f"{len(frame):,} labelled rows"
    # A sure loss on one class need not wait for the noise of a rarer class to die down.
    sure_loss = compared.lead_on(worst).evidence_worse() >= enough(alpha / len(gains))
    if lead.evidence_worse() >= enough(alpha) or (sure_loss and lost > _GAIN_PER_LOSS * won):
        return Outcome.FAIL, f"worse on {rows}: {compared.describe(worst)}"
    if len(gains) == 1:
        return Outcome.WAIT, f"all {rows} are of class {compared.names[0]}; needs labels of another class"
    right = compared.counts[:, 2:].sum(axis=1)
    if right[second := np.argsort(right)[-2]] < _FEWEST_RIGHT:
        lack = outlook(_FEWEST_RIGHT / max(right[second], 1), len(frame), "rows", time_covered(frame))
        name = compared.names[second]
        return Outcome.WAIT, f"has {right[second]} of {_FEWEST_RIGHT} right answers on class {name}; {lack}"
    if lead.evidence_better() < enough(alpha / 2):
        return Outcome.WAIT, _undecided(lead, frame, alpha)
    if compared.costs is None and won < _GAIN_PER_LOSS * lost:
        trade = f"{compared.describe(best)}, but {compared.describe(worst)}"
        return Outcome.WAIT, f"trades one class for another: {trade}; declare the error costs to settle it"
    price = f", though {compared.describe(worst)}" if lost else ""
    return Outcome.PASS, f"better on {rows}: {compared.describe(best)}{price}"


def _compare_losses(frame: pd.DataFrame, weight: Floats, alpha: float) -> ShadowResult:
    label = numbers(frame["label"])
    with np.errstate(invalid="ignore", over="ignore"):
        losses = {arm: (numbers(frame[arm]) - label) ** 2 for arm in Arm}
    if not all(np.isfinite(loss).all() for loss in losses.values()):
        raise InputError("labels and predictions must be finite numbers; set the others to null")
    lead = Lead.of(weight * (losses[Arm.CHAMPION] - losses[Arm.CHALLENGER]))
    rmse = {arm: float(np.sqrt(np.average(loss, weights=weight))) for arm, loss in losses.items()}
    old, new = rmse[Arm.CHAMPION], rmse[Arm.CHALLENGER]
    figures = f"{len(frame):,} labelled rows: RMSE {new:.4g} against {old:.4g}"
    if lead.evidence_better() >= enough(alpha / 2):
        outcome, reason = Outcome.PASS, f"better on {figures}"
    elif lead.evidence_worse() >= enough(alpha):
        outcome, reason = Outcome.FAIL, f"worse on {figures}"
    else:
        outcome, reason = Outcome.WAIT, _undecided(lead, frame, alpha)
    p_value = 2 * ndtr(-abs(lead.z))
    return ShadowResult(outcome=outcome, reason=reason, rows=len(frame), p_value=p_value, rmse=rmse)


def _undecided(lead: Lead, frame: pd.DataFrame, alpha: float) -> str:
    if not lead.size:
        return f"the models agree on all {len(frame):,} labelled rows; needs rows on which they differ"
    evidence = lead.evidence_better if lead.z > 0 else lead.evidence_worse
    growth = growth_needed(lambda growth: evidence(growth) >= enough(alpha / 2))
    standing = "ahead" if lead.z > 0 else "behind" if lead.z else "level"
    lack = outlook(growth, len(frame), "rows", time_covered(frame))
    return f"{standing} after {len(frame):,} labelled rows, which may be chance; {lack}"
