"""What each part of a report means, and what would help."""

from collections.abc import Mapping, Sequence
from datetime import UTC

import numpy as np

from monitoring.domain.clock import spoken_time
from monitoring.domain.settings.retrain import Family
from monitoring.domain.training import Capacity, FamilyResult, LookBack, SquaredParts, ZeroOneParts

_NAMES = {
    Family.LOGISTIC: "logistic regression",
    Family.RIDGE: "ridge regression",
    Family.FOREST: "the random forest",
    Family.XGBOOST: "XGBoost",
}
_NOTABLE = 0.03
"""A relative difference in error that is worth acting on."""


def read_families(winner: Family, families: Mapping[Family, FamilyResult]) -> str:
    def figure(result: FamilyResult) -> str:
        if result.auc_pr is None:
            return f"an RMSE of {result.rmse:.4g}"
        return f"an AUC-PR of {result.auc_pr:.3f}"

    others = [
        f"{_NAMES[family]} had {figure(result)}" + (" when it was stopped" if result.stopped_early else "")
        for family, result in families.items()
        if family is not winner
    ]
    if not others:
        return f"Only {_NAMES[winner]} was tried, as retrain.family says. It has {figure(families[winner])}."
    best = f"The best on later rows is {_NAMES[winner]}, with {figure(families[winner])}"
    return f"{best}; {', and '.join(others)}."


def read_look_backs(trials: Sequence[LookBack], builds_on_older_rows: bool) -> str:
    if not trials or trials[0].chosen:
        return "Nothing shows that older rows teach another rule, so all of them were used."
    whole, recent = trials
    use = "Older rows only gave it a starting point" if builds_on_older_rows else "Older rows were left out"
    return (
        f"The rule changed at about {spoken_time(recent.start, UTC)}: learning from the rows since then cuts "
        f"the loss on the newest rows by {1 - recent.loss / whole.loss:.0%}. {use}. "
        "More labels from after the change would help most."
    )


def read_precision_recall(validation: Mapping[str, float], threshold: float | None, chance: float) -> str:
    found = f"it finds {validation['recall']:.0%}"
    right = f"{validation['precision']:.0%} of its calls are right"
    if threshold is None:
        text = f"On average over the classes {found} of each, and {right}."
    else:
        text = f"At its threshold of {threshold:.3g} {found} of the positives, and {right}."
    text += f" Guessing would give an AUC-PR of {chance:.3f}."
    if validation["auc"] < 0.55:
        text += " It is hardly better than that: these features say little about the label."
    return text


def read_reliability(error: float, mean_score: float, isotonic: bool) -> str:
    method = "an isotonic curve" if isotonic else "a sigmoid, since there are few positives"
    return (
        f"Scores are calibrated by {method}. On the validation rows, the observed rate differs from "
        f"the score by {error:.2g} on average, against a mean score of {mean_score:.2g}."
    )


def read_importances(importances: Mapping[str, float]) -> str:
    used = [name for name, share in importances.items() if share >= 0.01]
    if not used:
        return "Shuffling no feature makes it worse. Better features would help; more rows would not."
    text = f"It leans most on {', '.join(f'{name} ({importances[name]:.0%})' for name in used[:3])}."
    if len(importances) > 3 and importances[used[0]] > 0.9:
        return f"{text} Check that {used[0]} is known when a request is scored, and does not leak the label."
    idle = len(importances) - len(used)
    return f"{text} Features that add next to nothing: {idle} of {len(importances)}." if idle else text


def read_decomposition(squared: SquaredParts, zero_one: ZeroOneParts | None, rows: int) -> str:
    share = squared.variance / squared.error if squared.error else 0.0
    text = f"Refitted on samples of {rows:,} rows, {share:.0%} of its squared error is variance."
    if zero_one and zero_one.error:
        text += (
            f" Of its 0-1 error of {zero_one.error:.2%}, bias is {zero_one.bias:.2%}; variance adds "
            f"{zero_one.harmful_variance:.2%} and takes back {zero_one.helpful_variance:.2%}."
        )
    if share >= 0.1:
        return f"{text} More data or less capacity would help."
    return f"{text} The rest is bias and noise: better features would help more than more data."


def read_capacity(curve: Capacity, size: float) -> str:
    errors = np.array(curve.validation)
    best, here = int(errors.argmin()), int(np.abs(np.log(np.array(curve.sizes) / size)).argmin())
    text = f"The error on later rows is least at {curve.sizes[best]:,g} ({curve.measure})."
    if curve.interpolates_at is not None:
        text += f" From {curve.interpolates_at:,g} it fits every training row"
        peak = errors[curve.sizes.index(curve.interpolates_at)]
        text += ", and past that peak the error falls again." if errors[-1] < (1 - _NOTABLE) * peak else "."
    if errors[here] <= (1 + _NOTABLE) * errors[best]:
        return f"{text} The candidate is about the right size."
    if here > best:
        return f"{text} On this many rows, less capacity would help; so would more data."
    return f"{text} More capacity would help."
