"""How far labels run above or below a model's outputs: in log-odds, or in a regression's unit.

Weather and seasons move this level for days on end, while the rule that ranks the rows stays.
"""

import numpy as np
from scipy.special import expit

from monitoring.domain.arrays import Floats
from monitoring.models.calibration import indicators, log_odds
from monitoring.models.examples import Examples

_FEWEST_STRETCHES, _MOST_STRETCHES = 8, 60
_NEWTON_STEPS = 6


def wander(examples: Examples, outputs: Floats, rows: float) -> Floats:
    """The level's standard deviation among stretches of about so many rows, less what chance explains."""
    count = np.clip(examples.weights.sum() // rows, _FEWEST_STRETCHES, _MOST_STRETCHES)
    stretches = np.array_split(np.arange(len(examples)), int(count))
    levels, noises = zip(*(_level(examples[part], outputs[part]) for part in stretches), strict=True)
    return np.sqrt(np.maximum(np.var(levels, axis=0, ddof=1) - np.mean(noises, axis=0), 0))


def levelled(examples: Examples, outputs: Floats, leeway: Floats) -> Floats:
    """The outputs, moved towards the labels' level by no more than `leeway`."""
    level, _ = _level(examples, outputs)
    return _moved(examples, outputs, level.clip(-leeway, leeway))


def _moved(examples: Examples, outputs: Floats, level: Floats) -> Floats:
    return expit(log_odds(outputs) + level) if examples.classes else outputs + level


def _level(examples: Examples, outputs: Floats) -> tuple[Floats, Floats]:
    """With its variance, for each column of `outputs`."""
    truth = indicators(examples.truth, outputs) if examples.classes else examples.truth[:, None]
    level, weights = np.zeros(outputs.shape[1]), examples.weights
    for _ in range(_NEWTON_STEPS):
        moved = _moved(examples, outputs, level)
        # One row more keeps a stretch without any positive finite.
        curvature = 1 + weights @ (moved * (1 - moved) if examples.classes else np.ones_like(moved))
        step = weights @ (truth - moved) / curvature
        level += step.clip(-1, 1) if examples.classes else step
    return level, weights**2 @ (truth - moved) ** 2 / curvature**2
