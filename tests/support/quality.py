"""Small labelled logs, in memory and in files."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import expit

from monitoring.domain.rows import Rows, as_time
from monitoring.policy.quality.measures import measure_quality
from monitoring.policy.target import infer_target
from tests.support.sources import START, monitor_of

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
LATER = START + 1000 * DAY


def monitor_with(labels=None, **columns):
    return monitor_of(
        {"file": "unread.parquet"}, settings={"labels": labels or {}}, **{"label": "label"} | columns
    )


def column(values):
    values = pa.chunked_array([pa.array(values, from_pandas=True)])
    return values if values.type == pa.string() else values.cast(pa.float64())


def at(hours):
    """Hours after START; NaN stands for no time."""
    return as_time(START) + (np.asarray(hours, float) * 3600e6).astype("timedelta64[us]")


def rows_of(**roles):
    """Rows from lists or arrays. Times are in hours after START."""

    def convert(role, values):
        if isinstance(values, dict):
            return pa.table({name: column(one) for name, one in values.items()})
        if role in ("timestamp", "labelled_at"):
            return at(values)
        if role in ("label", "prediction", "model_version"):
            return column(values)
        return np.asarray(values, float if role in ("score", "latency_ms") else bool)

    converted = {role: convert(role, values) for role, values in roles.items()}
    count = len(next(iter(converted.values())))
    return replace(Rows(count, pa.table({}), timestamp=at(np.zeros(count))), **converted)


def quality_of(rows, monitor=None, as_of=LATER):
    monitor = monitor or monitor_with()
    return measure_quality(rows, monitor, infer_target(rows, monitor), as_of, full=True)


def binormal(rng, count, rate, separation=1.2):
    """Labels, and scores that are N(0, 1) for a negative and N(separation, 1) for a positive."""
    label = (rng.random(count) < rate).astype(int)
    return label, rng.normal(size=count) + separation * label


def scored_log(rng, hours, rate=200, positives=0.1, first=0):
    """A calibrated model of the feature x, with every label."""
    label, x = binormal(rng, hours * rate, positives, 1.5)
    ts = START + pd.to_timedelta(first * 3600 + np.sort(rng.integers(hours * 3600, size=len(x))), unit="s")
    return pd.DataFrame({"ts": ts, "x": x, "score": expit(1.5 * x - 3.3), "label": label.astype(float)})


def file_monitor(folder, log, reference_days=1, labels=None, features=("x",), **columns):
    log.to_parquet(folder / "log.parquet")
    settings = {"labels": labels or {}, "reference": {"start": START, "end": START + reference_days * DAY}}
    roles = {role: role for role in ("score", "label", "labelled_at") if role in log}
    return monitor_of({"file": folder / "log.parquet"}, features, settings, **roles | columns)
