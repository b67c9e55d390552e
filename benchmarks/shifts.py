"""A simulated model, and the four kinds of change that a diagnosis tells apart."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from monitoring.domain.diagnosis import Cause
from monitoring.domain.results import WindowResult
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.sources.log import open_log
from monitoring.workflows.judging import judge_windows
from monitoring.workflows.reference import learn_reference

START, HOUR = datetime(2026, 1, 5, tzinfo=UTC), timedelta(hours=1)
NUMBERS = ["a", "b", "c", "d", "e"]
WEIGHTS = np.array([1.3, 0.9, 0.5, 0.0, 0.0])
"""The model uses a, b and c. d only correlates with a, and b follows the clock."""
COUNTRIES = ["IT", "DE", "FR", "ES"]
KINDS = np.array(["book", "toy", "tool"])

Edit = Callable[[pd.DataFrame], object]


@dataclass(frozen=True)
class Change:
    name: str
    cause: Cause | None = None
    moved: dict[str, float] = field(default_factory=dict)
    """Added to features before they decide the outcome."""
    weights: tuple[float, ...] | None = None
    """The true ones, which the model does not know."""
    offset: float = 0.0
    favoured: float = 1.0
    """The factor on the odds of class 1, each class staying as it is."""
    fault: Edit | None = None
    """Spoils features on their way to the model."""
    country: str | None = None


def _scale(column: str, factor: float) -> Edit:
    return lambda rows: rows.__setitem__(column, rows[column] * factor)


def _lose(column: str, share: float) -> Edit:
    return lambda rows: rows.__setitem__(column, rows[column].mask(np.arange(len(rows)) % 100 < 100 * share))


HEALTHY = Change("none")
CHANGES = [
    Change("amount × 100", Cause.DATA_FAULT, fault=_scale("amount", 100)),
    Change("a stuck at 0", Cause.DATA_FAULT, fault=_scale("a", 0)),
    Change("b null in 40% of rows", Cause.DATA_FAULT, fault=_lose("b", 0.4)),
    Change("e null in 15% of rows", Cause.DATA_FAULT, fault=_lose("e", 0.15)),
    Change("a + 1 sd", Cause.COVARIATE_SHIFT, moved={"a": 1}),
    Change("b − 0.6 sd", Cause.COVARIATE_SHIFT, moved={"b": -0.6}),
    Change("e + 0.8 sd", Cause.COVARIATE_SHIFT, moved={"e": 0.8}),
    Change("every number + 0.4 sd", Cause.COVARIATE_SHIFT, moved=dict.fromkeys(NUMBERS, 0.4)),
    Change("odds of a class × 8", Cause.LABEL_SHIFT, favoured=8),
    Change("odds of a class × 5", Cause.LABEL_SHIFT, favoured=5),
    Change("odds of a class × 3", Cause.LABEL_SHIFT, favoured=3),
    Change("a now lowers the risk", Cause.CONCEPT_SHIFT, weights=(-1.3, 0.9, 0.5, 0, 0)),
    Change("e takes the place of a", Cause.CONCEPT_SHIFT, weights=(0, 0.9, 0.5, 0, 1.3)),
    Change("all odds × 3, inputs as ever", Cause.CONCEPT_SHIFT, offset=1.1),
    Change("the rule reverses in ES", Cause.CONCEPT_SHIFT, weights=(-1.3, -0.9, -0.5, 0, 0), country="ES"),
]


@dataclass(frozen=True)
class World:
    seed: int = 0
    task: str = "binary"
    """binary, decisions (binary, with no score logged), multiclass or regression."""
    rate: int = 300
    """Rows an hour, on average."""
    reference_days: int = 14

    def rows(self, hours: range, change: Change = HEALTHY) -> pd.DataFrame:
        rng = np.random.default_rng([self.seed, hours.start, *change.name.encode()])
        spare = max(change.favoured, 1 / change.favoured)
        hour = np.repeat(hours, rng.poisson(spare * self.rate * (1 - 0.6 * _night(np.array(hours)))))
        rows = self._draw(rng, hour, change)
        if spare > 1:
            chance = np.where(rows["label"].isin([1, KINDS[1]]), change.favoured, 1.0)
            rows = rows[rng.random(len(rows)) < chance / (spare * chance.mean())]
        return rows

    def monitor(self, file: Path, **settings: object) -> Monitor:
        outputs = {
            "binary": {"score": "score"},
            "multiclass": {"class_scores": {kind: kind for kind in KINDS.tolist()}},
        }.get(self.task, {"prediction": "prediction"})
        columns = {"timestamp": "ts", "features": [*NUMBERS, "amount"], "segments": ["country"], **outputs}
        return Monitor.model_validate(
            {
                "name": "shifts",
                "source": {"file": file},
                "columns": columns | {"label": "label", "labelled_at": "labelled_at"},
                "reference": {"start": START, "end": START + self.reference_days * 24 * HOUR},
            }
            | settings
        )

    def live_through(self, changes: list[Change], hours: int, folder: Path) -> Iterator[list[WindowResult]]:
        """For each change, the results of the hours after it. Each follows the same reference."""
        first, monitor = self.reference_days * 24, self.monitor(folder / "log.parquet")
        past = self.rows(range(first))
        past.to_parquet(folder / "log.parquet")
        with open_log(monitor) as log:
            reference = learn_reference(monitor, log)
        windows = monitor.grid.windows(Span(START + first * HOUR, START + (first + hours) * HOUR))
        last_hours = past[past["ts"] >= windows[0].start - 3 * HOUR]
        for change in changes:
            pd.concat([last_hours, self.rows(range(first, first + hours), change)]).to_parquet(
                folder / "log.parquet"
            )
            with open_log(monitor) as log:
                yield [judgement.result for judgement in judge_windows(monitor, reference, log, windows)]

    def _draw(self, rng: np.random.Generator, hour: np.ndarray, change: Change) -> pd.DataFrame:
        n = len(hour)
        rows = pd.DataFrame(rng.normal(size=(n, len(NUMBERS))), columns=NUMBERS)
        rows["d"] = 0.7 * rows["a"] + 0.7 * rows["d"]
        rows["b"] += 0.5 * _night(hour)
        rows["amount"] = rng.lognormal(3, 1, n).round(2)
        rows["country"] = rng.choice(COUNTRIES, n, p=[0.4, 0.3, 0.2, 0.1])
        hit = (rows["country"] == change.country).to_numpy() | (change.country is None)
        for name, step in change.moved.items():
            rows[name] += step * hit
        true = rows[NUMBERS].to_numpy()
        risk = np.where(hit, true @ np.array(change.weights or WEIGHTS) + change.offset, true @ WEIGHTS)
        if change.fault:
            change.fault(rows)
        self._answer(rng, rows, risk, rows[NUMBERS].fillna(0).to_numpy() @ WEIGHTS)
        rows["ts"] = START + pd.to_timedelta(hour * 3600 + rng.integers(3600, size=n), unit="s")
        rows["labelled_at"] = rows["ts"] + pd.to_timedelta(rng.integers(600, 7200, n), unit="s")
        return rows

    def _answer(
        self, rng: np.random.Generator, rows: pd.DataFrame, risk: np.ndarray, believed: np.ndarray
    ) -> None:
        if self.task == "regression":
            rows["prediction"] = np.exp(2 + believed / 4)
            rows["label"] = np.exp(2 + (risk + rng.standard_t(5, len(rows)) / 2) / 4)
        elif self.task == "multiclass":
            true, scores = (
                softmax(np.outer(line, [0, 1, -1]) + np.array([0, -2, -1]), 1) for line in (risk, believed)
            )
            rows["label"] = KINDS[(rng.random((len(rows), 1)) > true.cumsum(axis=1)[:, :-1]).sum(axis=1)]
            rows[KINDS.tolist()] = scores
        else:
            rows["label"] = (rng.random(len(rows)) < expit(risk - 3.8)).astype(int)
            # Class weights inflate a model's probabilities, so the score is not calibrated.
            rows["score"] = expit(believed - 2)
            rows["prediction"] = (rows["score"] > 0.5).astype(int)


def _night(hour: np.ndarray) -> np.ndarray:
    return np.cos(2 * np.pi * (hour % 24 - 3) / 24)
