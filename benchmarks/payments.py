"""A prediction log as production writes it: text, nulls, scores, errors, segments and late labels."""

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.fraud_log import START, day, features, fraud_log

REFERENCE_DAYS = 7
_COUNTRIES = ["US", "DE", "GB", "FR", "IT", "ES", "BR", "JP"]
_ROLES = ("id", "score", "prediction", "label", "labelled_at", "latency_ms", "error", "model_version")


def payments(rows_an_hour: int, days: int, columns: int) -> pd.DataFrame:
    log = fraud_log(rows_an_hour * 24 * days, days, columns, base=-5.0)
    random, rows = np.random.default_rng(1), len(log)
    score = expit(log.x2 + 0.6 * log.attempts + 2.5 * ((log.amount > 80) & (log.channel == "web")) - 4.2)
    return log.assign(
        id=np.arange(rows),
        country=random.choice(_COUNTRIES, rows),
        score=score.astype(float),
        prediction=(score > 0.2).astype(int),
        labelled_at=log.ts + pd.to_timedelta(random.exponential(6 * 3600, rows).astype(int), unit="s"),
        latency_ms=random.lognormal(3, 0.4, rows),
        error=random.random(rows) < 0.002,
        model_version="1",
    )


def settings(name: str, source: dict, columns: int, **more_columns: str) -> dict:
    roles = {role: role for role in _ROLES}
    return {
        "name": name,
        "source": source,
        "columns": {"timestamp": "ts", "features": features(columns), "segments": ["channel", "country"]}
        | roles
        | more_columns,
        "reference": {"start": START, "end": day(REFERENCE_DAYS)},
        "start_at": day(REFERENCE_DAYS),
    }
