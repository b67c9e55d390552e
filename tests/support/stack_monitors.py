"""Small prediction logs that end now, for monitors that the real scheduler runs."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from tests.support.postgres import load_table

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


def this_hour():
    return datetime.now(UTC).replace(minute=0, second=0, microsecond=0)


def settings(name="shop", **changes):
    """A monitor file's content. Nothing here needs its source to exist."""
    return {
        "name": name,
        "source": {"url": "${SPIA_DATABASE_URL}", "table": name},
        "columns": {"timestamp": "ts", "features": ["amount", "age"]},
        "reference": {"start": "2026-01-05", "end": "2026-02-02"},
    } | changes


def steady_log(start, end, rows_an_hour=200, seed=0):
    """Scores that are the true probability of the label."""
    random = np.random.default_rng(seed)
    count = int((end - start) / HOUR * rows_an_hour)
    amount, age = random.normal(size=(2, count))
    score = 1 / (1 + np.exp(1.5 - 3 * amount))
    return pd.DataFrame(
        {
            "ts": pd.date_range(start, end, count + 1, inclusive="left").floor("s"),
            "amount": 100 + 10 * amount,
            "age": 40 + 10 * age,
            "score": score,
            "label": (random.random(count) < score).astype(int),
        }
    )


def watch(stack, name, log, **changes):
    """Load the log and drop in its monitor: eight days of reference, and the last six hours to judge."""
    load_table(stack.database_url, name, log, index="ts")
    start = this_hour() - 6 * HOUR
    defaults = {"reference": {"start": start - 8 * DAY, "end": start}, "start_at": start, "settle": "0s"}
    return stack.add_monitor(settings(name, **defaults | changes))


def recent_log(rows_an_hour=200):
    """It runs on into the future, so that a test may cross the hour."""
    return steady_log(this_hour() - 9 * DAY, this_hour() + 2 * HOUR, rows_an_hour)
