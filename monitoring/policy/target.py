"""What a model predicts, and how logged labels and outputs turn into numbers."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from monitoring.domain.arrays import Floats, Ints
from monitoring.domain.errors import InputError
from monitoring.domain.rows import Rows
from monitoring.domain.settings.labels import Task
from monitoring.domain.settings.monitor import Monitor

MOST_CLASSES = 1_000
MOST_NUMBERED_CLASSES = 20
"""Whole numbers with more distinct values than this are taken for quantities."""
DEFAULT_THRESHOLD = 0.5
_BOOLEANS = {"true": "1", "yes": "1", "t": "1", "false": "0", "no": "0", "f": "0"}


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
            return _number(value)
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
        logged = (
            self._encode(rows.prediction, self.decisions) if self.decisions else self.encode(rows.prediction)
        )
        if (unknown := np.isnan(logged)).any() and (implied := self._implied(rows)) is not None:
            return np.where(unknown, implied, logged)
        return logged

    def scores(self, rows: Rows) -> Floats | None:
        """One column for a binary task, that of the positive class; otherwise one for each class."""
        if self.task is Task.BINARY and rows.score is not None:
            return rows.score[:, None]
        logged = {_key(name): rows.class_scores[name] for name in rows.class_scores.column_names}
        wanted = [_key(name) for name in (self.classes[1:] if self.task is Task.BINARY else self.classes)]
        if logged.keys().isdisjoint(wanted):
            return None
        return np.column_stack(
            [logged[key].to_numpy() if key in logged else np.zeros(len(rows)) for key in wanted]
        )

    def including(self, rows: Rows) -> "Target":
        """With the classes that are new in `rows` added at the end, so that existing codes stand."""
        if self.task is not Task.MULTICLASS:
            return self
        classes = _names([*self.classes, *_distinct(rows.label), *_distinct(rows.prediction)])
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
        codes = [*map(_number, values)] if self.task is Task.REGRESSION else self._codes(values, names)
        return np.array([*codes, np.nan])[places]

    def _codes(self, values: Iterable[str | float], names: tuple[str, ...]) -> list[float]:
        codes = {"nan": math.nan} | {_key(name): float(code) for code, name in enumerate(names)}
        return [codes.get(_key(value), 0.0 if self.rest_is_negative else math.nan) for value in values]


def factorize(column: pa.ChunkedArray) -> tuple[list[str | float], Ints]:
    """The distinct values, and each row's place among them. A null's place is one past the last."""
    encoded = column.combine_chunks().dictionary_encode()
    values, places = encoded.dictionary.to_pylist(), encoded.indices
    return values, (places.fill_null(len(values)) if places.null_count else places).to_numpy()


def name_of(value: str | float) -> str:
    """A class or a segment as it is shown.

    Examples
    --------
    >>> name_of(1.0), name_of(2.5), name_of("fraud")
    ('1', '2.5', 'fraud')
    """
    return value if isinstance(value, str) else f"{value:.15g}"


def infer_target(rows: Rows, monitor: Monitor) -> Target:
    """The task and its classes: as the monitor declares them, else as the rows show them."""
    settings = monitor.labels
    declared = [value for value in (settings.absent_means, settings.positive) if value is not None]
    labels = [*_distinct(rows.label), *declared]
    scored = list(monitor.columns.class_scores)
    task = settings.task or (Task.BINARY if settings.positive is not None else None)
    task = task or _infer_task(labels, scored, rows)
    if task is Task.REGRESSION:
        return Target(task)
    if task is Task.BINARY:
        return _binary_target(_names([*labels, *scored]), rows, monitor)
    classes = _names([*scored, *sorted(_names([*labels, *_distinct(rows.prediction)]), key=_in_order)])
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
    classes, predictions = len(_names(labels)), _distinct(rows.prediction)
    if rows.score is not None and classes <= 2:
        return Task.BINARY
    # With more than two labels, a score that is no probability can only be the predicted amount.
    amounts = not predictions and rows.score is not None and ((rows.score < 0) | (rows.score > 1)).any()
    if (amounts or _are_quantities(predictions)) and not any(isinstance(label, str) for label in labels):
        return Task.REGRESSION
    return Task.MULTICLASS if max(classes, len(_names(predictions))) > 2 else Task.BINARY


def _are_quantities(values: list[str | float]) -> bool:
    numbers = [value for value in values if not isinstance(value, str)]
    return len(set(numbers)) > MOST_NUMBERED_CLASSES or any(number % 1 for number in numbers)


def _binary_target(labels: tuple[str, ...], rows: Rows, monitor: Monitor) -> Target:
    declared = monitor.labels.positive
    predictions = _names(_distinct(rows.prediction))
    keys = {_key(label) for label in labels}
    if declared is None and not (keys <= {"0", "1"} or keys <= {"-1", "1"}):
        raise InputError(
            f"the labels are {_listed(labels)}, and Spia cannot tell which class is the positive one; "
            "name it in the monitor file, as in labels: {positive: CLASS}"
        )
    key = "1" if declared is None else _key(declared)
    seen = _names([*_distinct(rows.label), *predictions])
    if declared is not None and len(_distinct(rows.label)) > 1 and key not in map(_key, seen):
        raise InputError(f"labels.positive is {name_of(declared)!r}, but the labels are {_listed(seen)}")
    positive = next((label for label in labels if _key(label) == key), key)
    others = [label for label in labels if label != positive]
    negative = others[0] if len(others) == 1 else "0" if key == "1" else f"not {positive}"
    named_alike = key in map(_key, predictions) or {*map(_key, predictions)} <= {*keys, _key(negative)}
    decisions = () if named_alike else _decisions(predictions, rows)
    return Target(Task.BINARY, (negative, positive), declared is not None, decisions)


def _decisions(predictions: tuple[str, ...], rows: Rows) -> tuple[str, ...]:
    """The predictions with the lowest and the highest mean score, or else as 0 and 1."""
    if rows.prediction is None or rows.score is None or {*map(_key, predictions)} <= {"0", "1"}:
        return ("0", "1")
    values, places = factorize(rows.prediction)
    scored = np.isfinite(rows.score) & (places < len(values))
    counts = np.bincount(places[scored], minlength=len(values))
    means = np.bincount(places[scored], rows.score[scored], len(values)) / np.maximum(counts, 1)
    ranked = [name_of(values[place]) for place in np.argsort(means) if counts[place]]
    return (ranked[0], ranked[-1]) if len(ranked) > 1 else ("0", "1")


def _distinct(column: pa.ChunkedArray | None) -> list[str | float]:
    if column is None:
        return []
    # Enough to tell that there are too many, without turning a million amounts into objects.
    values = column.unique().drop_null()[: 10 * MOST_CLASSES].to_pylist()
    return [value for value in values if isinstance(value, str) or math.isfinite(value)]


def _names(values: Iterable[str | float]) -> tuple[str, ...]:
    """One name for each class, in order of appearance."""
    names: dict[str, str] = {}
    for value in values:
        names.setdefault(_key(value), name_of(value))
    return tuple(names.values())


def _key(value: str | float) -> str:
    """Equal for all spellings of one class: 1, "1.0", "true". YAML, CSV and SQL each have their own."""
    if isinstance(value, str) and math.isnan(_number(value)):
        return _BOOLEANS.get(value.lower(), value)
    return name_of(float(value) + 0.0)


def _number(value: str | float) -> float:
    try:
        number = float(value)
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def _in_order(name: str) -> tuple[float, str]:
    return (math.inf if math.isnan(number := _number(name)) else number, name)


def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(map(repr, sorted(names)[:5])) + (" and more" if len(names) > 5 else "")
