"""Simulated healthy traffic, made one hour at a time so that 50,000 rows an hour fit in memory.

It has what makes real traffic hard to watch: daily and weekly cycles, wander from hour to hour and from day
to day, thin nights, ties, gaps, rare categories, correlated columns and late labels.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
from scipy.signal import lfilter
from scipy.special import expit

from monitoring.domain.rows import Rows, as_time
from monitoring.domain.settings.monitor import Monitor

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
START = datetime(2026, 2, 23, tzinfo=UTC)
"""Rome's clocks change six days after four weeks of reference end."""
LONGEST_DAYS = 400
LABEL_HOURS = 6
CHANNELS = pa.array(["web", "app", "shop", "phone", "kiosk"])

Hour = dict[str, np.ndarray]
Fault = Callable[[Hour, np.random.Generator], Hour]


@dataclass(frozen=True)
class Scenario:
    name: str
    columns: int = 5
    rows_an_hour: float = 300
    night_dip: float = 0.75
    """The share of the traffic that is gone at 03:00, and comes on top at 15:00."""
    window: str = "1h"
    timezone: str = "UTC"
    reference_days: int = 28
    heavy_tails: bool = False
    """Student's t with three degrees of freedom, for the rows and for each day's level."""
    batch: float = 0
    """A job at 01:00 UTC scores this many hours' worth of other customers."""
    online: bool = True

    def monitor(self, **settings) -> Monitor:
        roles = ("score", "label", "labelled_at", "latency_ms", "error")
        columns = {"timestamp": "ts", "features": [f"x{i}" for i in range(self.columns)]}
        return Monitor.model_validate(
            {
                "name": "simulated",
                "source": {"file": "never-read.parquet"},
                "columns": columns | {role: role for role in roles},
                "reference": {"start": START, "end": self.live_from},
                "timezone": self.timezone,
                "window": self.window,
            }
            | settings
        )

    @property
    def live_from(self) -> datetime:
        return START + self.reference_days * DAY


class SimulatedLog:
    """Stands in for `Log`. From `fault_from` on, each hour passes through `fault`."""

    lost_columns = ()

    def __init__(
        self, scenario: Scenario, seed: int, fault: Fault | None = None, fault_from: datetime = START
    ):
        self.scenario, self.seed, self.fault, self.fault_from = scenario, seed, fault, fault_from
        self.kinds = None
        self._hour = lru_cache(2 * (24 + LABEL_HOURS))(self._make_hour)
        self._counts, self._levels, self._batch_hours = _course(scenario, seed)

    def count(self, spans):
        return [int(self._counts[_hour_of(span.start) : _hour_of(span.end)].sum()) for span in spans]

    def without_features(self):
        return self

    def read(self, span):
        return next(self.read_windows([span]))

    def read_windows(self, spans, by="timestamp"):
        for span in spans:
            first = max(_hour_of(span.start) - (LABEL_HOURS if by == "labelled_at" else 0), 0)
            hours = [self._hour(hour) for hour in range(first, max(_hour_of(span.end), first) + 1)]
            if by == "labelled_at":
                hours = [replace(rows, features=pa.table({})) for rows in hours]
            yield Rows.concat([_within(rows, getattr(rows, by), span) for rows in hours])

    def _make_hour(self, hour: int) -> Rows:
        scenario, rng, rows = self.scenario, np.random.default_rng([self.seed, hour]), self._counts[hour]
        shape = (scenario.columns, rows)
        noise = rng.standard_t(3, shape) / 3**0.5 if scenario.heavy_tails else rng.normal(size=shape)
        noise[1::5] = 0.7 * noise[::5][: len(noise[1::5])] + 0.71 * noise[1::5]
        latent = noise + self._levels[hour, : scenario.columns, None] + 1.5 * self._batch_hours[hour]
        columns = {f"x{i}": _KINDS[i % 5](values, rng) for i, values in enumerate(latent)}
        columns["latency_ms"] = np.exp(rng.normal(3 + self._levels[hour, -2] / 3, 0.4, rows))
        columns["error"] = rng.random(rows) < 0.003 * np.exp(3 * self._levels[hour, -1])
        columns["seconds"] = np.sort(rng.integers(3600, size=rows))
        columns["weight"] = np.ones(rows)
        if self.fault and hour >= _hour_of(self.fault_from):
            columns = self.fault(columns, rng)
        return _as_rows(columns, START + hour * HOUR, rng)


