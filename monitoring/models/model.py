"""A model that scores rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from monitoring.domain.arrays import Array, Floats
from monitoring.domain.settings.labels import Task
from monitoring.domain.versions import Card
from monitoring.models.calibration import Calibration
from monitoring.models.encoding import Encoding
from monitoring.models.families.recipe import Estimator
from monitoring.models.imported import Imported


@dataclass(frozen=True)
class Scores:
    score: Floats
    """The probability of the positive class, or of the predicted one among several; a regression's value."""
    prediction: Array
    """Labels as a log holds them: integers where all classes are, else text; a regression's value."""
    probabilities: Floats | None
    """One column for a binary task, otherwise one for each class. None in a regression."""
    unseen: dict[str, int]
    """For each feature, the rows whose level the model does not know. They are scored like a rare level."""


@dataclass(frozen=True)
class Model:
    """Immutable, so threads may share it."""

    card: Card
    encoding: Encoding
    estimator: Estimator | Imported
    calibration: Calibration

    def score(self, features: pa.Table) -> Scores:
        """`features` has the columns and kinds of the card, as `sources.features.as_features` gives them."""
        matrix = self.encoding.encode(features)
        outputs, unseen = self._outputs(features, matrix), self.encoding.unseen(matrix)
        if self.card.task is Task.REGRESSION:
            return Scores(outputs[:, 0], outputs[:, 0], None, unseen)
        return Scores(outputs.max(axis=1), self.labels[decide(outputs, self.card.threshold)], outputs, unseen)

    @cached_property
    def labels(self) -> Array:
        classes = self.card.classes
        whole = all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in classes)
        return np.array([int(name) for name in classes] if whole else classes)

    def _outputs(self, features: pa.Table, matrix: Array) -> Floats:
        if not len(matrix):
            return np.empty((0, len(self.card.classes) if self.card.task is Task.MULTICLASS else 1))
        if isinstance(self.estimator, Imported):
            return self.estimator.predict(features.select(self.encoding.names))
        return self.calibration(self.estimator.predict(matrix))


def decide(probabilities: Floats, threshold: float | None) -> Array:
    """Class codes: by the threshold in a binary task, else the likeliest."""
    if threshold is None:
        return probabilities.argmax(axis=1)
    return (probabilities[:, 0] >= threshold).astype(np.int64)
