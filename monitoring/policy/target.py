"""What a model predicts, and how logged labels and outputs turn into numbers."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from monitoring.domain.arrays import Floats
from monitoring.domain.errors import InputError
from monitoring.domain.rows import Rows
from monitoring.domain.settings.labels import Task
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.wording import listed
from monitoring.policy.label_values import (
    MOST_CLASSES,
    as_number,
    class_key,
    class_names,
    distinct,
    factorize,
    in_order,
    name_of,
)

MOST_NUMBERED_CLASSES = 20
"""Whole numbers with more distinct values than this are taken for quantities."""
DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True)
class Target:
    """A class is coded by its place in `classes`. In a binary task 0 is negative and 1 positive."""

    task: Task
    classes: tuple[str, ...] = ()
    rest_is_negative: bool = False
    """The positive class was declared, so any other label is a negative."""
    decisions: tuple[str, ...] = ()
    """The negative and the positive prediction, where the log names them unlike the labels: allow, block."""

    @property
    def positive(self) -> str | None:
        return self.classes[1] if self.task is Task.BINARY else None

    def code(self, value: str | float) -> float:
        """The number that stands for one label. NaN if it is not a label of this task."""
        if self.task is Task.REGRESSION:
            return as_number(value)
        return float(self._codes([value], self.classes)[0])

    def encode(self, labels: pa.ChunkedArray) -> Floats:
        """Class codes, or a regression's values. NaN where the label is null or not one of this task."""
        if self.task is Task.REGRESSION and labels.type == pa.float64():
            values = labels.to_numpy()
            return np.where(np.isfinite(values), values, np.nan)
        return self._encode(labels, self.classes)

    def predicted(self, rows: Rows) -> Floats | None:
        """What the model answered, coded like the labels: its prediction, else what the scores imply."""
        if rows.prediction is None:
            return self._implied(rows)
        if self.decisions:
            logged = self._encode(rows.prediction, self.decisions)
        else:
            logged = self.encode(rows.prediction)
        if (unknown := np.isnan(logged)).any() and (implied := self._implied(rows)) is not None:
            return np.where(unknown, implied, logged)
        return logged

    def scores(self, rows: Rows) -> Floats | None:
        """One column for a binary task, that of the positive class; otherwise one for each class."""
        if self.task is Task.BINARY and rows.score is not None:
            return rows.score[:, None]
        logged = {class_key(name): rows.class_scores[name] for name in rows.class_scores.column_names}
        scored = self.classes[1:] if self.task is Task.BINARY else self.classes
        wanted = [class_key(name) for name in scored]
        if logged.keys().isdisjoint(wanted):
            return None
        never = np.zeros(len(rows))
        return np.column_stack([logged[key].to_numpy() if key in logged else never for key in wanted])

    def including(self, rows: Rows) -> "Target":
        """With the classes that are new in `rows` added at the end, so that existing codes stand."""
        if self.task is not Task.MULTICLASS:
            return self
        classes = class_names([*self.classes, *distinct(rows.label), *distinct(rows.prediction)])
        return replace(self, classes=classes[:MOST_CLASSES])

    def _implied(self, rows: Rows) -> Floats | None:
        if self.task is Task.REGRESSION:
            return rows.score
        if (scores := self.scores(rows)) is None:
            return None
        choice = scores[:, 0] >= DEFAULT_THRESHOLD if self.task is Task.BINARY else scores.argmax(axis=1)
        return np.where(np.isfinite(scores).all(axis=1), choice, np.nan)

    def _encode(self, column: pa.ChunkedArray, names: tuple[str, ...]) -> Floats:
        values, places = factorize(column)
        codes = [*map(as_number, values)] if self.task is Task.REGRESSION else self._codes(values, names)
        return np.array([*codes, np.nan])[places]

    def _codes(self, values: Iterable[str | float], names: tuple[str, ...]) -> list[float]:
        codes = {"nan": math.nan} | {class_key(name): float(code) for code, name in enumerate(names)}
        return [codes.get(class_key(value), 0.0 if self.rest_is_negative else math.nan) for value in values]