_KINDS = [
    lambda z, rng: z,
    lambda z, rng: np.exp(3.5 + np.minimum(z, 30)).round(2),
    lambda z, rng: np.where(rng.random(len(z)) < 0.03, np.nan, z),
    lambda z, rng: np.searchsorted([0.1, 0.9, 1.7, 2.8], z),
    lambda z, rng: np.floor(np.maximum(2 * z - 1, 0)),
]


def _as_rows(columns: Hour, start: datetime, rng: np.random.Generator) -> Rows:
    """The model and the truth share one rule, until a fault changes the `weight` of its main input."""
    features = {name: values for name, values in columns.items() if name.startswith("x")}
    risk, rows = 1.5 * features["x0"].clip(-4, 4), len(features["x0"])
    timestamp = as_time(start) + columns["seconds"].astype("timedelta64[s]")
    return Rows(
        rows,
        pa.table({name: _as_arrow(values) for name, values in features.items()}),
        timestamp=timestamp,
        score=expit(risk - 3.5),
        label=pa.chunked_array([(rng.random(rows) < expit(columns["weight"] * risk - 3.5)).astype(float)]),
        labelled_at=timestamp + rng.integers(600, (LABEL_HOURS - 1) * 3600, rows).astype("timedelta64[s]"),
        latency_ms=columns["latency_ms"],
        error=columns["error"],
    )


def _as_arrow(values: np.ndarray) -> pa.Array:
    if values.dtype.kind == "i":
        return pa.concat_arrays([CHANNELS, pa.array(["partner"])]).take(values)
    return pa.array(values, from_pandas=True)


@lru_cache(2)
def _course(scenario: Scenario, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each hour's rows, the level of each column, latency and errors in it, and whether it is the batch's."""
    rng, hours, series = np.random.default_rng(seed), LONGEST_DAYS * 24, scenario.columns + 3
    local = [(START + hour * HOUR).astimezone(ZoneInfo(scenario.timezone)) for hour in range(hours)]
    night = np.cos(2 * np.pi * (np.array([moment.hour for moment in local]) - 3) / 24)
    weekend = np.array([moment.weekday() >= 5 for moment in local])
    hourly = lfilter([0.04 * (1 - 0.85**2) ** 0.5], [1, -0.85], rng.normal(size=(hours, series)), axis=0)
    shape = (LONGEST_DAYS, series)
    daily = 0.03 * (rng.standard_t(3, shape) if scenario.heavy_tails else rng.normal(size=shape))
    wander = hourly + daily.repeat(24, axis=0)
    cycles = np.outer(night, rng.normal(0, 0.25, series)) + np.outer(weekend, rng.normal(0, 0.2, series))
    batch_hours = (np.arange(hours) % 24 == 1) * (scenario.batch > 0)
    online = scenario.online * (1 - scenario.night_dip * night) * (1.1 - 0.35 * weekend)
    rate = scenario.rows_an_hour * (online + scenario.batch * batch_hours) * np.exp(1.5 * wander[:, 0])
    return rng.poisson(rate), (wander + cycles)[:, 1:], batch_hours


def _hour_of(moment: datetime) -> int:
    return (moment - START) // HOUR


def _within(rows: Rows, times: np.ndarray, span) -> Rows:
    inside = (times >= as_time(span.start)) & (times < as_time(span.end))
    return rows if inside.all() else rows[inside]
