"""A labelled card-payment log with interactions, nulls and categories, whose rule may change."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
from scipy.special import expit
from xgboost import XGBClassifier

START = datetime(2026, 1, 5, tzinfo=UTC)
NAMED = ["amount", "distance", "attempts", "age", "channel", "merchant"]
MERCHANTS = 300


def features(columns=12):
    return [*NAMED, *(f"x{i}" for i in range(columns - len(NAMED)))]


def fraud_log(rows, days=60, columns=12, shift_day=None, seed=0, base=-6.0):
    """About 2% fraud. From `shift_day` on, most of the old patterns give way to new ones."""
    rng = np.random.default_rng(seed)
    day = np.sort(rng.uniform(0, days, rows))
    x = rng.normal(size=(columns - len(NAMED), rows)).astype(np.float32)
    size, far = rng.normal(size=(2, rows))
    attempts, age = rng.poisson(0.4, rows), rng.uniform(18, 80, rows)
    channel = rng.choice(["pos", "web", "atm"], rows, p=[0.55, 0.35, 0.1])
    merchant = rng.zipf(1.3, rows) % MERCHANTS
    merchant_risk = np.random.default_rng(0).normal(0, 0.6, MERCHANTS)
    unlocated = rng.random(rows) < 0.08

    lasting = base + 0.6 * attempts + 0.8 * unlocated + merchant_risk[merchant]
    old = 3.0 * ((size > 0.8) & (channel == "web")) + 1.1 * x[0] * x[1] + 1.0 * x[2] + 1.5 * (far > 1.3)
    new = 3.4 * ((size < -0.3) & (channel == "atm")) + 1.3 * x[3] - 1.0 * x[2] + 2.0 * (age > 70)
    shifted = day >= (days if shift_day is None else shift_day)
    risk = expit(lasting + np.where(shifted, new, old))
    return pd.DataFrame(
        {
            "ts": pd.Timestamp(START) + pd.to_timedelta((day * 86_400e6).astype(np.int64), unit="us"),
            "amount": np.exp(3.5 + 1.1 * size).round(2),
            "distance": np.where(unlocated, np.nan, np.exp(2 + far)),
            "attempts": attempts,
            "age": age.round(),
            "channel": channel,
            "merchant": np.char.add("m", merchant.astype(str)),
            **{f"x{i}": column for i, column in enumerate(x)},
            "label": (rng.random(rows) < risk).astype(int),
        }
    )


def day(number):
    return START + timedelta(days=number)


def plain_xgboost(log, later):
    """The scores on `later` of a well-set XGBoost that is fitted on `log`."""
    names = [name for name in log if name not in ("ts", "label")]
    types = {
        name: pd.CategoricalDtype(sorted({*log[name], *later[name]})) for name in ("channel", "merchant")
    }
    model = XGBClassifier(
        n_estimators=300,
        learning_rate=0.05,
        max_depth=4,
        subsample=0.8,
        colsample_bytree=0.8,
        reg_lambda=5,
        min_child_weight=3,
        enable_categorical=True,
        n_jobs=1,
    )
    return model.fit(log[names].astype(types), log.label).predict_proba(later[names].astype(types))[:, 1]
