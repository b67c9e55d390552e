"""How often each gate passes and fails simulated challengers, read 20 times with its defaults."""

from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.harness import Table, parser_of
from monitoring import ab_test, canary_gate, shadow_gate
from monitoring.domain.gates import GateResult, Outcome

LOOKS = 20


def shadow_log(random: Generator, recall: float, false_alarms: float, rows: int = 40_000) -> pd.DataFrame:
    """1% positives. The champion has a recall of 0.6 and 1% false alarms; the models err independently."""
    label = random.random(rows) < 0.01
    champion = random.random(rows) < np.where(label, 0.6, 0.01)
    challenger = random.random(rows) < np.where(label, recall, false_alarms)
    return pd.DataFrame({"label": label, "champion": champion, "challenger": challenger})


def canary_log(random: Generator, errors: float = 0.02, slow: float = 0, usual: float = 0.02) -> pd.DataFrame:
    """3,000 challenger and 57,000 champion requests in three hours. A slow one takes five times as long."""
    rows = 60_000
    tried = random.permutation(rows) < 3_000
    delayed = tried & (random.random(rows) < slow)
    return pd.DataFrame(
        {
            "timestamp": pd.date_range("2026-02-02 09:00", "2026-02-02 12:00", rows, tz="UTC"),
            "arm": pd.Categorical.from_codes(tried.astype(int), ["champion", "challenger"]),
            "latency_ms": random.lognormal(3.5, 0.5, rows) * np.where(delayed, 5, 1),
            "error": random.random(rows) < np.where(tried, errors, usual),
        }
    )


def ab_log(random: Generator, rate: float, units: int = 40_000, rows_each: int = 1) -> pd.DataFrame:
    """The champion converts 6%. Where units have many rows, each has a strong habit of its own."""
    tried = random.permutation(units) < units // 2
    chance = np.where(tried, rate, 0.06)
    habit = random.beta(chance, 1 - chance)
    unit = random.permutation(np.repeat(np.arange(units), rows_each))
    arm = pd.Categorical.from_codes(tried[unit].astype(int), ["champion", "challenger"])
    return pd.DataFrame({"unit": unit, "arm": arm, "outcome": random.random(len(unit)) < habit[unit]})


Gate, Simulation = Callable[[pd.DataFrame], GateResult], Callable[[Generator], pd.DataFrame]
CASES: dict[str, tuple[Gate, Simulation]] = {
    "shadow: equal": (shadow_gate, partial(shadow_log, recall=0.6, false_alarms=0.01)),
    "shadow: recall 0.8, false alarms 0.7%": (
        shadow_gate,
        partial(shadow_log, recall=0.8, false_alarms=0.007),
    ),
    "shadow: recall 0.8 alone": (shadow_gate, partial(shadow_log, recall=0.8, false_alarms=0.01)),
    "shadow: false alarms 0.5% alone": (shadow_gate, partial(shadow_log, recall=0.6, false_alarms=0.005)),
    "shadow: never fraud": (shadow_gate, partial(shadow_log, recall=0, false_alarms=0)),
    "shadow: recall 0.7, false alarms 10%": (shadow_gate, partial(shadow_log, recall=0.7, false_alarms=0.1)),
    "canary: identical": (canary_gate, canary_log),
    "canary: identical, 0.1% errors": (canary_gate, partial(canary_log, errors=0.001, usual=0.001)),
    "canary: errors doubled": (canary_gate, partial(canary_log, errors=0.04)),
    "canary: 3% slow": (canary_gate, partial(canary_log, slow=0.03)),
    "canary: 2% slow": (canary_gate, partial(canary_log, slow=0.02)),
    "A/B: no lift": (ab_test, partial(ab_log, rate=0.06)),
    "A/B: no lift, 20 rows a unit": (ab_test, partial(ab_log, rate=0.06, units=2_000, rows_each=20)),
    "A/B: 6% against 7%": (ab_test, partial(ab_log, rate=0.07)),
}


def first_verdict(gate: Gate, log: pd.DataFrame) -> Outcome:
    outcomes = (gate(log.iloc[: len(log) * look // LOOKS]).outcome for look in range(1, LOOKS + 1))
    return next((outcome for outcome in outcomes if outcome != Outcome.WAIT), Outcome.WAIT)


def rates(case: str, trials: int) -> dict[Outcome, float]:
    gate, simulate = CASES[case]
    counts = Counter(first_verdict(gate, simulate(np.random.default_rng(seed))) for seed in range(trials))
    return {outcome: counts[outcome] / trials for outcome in Outcome}


def main() -> None:
    trials = parser_of(__doc__, trials=400).parse_args().trials
    table = Table("Challenger", "Passes", "Fails", "Still waits")
    for case in CASES:
        table.row(case, *(f"{rate:.1%}" for rate in rates(case, trials).values()))


if __name__ == "__main__":
    main()
