"""Error rates and power, by seeded simulation with 20 looks and nothing but defaults."""

import pytest

from benchmarks.gates import rates
from monitoring.domain.gates import Outcome

PASS, FAIL = Outcome.PASS, Outcome.FAIL
PROMISES = {
    "shadow: equal": {PASS: (0, 0.05)},
    "shadow: recall 0.8, false alarms 0.7%": {PASS: (0.9, 1)},
    "shadow: never fraud": {PASS: (0, 0)},
    "shadow: recall 0.7, false alarms 10%": {PASS: (0, 0.05)},
    "canary: identical": {PASS: (0.95, 1)},
    "canary: errors doubled": {FAIL: (0.85, 1), PASS: (0, 0.05)},
    "canary: 3% slow": {FAIL: (0.9, 1)},
    "A/B: no lift": {PASS: (0, 0.05)},
    "A/B: no lift, 20 rows a unit": {PASS: (0, 0.05)},
    "A/B: 6% against 7%": {PASS: (0.8, 1)},
}


@pytest.mark.parametrize("trials", [8, pytest.param(300, marks=pytest.mark.soak)])
@pytest.mark.parametrize("case", PROMISES)
def test_a_gate_keeps_its_rates_however_often_it_is_read(case, trials):
    measured = rates(case, trials)

    for outcome, (least, most) in PROMISES[case].items():
        assert least <= measured[outcome] <= most
