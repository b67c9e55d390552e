"""A small healthy log with a daily cycle, and a way to watch a changed copy of it."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.sources.log import open_log
from monitoring.workflows.judging import judge_windows
from monitoring.workflows.reference import Reference, learn_reference

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
START = datetime(2026, 1, 5, tzinfo=UTC)
LIVE = START + 8 * DAY
ONSET = LIVE + 9 * HOUR
FEATURES = ["amount", "age", "tenure", "channel", "flag"]


def healthy_log(days=10, rows_an_hour=200, cycle=1.0, seed=0):
    rng, hours = np.random.default_rng(seed), np.arange(days * 24)
    night = cycle * np.cos(2 * np.pi * (hours - 3) / 24)
    hour = hours.repeat(rng.poisson(rows_an_hour * (1 - 0.6 * night)))
    rows, (age, other, size) = len(hour), rng.normal(size=(3, len(hour)))
    return pd.DataFrame(
        {
            "ts": START + pd.to_timedelta(hour * 3600 + rng.integers(3600, size=rows), unit="s"),
            "amount": np.exp(3.5 + size + 0.6 * night[hour]),
            "age": 40 + 10 * age,
            "tenure": 0.8 * age + 0.6 * other,
            "channel": rng.choice(["web", "shop", "phone"], rows, p=[0.6, 0.3, 0.1]),
            "flag": 5.0,
            "score": rng.beta(1, 20, rows),
            "latency_ms": rng.lognormal(3, 0.3, rows),
            "error": rng.random(rows) < 0.004,
        }
    )


def changed(log, column, change, share=1.0, start=ONSET, hours=8):
    hit = log.ts.between(start, start + hours * HOUR, "left") & (
        np.random.default_rng(1).random(len(log)) < share
    )
    return log.assign(**{column: log[column].mask(hit, change(log[column]))})


@dataclass
class Watcher:
    monitor: Monitor
    reference: Reference

    @classmethod
    def of(cls, folder: Path, log, columns=(), **settings):
        log.to_parquet(folder / "log.parquet")
        roles = {role: role for role in ("score", "latency_ms", "error") if role in log}
        monitor = Monitor.model_validate(
            {
                "name": "shop",
                "source": {"file": folder / "log.parquet"},
                "columns": {"timestamp": "ts", "features": FEATURES} | roles | dict(columns),
                "reference": {"start": START, "end": LIVE},
            }
            | settings
        )
        with open_log(monitor) as opened:
            return cls(monitor, learn_reference(monitor, opened))

    def judgements(self, log, start=LIVE, hours=24, state=None):
        log.to_parquet(self.monitor.source.file)
        windows = self.monitor.grid.windows(Span(start, start + hours * HOUR))
        with open_log(self.monitor) as opened:
            return list(judge_windows(self.monitor, self.reference, opened, windows, state))

    def findings(self, log, **period):
        """The findings of each window that has any, by the hours from the onset to its start."""
        results = [judgement.result for judgement in self.judgements(log, **period)]
        return {(result.start - ONSET) // HOUR: result.findings for result in results if result.findings}
