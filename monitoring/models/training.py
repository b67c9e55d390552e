"""From logged rows to a calibrated model and its report."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from monitoring.domain.arrays import Floats
from monitoring.domain.progress import Progress, silent
from monitoring.domain.rows import Rows, as_moment
from monitoring.domain.settings.labels import Task
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.settings.retrain import RetrainSettings
from monitoring.domain.training import TrainingReport
from monitoring.domain.versions import Card
from monitoring.models.calibration import Calibration
from monitoring.models.examples import Examples
from monitoring.models.history import Fold, History
from monitoring.models.look_back import Past, elder, search_past
from monitoring.models.measures import best_threshold
from monitoring.models.model import Model
from monitoring.models.model_file import library_versions
from monitoring.models.report.writing import write_report
from monitoring.models.search import LAST_ROWS, recipes, search
from monitoring.policy.target import Target
from monitoring.stats.threads import THREADS

_CHANCE = 2.5
"""Standard errors."""
_MOST_HELD_BACK = 0.1
_ROWS_WORTH_THREADS = 100_000


@dataclass(frozen=True)
class Candidate:
    model: Model
    report: TrainingReport
    start: datetime
    end: datetime
    """It was fitted on rows in between, and saw none that is later."""
    rows: int


def train(
    rows: Rows, monitor: Monitor, target: Target, now: datetime, progress: Progress = silent
) -> Candidate:
    """Learn from those of `rows` whose labels are usable at `now`. The same input gives the same model."""
    settings = monitor.retrain or RetrainSettings()
    history, past, end = _hold_back(History.of(rows, monitor, target, now), settings.hold_back)
    encoding = history.encoding
    folds, examples = history.folds(past.start), history.examples(past.start)
    older = elder(history, past.start, folds[0]) if past.start is not None else None
    found = search(recipes(settings, examples.classes, older), folds, progress)
    validation, winner = found.validation, found.winner

    calibration, threshold = Calibration(), None
    if target.task is not Task.REGRESSION:
        calibration = Calibration.learn(
            validation.truth, winner.outputs, _steadied(validation, folds, examples)
        )
    if target.task is Task.BINARY:
        threshold = best_threshold(validation, calibration(winner.outputs), monitor.labels.costs)

    searched = sum(min(len(fold.training), LAST_ROWS) for fold in folds) / len(folds)
    recipe = winner.recipe.settled(winner.fitted).final(len(examples) / searched)
    estimator = recipe.fit(examples, threads=THREADS if len(examples) > _ROWS_WORTH_THREADS else 1)
    card = Card(
        family=recipe.family,
        task=target.task,
        classes=target.classes,
        kinds=encoding.kinds,
        threshold=threshold,
        libraries=library_versions(),
    )
    model = Model(card, encoding, estimator, calibration)
    fitted_on = history.examples() if recipe.builds_on_older_rows else examples
    report = write_report(model, recipe, found, folds, past, now)
    return Candidate(model, report, as_moment(fitted_on.times[0]), as_moment(end), len(fitted_on))


def _steadied(validation: Examples, folds: Sequence[Fold], examples: Examples) -> Floats:
    """Weights that undo chance differences between the class rates of training and validation rows.

    The last fit learns from both, so a calibration that corrected for the difference would count it twice.
    Of a real difference they undo the part that the last fit, on all `examples`, learns by itself.
    """
    sizes = [len(fold.validation) for fold in folds]
    trained = np.average([fold.training.shares for fold in folds], axis=0, weights=sizes)
    gap = np.log(trained / validation.shares)
    noise = 1 / np.maximum(validation.counts, 1) + 1 / np.maximum(folds[0].training.counts, 1)
    by_chance = np.minimum(1, _CHANCE**2 * noise / np.maximum(gap**2, 1e-12))
    undone = by_chance * gap + (1 - by_chance) * np.log(trained / examples.shares)
    return validation.weights * np.exp(undone)[validation.truth]


def _hold_back(history: History, longest: timedelta) -> tuple[History, Past, np.datetime64]:
    """Set the newest rows aside for the shadow gate, unless they are all that shows a new rule."""
    past = search_past(history)
    times = history.examples(past.start).times
    beyond = times[-1] + np.timedelta64(1, "us")
    most_held = times[int((1 - _MOST_HELD_BACK) * len(times))] + np.timedelta64(1, "us")
    end = max(beyond - np.timedelta64(longest), most_held)
    kept = history.before(end)
    if past.start is None or end == beyond:
        return kept, past, end
    # Finding the change has used the newest rows. They count as unseen only if it shows without them.
    again = search_past(kept)
    if again.start is not None and abs(again.start - past.start) < (end - past.start) / 4:
        return kept, again, end
    return history.before(beyond), past, beyond
