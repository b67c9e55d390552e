"""A model as bytes, never a pickle, with probe rows that prove on every load that it still scores alike."""

from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from typing import Any

import numpy as np
import pyarrow as pa

from monitoring.domain.arrays import Array, Floats, pack, unpack
from monitoring.domain.errors import RefusedError, SpiaError
from monitoring.domain.versions import Card
from monitoring.models.calibration import Calibration
from monitoring.models.encoding import Encoding
from monitoring.models.examples import SEED
from monitoring.models.model import Model

PROBES = 32
_TOLERANCE = 1e-5
"""Relative. Trees add in float32, and processors differ in its last digits."""
_ROWS_FOR_RANGES = 10_000

# Imported on demand: scoring with one family should not wait for the others' libraries.
_MODULES = {
    "Booster": "monitoring.models.families.boosting",
    "Forest": "monitoring.models.families.forest",
    "Linear": "monitoring.models.families.linear",
    "Imported": "monitoring.models.imported",
}


@dataclass(frozen=True)
class ModelFile:
    card: Card
    encoding: Encoding
    calibration: Calibration
    format: str
    estimator: Array
    """Bytes: XGBoost's own format, a skops file, or a linear model's arrays."""
    probes: dict[str, list[float | str | None]]
    probe_scores: Floats


def library_versions() -> dict[str, str]:
    import xgboost

    versions = {name: version(name) for name in ("spia", "numpy", "scikit-learn", "skops")}
    # XGBoost's distribution has another name on each platform.
    return versions | {"xgboost": xgboost.__version__}


def dump_model(model: Model, sample: pa.Table) -> bytes:
    """`sample` shows what the features look like. No row of it is stored."""
    probes = _probes(model.encoding, sample[-_ROWS_FOR_RANGES:])
    estimator = np.frombuffer(model.estimator.dump(), np.uint8)
    form, scores = type(model.estimator).__name__, _score(model, probes)
    return pack(ModelFile(model.card, model.encoding, model.calibration, form, estimator, probes, scores))


def load_model_file(data: bytes) -> Model:
    file = unpack(ModelFile, data)
    kind = getattr(import_module(_MODULES[file.format]), file.format)
    try:
        model = Model(file.card, file.encoding, kind.load(file.estimator.tobytes()), file.calibration)
        scores = _score(model, file.probes)
    except SpiaError:
        raise
    except Exception as error:  # Another version of a library may fail in any way.
        raise _refusal(f"cannot be loaded ({type(error).__name__})", file.card) from error
    if not _matches(scores, file):
        raise _refusal("does not score its probe rows as it did when it was saved", file.card)
    return model


def score_alike(first: bytes, second: bytes) -> bool:
    """Whether the second of two files with one card answers the first's probe rows as the first does."""
    file = unpack(ModelFile, first)
    return _matches(_score(load_model_file(second), file.probes), file)


def _matches(scores: Floats, file: ModelFile) -> bool:
    return np.allclose(scores, file.probe_scores, rtol=_TOLERANCE, atol=1e-12)


def _refusal(problem: str, card: Card) -> RefusedError:
    here = library_versions()
    changed = [f"{name}=={then}" for name, then in card.libraries.items() if here.get(name) != then]
    reinstall = f"install {' '.join(changed)}, which saved it, or " if changed else ""
    return RefusedError(f"the model {problem}, so it does not serve; {reinstall}train it again")


def _score(model: Model, probes: dict[str, list[Any]]) -> Floats:
    types = {name: pa.string() if name in model.encoding.vocabularies else pa.float64() for name in probes}
    return model.score(pa.table(probes, schema=pa.schema(types))).score


def _probes(encoding: Encoding, sample: pa.Table) -> dict[str, list[Any]]:
    """Each feature is drawn on its own, and a sensitive one without a look at its values."""
    rng = np.random.default_rng(SEED)
    probes: dict[str, list[Any]] = {}
    for name in encoding.names:
        column = sample[name][:0] if name in encoding.sensitive else sample[name]
        if name in encoding.vocabularies:
            probes[name] = rng.choice(encoding.vocabularies[name] or ["probe"], PROBES).tolist()
        else:
            values = column.to_numpy()
            finite = values[np.isfinite(values)]
            low, high = np.quantile(finite, [0.01, 0.99]) if len(finite) else (0, 1)
            probes[name] = rng.uniform(low, high, PROBES).tolist()
        if column.null_count:
            probes[name][rng.integers(PROBES)] = None
    return probes
