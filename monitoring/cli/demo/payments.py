"""Simulated card payments, and which of them are fraud."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd
from scipy.special import expit

from monitoring.domain.windows import Span

CHANNELS = {"shop": 0.55, "web": 0.33, "atm": 0.12}
MERCHANTS = {
    "groceries": 0.34,
    "fuel": 0.2,
    "dining": 0.18,
    "travel": 0.1,
    "electronics": 0.1,
    "gaming": 0.08,
}
COUNTRIES = {"IT": 0.5, "DE": 0.3, "FR": 0.2}
FEATURES = ["amount", "distance_km", "attempts", "card_age_days", "channel", "merchant"]


@dataclass(frozen=True)
class World:
    """What has gone wrong."""

    amount_in_cents: bool = False
    """A pipeline bug: the payments are the same, but the model is told cents for euros."""
    new_fraud: bool = False
    """A concept shift: the payments look the same, but others among them are fraud."""


def payments(
    count: int, world: World, random: np.random.Generator, night: np.ndarray | float = 0.0
) -> pd.DataFrame:
    """`night` runs from 0 in the afternoon to 1 at 03:00, when payments are smaller and mostly on the web."""

    def choice(shares: dict[str, float]) -> pd.Categorical:
        codes = random.choice(len(shares), count, p=list(shares.values()))
        return pd.Categorical.from_codes(codes, list(shares))

    channel = choice(CHANNELS)
    channel[random.random(count) < 0.4 * night] = "web"
    rows = pd.DataFrame(
        {
            "id": random.integers(2**53, size=count),
            "amount": random.lognormal(3.5 - 0.3 * night, 1, count).round(2),
            "distance_km": np.where(
                random.random(count) < 0.05, np.nan, random.lognormal(2, 1.2, count).round(1)
            ),
            "attempts": 1 + random.poisson(0.3, count),
            "card_age_days": random.gamma(2, 400, count).round(),
            "channel": channel,
            "merchant": choice(MERCHANTS),
            "country": choice(COUNTRIES),
        }
    )
    rows["is_fraud"] = (random.random(count) < _risk(rows, world)).astype(np.int64)
    return rows.assign(amount=rows.amount * 100) if world.amount_in_cents else rows


def _risk(rows: pd.DataFrame, world: World) -> pd.Series:
    is_far, is_new_card = rows.distance_km > 40, rows.card_age_days < 120
    lasting = -6 + 0.8 * (rows.attempts - 1) + 1.2 * is_far + 0.8 * is_new_card
    large_and_online = (rows.amount > 110) & (rows.channel == "web")
    small_and_in_cash = (rows.amount < 25) & (rows.channel == "atm")
    return expit(lasting + 6.5 * (small_and_in_cash if world.new_fraud else large_and_online))


def daily_payments(span: Span, per_hour: float, world: World, random: np.random.Generator) -> pd.DataFrame:
    """Payments with their times, in the rhythm of days and weekends. `per_hour` is the peak."""
    times = steady_times(span, random.poisson(per_hour * (span.length / timedelta(hours=1))), random)
    night = (1 + np.cos((times.hour + times.minute / 60 - 3).to_numpy() * np.pi / 12)) / 2
    made = random.random(len(times)) < (1 - 0.75 * night) * np.where(times.weekday >= 5, 0.8, 1)
    return payments(int(made.sum()), world, random, night[made]).assign(ts=times[made])


def steady_times(span: Span, count: int, random: np.random.Generator) -> pd.DatetimeIndex:
    offsets = np.sort(random.integers(span.length // timedelta(microseconds=1), size=count))
    return (span.start + pd.to_timedelta(offsets, unit="us")).as_unit("us")
