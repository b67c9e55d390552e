"""Score rows with a registered version."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from sqlalchemy import Connection

from monitoring.domain.arrays import Array, Floats
from monitoring.domain.columns import Kind
from monitoring.domain.settings.labels import Task
from monitoring.models.model import Model, Scores
from monitoring.models.model_file import load_model_file
from monitoring.sources.features import as_features
from monitoring.sources.files import drafting
from monitoring.store.registry import model_file


def load_model(connection: Connection, monitor: str, version: str) -> Model:
    """Refused unless the model scores its probe rows as it did when it was saved."""
    return load_model_file(model_file(connection, monitor, version))


def score_rows(model: Model, data: Any) -> Scores:
    """`data` is a DataFrame, an Arrow table or a list of records, with the features among its columns."""
    return model.score(as_features(data, kinds=model.card.kinds))


def unreadable(table: pa.Table, features: pa.Table) -> dict[str, int]:
    """For each numeric feature, the rows of `table` whose value is no number, and so counts as missing."""
    gappy = [name for name in features.column_names if features[name].null_count]
    texts = as_features(table, gappy, kinds=dict.fromkeys(gappy, Kind.CATEGORICAL))
    counts = {name: features[name].null_count - texts[name].null_count for name in gappy}
    return {name: count for name, count in counts.items() if count > 0}


def with_scores(table: pa.Table, model: Model, scores: Scores) -> pa.Table:
    """The rows as they came, with the model's answers in place of any columns of the same names."""
    answers = {"score": scores.score, "prediction": scores.prediction}
    if model.card.task is Task.MULTICLASS and scores.probabilities is not None:
        answers |= {f"score_{c}": p for c, p in zip(model.card.classes, scores.probabilities.T, strict=True)}
    table = table.drop_columns([name for name in answers if name in table.column_names])
    for name, column in answers.items():
        table = table.append_column(name, pa.array(column))
    return table


def export_model(connection: Connection, monitor: str, version: str, path: Path) -> None:
    """Write a file for `joblib.load`."""
    import joblib

    model = ExportedModel.of(model_file(connection, monitor, version))
    with drafting(path) as draft:
        joblib.dump(model, draft)


@dataclass(frozen=True)
class ExportedModel:
    """A version with scikit-learn's methods. It pickles as its model file, so loading checks the probes."""

    file: bytes
    model: Model

    @classmethod
    def of(cls, file: bytes) -> "ExportedModel":
        return cls(file, load_model_file(file))

    def __reduce__(self) -> tuple[Any, tuple[bytes]]:
        return ExportedModel.of, (self.file,)

    @property
    def classes_(self) -> Array:
        return self.model.labels

    def predict(self, data: Any) -> Array:
        return score_rows(self.model, data).prediction

    def predict_proba(self, data: Any) -> Floats:
        if (probabilities := score_rows(self.model, data).probabilities) is None:
            raise AttributeError("a regression has no predict_proba; call predict")
        return np.hstack([1 - probabilities, probabilities]) if len(self.classes_) == 2 else probabilities
