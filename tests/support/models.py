"""Small labelled logs, and shortcuts to train on them with and without a database."""

import json
from datetime import UTC, datetime
from functools import cache

import numpy as np
import pandas as pd
import yaml
from typer.testing import CliRunner

from benchmarks.fraud_log import day
from monitoring.cli.app import app
from monitoring.domain.rows import Rows
from monitoring.domain.settings.monitor import Monitor
from monitoring.models.history import History
from monitoring.models.training import train
from monitoring.policy.target import infer_target
from monitoring.sources.features import as_features
from monitoring.stats.threads import single_threaded_blas

FEATURES = ["size", "age", "channel"]
LINEAR = {"family": "logistic_regression"}
NOW = datetime(2026, 12, 1, tzinfo=UTC)


def small_log(rows=2_000, days=20, seed=0, base=-2.5):
    """`risk` is the log-odds of the label."""
    rng = np.random.default_rng(seed)
    size, age = rng.normal(size=(2, rows))
    channel = rng.choice(["pos", "web", "atm"], rows, p=[0.5, 0.3, 0.2])
    risk = base + 1.5 * size + 1.0 * (channel == "web")
    return pd.DataFrame(
        {
            "ts": pd.date_range(day(0), day(days), rows + 1, inclusive="left").floor("s"),
            "size": size,
            "age": np.where(rng.random(rows) < 0.1, np.nan, age),
            "channel": channel,
            "risk": risk,
            "label": (rng.logistic(size=rows) < risk).astype(int),
        }
    )


def settings(features=FEATURES, columns=None, **sections):
    return {
        "name": "shop",
        "source": {"file": "log.parquet"},
        "columns": {"timestamp": "ts", "features": list(features), "label": "label", **(columns or {})},
        "reference": {"start": "2026-01-05", "end": "2026-01-12"},
        **sections,
    }


def monitor_with(**changes):
    return Monitor.model_validate(settings(**changes))


def rows_of(log, monitor):
    def times(name):
        return log[name].dt.tz_localize(None).to_numpy("datetime64[us]") if name in log else None

    flags = {name: log[name].to_numpy() for name in ("treated", "control") if name in log}
    label = as_features(log, ["label"])["label"]
    features = as_features(log, monitor.columns.features)
    score = log["score"].to_numpy() if "score" in log else None
    return Rows(
        len(log),
        features,
        timestamp=times("ts"),
        labelled_at=times("labelled_at"),
        label=label,
        score=score,
        **flags,
    )


def history_of(log, **changes):
    monitor = monitor_with(**changes)
    rows = rows_of(log, monitor)
    return History.of(rows, monitor, infer_target(rows, monitor), NOW)


def trained(log, **changes):
    monitor = monitor_with(**changes)
    rows = rows_of(log, monitor)
    with single_threaded_blas():
        return train(rows, monitor, infer_target(rows, monitor), NOW)


@cache
def small_candidate(family):
    return trained(small_log(), retrain={"family": family})


def scored(model, log):
    return model.score(features_of(model, log)).score


def features_of(model, log):
    return as_features(log, kinds=model.card.kinds)


def write_monitor(folder, log=None, **changes):
    (small_log() if log is None else log).to_parquet(folder / "log.parquet")
    (folder / "shop.yaml").write_text(yaml.safe_dump(settings(**{"retrain": LINEAR} | changes)))
    return folder / "shop.yaml"


def spia(*arguments):
    """The objects that a command prints with --json, else its text. Its errors are raised."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return (
        [json.loads(line) for line in result.stdout.splitlines()] if "--json" in arguments else result.output
    )
