"""The kinds of traffic that the alarms are tried on, and the faults that they must find."""

from dataclasses import dataclass

import numpy as np

from benchmarks.alarms.traffic import Fault, Scenario

SCENARIOS = [
    Scenario("5 columns"),
    Scenario("50 columns", columns=50),
    Scenario("200 columns", columns=200),
    Scenario("7 rows an hour", rows_an_hour=7, night_dip=0),
    Scenario("7 rows an hour, 2 at night", rows_an_hour=7),
    Scenario("50,000 rows an hour", rows_an_hour=50_000),
    Scenario("daily windows", columns=20, window="1d"),
    Scenario("heavy tails", columns=20, heavy_tails=True),
    Scenario("clock change", timezone="Europe/Rome", batch=5),
    Scenario("nightly batch job", batch=20),
    Scenario("nightly batch alone", columns=20, window="1d", batch=24, online=False),
    Scenario("three days of reference", reference_days=3),
]


@dataclass(frozen=True)
class Case:
    name: str
    blame: str
    """The column or the signal that a finding must name."""
    fault: Fault


def changing(column, change, share=1.0) -> Fault:
    """A fault that passes a share of one column's values through `change`."""

    def fault(hour, rng):
        values = hour[column]
        return hour | {column: np.where(rng.random(len(values)) < share, change(values, rng), values)}

    return fault


CASES = [
    Case("no rows", "volume", lambda hour, rng: {name: values[:0] for name, values in hour.items()}),
    Case("×100", "x1", changing("x1", lambda x, rng: 100 * x)),
    Case("30% nulls", "x2", changing("x2", lambda x, rng: np.nan, 0.3)),
    Case("stuck", "x2", changing("x2", lambda x, rng: 0.0)),
    Case("15% new category", "x3", changing("x3", lambda x, rng: 5, 0.15)),
    Case("+1 sd", "x2", changing("x2", lambda x, rng: x + 1)),
    Case("+0.4 sd", "x2", changing("x2", lambda x, rng: x + 0.4)),
    Case("2% at +10 sd", "x2", changing("x2", lambda x, rng: x + 10, 0.02)),
    Case("correlation lost", "dependence", changing("x1", lambda x, rng: rng.permutation(x))),
    Case("5% errors", "errors", changing("error", lambda x, rng: True, 0.05)),
    Case("3% slow", "latency", changing("latency_ms", lambda x, rng: 8 * x, 0.03)),
    Case("concept shift", "quality", changing("weight", lambda x, rng: -1.0, 0.5)),
]