def infer_target(rows: Rows, monitor: Monitor) -> Target:
    """The task and its classes: as the monitor declares them, else as the rows show them."""
    settings = monitor.labels
    declared = [value for value in (settings.absent_means, settings.positive) if value is not None]
    labels = [*distinct(rows.label), *declared]
    scored = list(monitor.columns.class_scores)
    task = settings.task or (Task.BINARY if settings.positive is not None else None)
    task = task or _infer_task(labels, scored, rows)
    if task is Task.REGRESSION:
        return Target(task)
    if task is Task.BINARY:
        return _binary_target(class_names([*labels, *scored]), rows, monitor)
    logged = class_names([*labels, *distinct(rows.prediction)])
    classes = class_names([*scored, *sorted(logged, key=in_order)])
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"the labels and predictions hold {len(classes):,} classes, and the limit is {MOST_CLASSES:,}; "
            "check columns.label, or set labels.task to regression"
        )
    return Target(task, classes)


def _infer_task(labels: list[str | float], scored: list[str], rows: Rows) -> Task:
    if scored:
        return Task.MULTICLASS if len(scored) > 2 else Task.BINARY
    if _are_quantities(labels):
        return Task.REGRESSION
    classes, predictions = len(class_names(labels)), distinct(rows.prediction)
    if rows.score is not None and classes <= 2:
        return Task.BINARY
    # With more than two labels, a score that is no probability can only be the predicted amount.
    amounts = not predictions and rows.score is not None and ((rows.score < 0) | (rows.score > 1)).any()
    if (amounts or _are_quantities(predictions)) and not any(isinstance(label, str) for label in labels):
        return Task.REGRESSION
    if rows.label is None and any(map(_is_word, predictions)):
        # Nothing tells which of two words is the positive one, but their rates can be shown all the same.
        return Task.MULTICLASS
    return Task.MULTICLASS if max(classes, len(class_names(predictions))) > 2 else Task.BINARY


def _is_word(value: str | float) -> bool:
    return math.isnan(as_number(class_key(value)))


def _are_quantities(values: list[str | float]) -> bool:
    numbers = [value for value in values if not isinstance(value, str)]
    return len(set(numbers)) > MOST_NUMBERED_CLASSES or any(number % 1 for number in numbers)


def _binary_target(labels: tuple[str, ...], rows: Rows, monitor: Monitor) -> Target:
    declared = monitor.labels.positive
    predictions = class_names(distinct(rows.prediction))
    keys = {class_key(label) for label in labels}
    if declared is None and not (keys <= {"0", "1"} or keys <= {"-1", "1"}):
        raise InputError(
            f"the labels are {_listed(labels)}, and Spia cannot tell which class is the positive one; "
            "name it in the monitor file, as in labels: {positive: CLASS}"
        )
    key = "1" if declared is None else class_key(declared)
    seen = class_names([*distinct(rows.label), *predictions])
    if declared is not None and len(distinct(rows.label)) > 1 and key not in map(class_key, seen):
        raise InputError(f"labels.positive is {name_of(declared)!r}, but the labels are {_listed(seen)}")
    positive = next((label for label in labels if class_key(label) == key), key)
    others = [label for label in labels if label != positive]
    negative = others[0] if len(others) == 1 else "0" if key == "1" else f"not {positive}"
    predicted = {class_key(prediction) for prediction in predictions}
    named_alike = key in predicted or predicted <= keys | {class_key(negative)}
    decisions = () if named_alike else _decisions(predictions, rows)
    return Target(Task.BINARY, (negative, positive), declared is not None, decisions)


def _decisions(predictions: tuple[str, ...], rows: Rows) -> tuple[str, ...]:
    """The predictions with the lowest and the highest mean score, or else as 0 and 1."""
    if rows.prediction is None or rows.score is None or {*map(class_key, predictions)} <= {"0", "1"}:
        return ("0", "1")
    values, places = factorize(rows.prediction)
    scored = np.isfinite(rows.score) & (places < len(values))
    counts = np.bincount(places[scored], minlength=len(values))
    means = np.bincount(places[scored], rows.score[scored], len(values)) / np.maximum(counts, 1)
    ranked = [name_of(values[place]) for place in np.argsort(means) if counts[place]]
    return (ranked[0], ranked[-1]) if len(ranked) > 1 else ("0", "1")


def _listed(names: tuple[str, ...]) -> str:
    return listed([*map(repr, sorted(names))], most=5)
