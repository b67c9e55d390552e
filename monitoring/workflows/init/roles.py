"""Guessing what each column of a prediction log is, from its name and its values."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from monitoring.domain.errors import InputError
from monitoring.sources.documents import documents, holds_objects, unpack_documents
from monitoring.sources.features import CODE
from monitoring.sources.names import match_columns, no_such_column, simplified
from monitoring.sources.values import Column, as_text, decoded, is_empty, is_text, matches
from monitoring.workflows.init.class_scores import by_class, find_class_scores
from monitoring.workflows.init.contents import (
    is_flag,
    is_key,
    is_number,
    is_probability,
    is_time,
    is_time_or_epoch,
    is_whole,
    levels,
    mostly,
)

_CODES = r"(.*_)?(id|code|zip|zipcode|postcode|mcc|category|type|status)"
_PERSONAL = r"(.*_)?(e?mail|phone|ssn|iban|pan|card_number|ip|address|(first|last|full|customer|user)_?name)"
_CALENDAR = r"year|quarter|month|week|day|(day|week)_of_(month|year)"
_SEGMENTS = r"country|region|segment|market|platform|channel"
_MOST_SEGMENT_VALUES = 30
_MOST_PERSONAL_VALUES = 1_000


@dataclass
class Guess:
    columns: dict[str, Any]
    """The `columns` section of a monitor file."""
    labels: dict[str, Any] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    """Why each unused column is no feature."""


def _anything(column: Column) -> bool:
    return True


_Rule = tuple[str, Callable[[Column], bool]]
# For each role, its rules from the surest to the loosest. A column goes to the first role that claims it.
_RULES: dict[str, list[_Rule]] = {
    "labelled_at": [
        (
            r"(label|truth|outcome|resolved|confirmed)\w*_(at|time|ts|date|timestamp)",
            lambda c: is_time(c) or is_empty(c),
        )
    ],
    "timestamp": [
        (
            r"ts|timestamp|(predict|scor|request|event|logg|infer)\w*_(at|time|ts|timestamp)",
            is_time_or_epoch,
        ),
        (r"time|datetime|created_at|date|day", is_time_or_epoch),
        (".*", is_time),
    ],
    "id": [
        (r"id|uuid|(prediction|request|event|row|transaction)_id", is_key),
        (r".*_(id|uuid|key|nr|no|number)", is_key),
    ],
    "score": [
        (r"score|model_score|y_(score|prob\w*|pred_prob\w*)", is_number),
        (r"(.*_)?(score|prob|proba|probability)", is_probability),
    ],
    "prediction": [(r"prediction|pred|y_?pred|y_?hat|decision|(predicted|pred)(_.*)?", _anything)],
    "label": [
        (r"label|target|y|y_true|truth|ground_truth|actual|true_(label|class)", _anything),
        (r"class|outcome|(is_)?(fraud|churn|churned|default|defaulted|spam|clicked|converted)", _anything),
    ],
    "latency_ms": [
        (r"(.*_)?latency(_ms)?|(response|inference|elapsed|duration|processing|took)(_time)?_ms", is_number)
    ],
    "error": [(r"(is_|has_)?(error|errored|failed|failure)(_message)?", lambda c: is_flag(c) or is_text(c))],
    "model_version": [(r"model_?version|version|model", _anything)],
    "treated": [(r"(is_|was_)?(treated|blocked)", is_flag)],
    "control": [(r"(is_)?(control|holdout)", is_flag)],
    "shadow": [(r"(is_)?shadow", is_flag)],
    "unit": [("unit", _anything)],
}


def guess_columns(sample: pa.Table, timestamp: str | None = None) -> Guess:
    if not len(sample):
        raise InputError("the source has no rows; log some predictions first")
    free = {name: decoded(sample[name]) for name in sample.column_names}
    class_scores = find_class_scores(free)
    free = {name: column for name, column in free.items() if name not in class_scores}
    roles = _take_roles(free, timestamp)

    columns: dict[str, Any] = {"timestamp": roles["timestamp"]}
    if holder := next((name for name, column in free.items() if holds_objects(column)), None):
        columns["features_in"] = holder
        keys = dict.fromkeys(key for document in documents(free[holder]) for key in document or ())
        free |= unpack_documents(free.pop(holder), list(keys))[0]
    left_out = {name: reason for name, column in free.items() if (reason := _why_no_feature(name, column))}
    features = {name: column for name, column in free.items() if name not in left_out}
    if not features:
        raise InputError("no column is left to watch as a feature; the log must hold the model's inputs too")
    labels = _guess_labels(sample[roles["label"]]) if "label" in roles else {}
    columns |= _describe_features(features) | roles
    if class_scores:
        naming = [sample[roles[role]] for role in ("prediction", "label") if role in roles]
        columns["class_scores"] = by_class(class_scores, chain.from_iterable(map(levels, naming)))
    return Guess(columns, labels, left_out)


def _take_roles(free: dict[str, Column], timestamp: str | None) -> dict[str, str]:
    """The column of each role. Those columns leave `free`."""
    roles = {}
    if timestamp:
        if not (found := match_columns([timestamp], free)):
            raise no_such_column([timestamp], free, "the source")
        roles["timestamp"] = found[timestamp]
        del free[found[timestamp]]
    for role, rules in _RULES.items():
        twin = _named_like(roles["prediction"]) if role == "label" and "prediction" in roles else []
        if role not in roles and (name := _claim(free, rules + twin)):
            roles[role] = name
            del free[name]
    if "timestamp" not in roles:
        raise InputError(
            "no column looks like the time of the prediction; name it with --timestamp. "
            "For tables without one, there is `spia compare`"
        )
    if "label" not in roles:
        roles.pop("labelled_at", None)
    return roles


def _named_like(prediction: str) -> list[_Rule]:
    """Beside predicted_price, the label is actual_price or price."""
    subject = re.escape(_words(prediction).partition("_")[2])
    return [(rf"((actual|true|final|observed)_)?{subject}", _anything)] if subject else []


def _claim(free: dict[str, Column], rules: list[_Rule]) -> str | None:
    fitting = (name for pattern, fits in rules for name in free if _named(name, pattern) and fits(free[name]))
    return next(fitting, None)


def _why_no_feature(name: str, column: Column) -> str | None:
    if is_time(column) or _named(name, _CALENDAR):
        return "a time, which always drifts"
    counter = is_whole(column) and _named(name, r"(.*_)?(id|index|row|number|nr|no|seq|order)|unnamed:_0")
    if len(column) >= 50 and (counter or is_text(column)) and is_key(column):
        return "different in every row" if counter or not mostly(column, r"^-?\d*\.\d+$") else None
    if _named(name, _PERSONAL) and is_text(column) and len(levels(column)) > _MOST_PERSONAL_VALUES:
        return "personal, with too many values for a category"
    return None


def _describe_features(features: dict[str, Column]) -> dict[str, list[str]]:
    lists = {
        "features": list(features),
        "categorical": [name for name, column in features.items() if _is_code(name, column)],
        "sensitive": [name for name in features if _named(name, _PERSONAL)],
        "segments": [
            name
            for name, column in features.items()
            if _named(name, _SEGMENTS) and 1 < len(levels(column)) <= _MOST_SEGMENT_VALUES
        ],
    }
    return {key: names for key, names in lists.items() if names}


def _is_code(name: str, column: Column) -> bool:
    if is_text(column):
        return bool(pc.any(matches(column, CODE)).as_py())
    return _named(name, _CODES) and is_whole(column)


def _guess_labels(label: Column) -> dict[str, Any]:
    """Between two words, the rarer is usually what the model looks for."""
    counts = sorted(as_text(label).drop_null().value_counts().to_pylist(), key=lambda level: level["counts"])
    return {"positive": counts[0]["values"]} if len(counts) == 2 and not is_flag(label) else {}


def _named(name: str, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, _words(name)))


def _words(name: str) -> str:
    return simplified(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))
