"""Small tables for tests of the statistics."""

import numpy as np
import pandas as pd

from monitoring.sources.features import as_features
from monitoring.stats.row_sample import RowSample


def normal(seed, rows, columns=1):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))).add_prefix("x")


def mixed(seed, rows):
    """Heavy tails, ties, nulls, rare flags, and text with few, many and unique levels."""
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "amount": random.lognormal(4, 1.5, rows),
            "age": np.where(random.random(rows) < 0.2, np.nan, random.normal(40, 10, rows)),
            "items": random.poisson(2, rows),
            "refund": (random.random(rows) < 0.03) * random.exponential(50, rows),
            "foreign": random.random(rows) < 0.02,
            "channel": random.choice(["web", "shop", "phone"], rows, p=[0.6, 0.35, 0.05]),
            "merchant": np.char.add("m", random.zipf(1.3, rows).astype(str)),
            "token": np.char.add("t", random.integers(2**60, size=rows).astype(str)),
        }
    )


def sample(frame):
    return RowSample.of(as_features(frame))
