"""Turn a model that a team trained into one that Spia can store and serve."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import xgboost as xgb

from monitoring.domain.errors import InputError, SpiaError
from monitoring.domain.rows import Rows
from monitoring.domain.settings.labels import Task
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.settings.retrain import Family
from monitoring.domain.versions import Card
from monitoring.models import skops_file
from monitoring.models.calibration import Calibration
from monitoring.models.encoding import Encoding
from monitoring.models.families.boosting import Booster
from monitoring.models.imported import Imported
from monitoring.models.model import Model
from monitoring.models.model_file import library_versions
from monitoring.policy.label_values import name_of
from monitoring.policy.target import Target, infer_target

MOST_BYTES = 250 * 2**20
"""Postgres sends a file as hexadecimal text, and a value may not exceed 1 GB."""


def read_estimator(path: Path) -> Any:
    """By its extension. A pickle runs code as it loads, so call this only on the user's own file."""
    import joblib

    readers = {
        **dict.fromkeys((".json", ".ubj"), lambda: xgb.Booster(model_file=path)),
        ".skops": lambda: skops_file.load(path.read_bytes()),
        **dict.fromkeys((".joblib", ".pkl"), lambda: joblib.load(path)),
    }
    if not path.is_file():
        raise InputError(f"there is no model file {path}")
    if path.suffix.lower() not in readers:
        raise InputError(f"a model file must end in one of {', '.join(readers)}, but is {path.name}")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is over the limit of {MOST_BYTES >> 20} MB; register it with --external")
    try:
        return readers[path.suffix.lower()]()
    except SpiaError:
        raise
    except Exception as error:  # A damaged pickle may raise anything.
        raise InputError(f"cannot read {path} as a model ({type(error).__name__}); save it again") from error


def import_model(estimator: Any, monitor: Monitor, sample: pa.Table, threshold: float) -> Model:
    """`sample` gives the kinds and levels of the monitor's features."""
    if not 0 <= threshold <= 1:
        raise InputError(f"the threshold must be from 0 to 1, but is {threshold}")
    if not _can_score(estimator):
        raise InputError(
            f"this {type(estimator).__name__} is not a fitted XGBoost model, scikit-learn regressor or "
            "classifier with predict_proba; fit it, or register it with --external"
        )
    is_xgboost = isinstance(estimator, xgb.Booster | xgb.XGBModel)
    family = Family.XGBOOST if is_xgboost else type(estimator).__name__
    fitted, encoding, target = (_from_xgboost if is_xgboost else _from_sklearn)(estimator, monitor, sample)
    card = Card(
        family=family,
        task=target.task,
        classes=target.classes,
        kinds=encoding.kinds,
        threshold=threshold if target.task is Task.BINARY else None,
        libraries=library_versions(),
    )
    return Model(card, encoding, fitted, Calibration())


def _from_sklearn(estimator: Any, monitor: Monitor, sample: pa.Table) -> tuple[Imported, Encoding, Target]:
    from sklearn.base import is_regressor

    names = _names(getattr(estimator, "feature_names_in_", None), estimator.n_features_in_, monitor)
    encoding = Encoding.learn(sample.select(names), monitor.columns.sensitive)
    spelt = [name for name in encoding.vocabularies if _is_spelt(sample[name], name, monitor)]
    if is_regressor(estimator):
        return Imported(estimator, [], spelt), encoding, Target(Task.REGRESSION)
    target, columns = _classes(estimator.classes_.tolist(), monitor)
    return Imported(estimator, columns, spelt), encoding, target


def _from_xgboost(model: Any, monitor: Monitor, sample: pa.Table) -> tuple[Booster, Encoding, Target]:
    trees: xgb.Booster = model.get_booster() if isinstance(model, xgb.XGBModel) else model
    names = _names(trees.feature_names, trees.num_features(), monitor)
    encoding = Encoding(tuple(names), _vocabularies(trees, names, monitor))
    as_text = [n for n in names if sample[n].type == pa.string() and n not in encoding.vocabularies]
    if wordy := [name for name in as_text if not _is_spelt(sample[name], name, monitor)]:
        raise InputError(f"the model takes {wordy[0]!r} as a number, but the log holds text there")
    learner = json.loads(trees.save_config())["learner"]
    objective, classes = learner["objective"]["name"], int(learner["learner_model_param"]["num_class"])
    # A model that stopped early still holds the trees that came after its best.
    trees = trees[: int(trees.attr("best_iteration") or trees.num_boosted_rounds() - 1) + 1]
    if objective == "binary:logistic" or (objective == "multi:softprob" and classes > 2):
        return Booster(trees), encoding, _classes(list(range(classes or 2)), monitor)[0]
    if objective.startswith(("reg:", "count:")):
        return Booster(trees), encoding, Target(Task.REGRESSION)
    raise InputError(
        f"the model's objective is {objective}; use binary:logistic, multi:softprob or a regression's"
    )


def _can_score(estimator: Any) -> bool:
    from sklearn.base import BaseEstimator, is_regressor

    if not (isinstance(estimator, BaseEstimator) and hasattr(estimator, "n_features_in_")):
        return isinstance(estimator, xgb.Booster)
    return is_regressor(estimator) or hasattr(estimator, "predict_proba")


def _names(known: Sequence[str] | None, count: int, monitor: Monitor) -> list[str]:
    """A model that was fitted without names takes the monitor's features in their order."""
    features = monitor.columns.features
    if known is None and count != len(features):
        raise InputError(
            f"the model takes {count} unnamed features, but columns.features has {len(features)}"
        )
    names = list(features if known is None else known)
    if unknown := [name for name in names if name not in features]:
        raise InputError(f"the model takes {unknown[0]!r}, which is not among columns.features")
    return names


def _vocabularies(trees: xgb.Booster, names: list[str], monitor: Monitor) -> dict[str, tuple[str, ...]]:
    categorical = [name for name, kind in zip(names, trees.feature_types or (), strict=False) if kind == "c"]
    if not categorical:
        return {}
    if secret := [name for name in categorical if name in monitor.columns.sensitive]:
        raise InputError(f"the model holds the levels of {secret[0]!r}, which is sensitive; use --external")
    stored: dict[str, Any] = dict(trees.get_categories(export_to_arrow=True).to_arrow())
    if any(stored.get(name) is None for name in categorical):
        raise InputError(
            "the model does not hold its category levels; train it on a DataFrame with XGBoost 3.1+"
        )
    return {name: tuple(map(name_of, stored[name].to_pylist())) for name in categorical}


def _classes(labels: list[Any], monitor: Monitor) -> tuple[Target, list[int]]:
    """The target, and the columns of the model's probabilities that Spia's scores are."""
    if labels == [0, 1] and monitor.labels.positive is not None:
        return infer_target(Rows(0, pa.table({})), monitor), [1]
    column = pa.chunked_array([[label if isinstance(label, str) else float(label) for label in labels]])
    target = infer_target(Rows(len(labels), pa.table({}), label=column), monitor)
    if target.task is Task.REGRESSION or len(target.classes) != len(labels):
        raise InputError(
            f"the model has {len(labels)} classes, which does not fit the monitor's labels section"
        )
    order = np.argsort(target.encode(column)).tolist()
    return target, order[1:] if target.task is Task.BINARY else order


def _is_spelt(column: pa.ChunkedArray, name: str, monitor: Monitor) -> bool:
    """Booleans, and numbers that only the monitor file makes categories."""
    levels = column.unique().drop_null().to_pylist()
    if name in monitor.columns.categorical and all(level.removeprefix("-").isdecimal() for level in levels):
        return True
    return set(levels) <= {"true", "false"}
