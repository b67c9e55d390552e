import numpy as np
import pytest

from monitoring.stats.cusum import accumulate, limit_for


def mean_run_length(limit, shift=0.0, sides=(1,), runs=600):
    rng, lengths = np.random.default_rng(0), []
    readings = iter(rng.normal(shift, size=700_000).tolist())
    for _ in range(runs):
        sums, length = [0.0] * len(sides), 0
        while max(sums) <= limit:
            reading, length = next(readings), length + 1
            sums = [accumulate(total, side * reading - 0.25) for total, side in zip(sums, sides, strict=True)]
        lengths.append(length)
    return np.mean(lengths)


@pytest.mark.parametrize(("limit", "steps"), [(2, 18), (4, 72), (8, 706)])
def test_time_between_false_alarms_matches_the_published_table(limit, steps):
    assert mean_run_length(limit) == pytest.approx(steps, rel=0.15)


@pytest.mark.parametrize(("limit", "delay"), [(2, 6.4), (4, 13.6), (8, 27.6)])
def test_delay_after_half_a_standard_deviation_matches_the_published_table(limit, delay):
    assert mean_run_length(limit, shift=0.5) == pytest.approx(delay, rel=0.1)


def test_a_mirrored_sum_halves_the_time_between_false_alarms():
    assert mean_run_length(4, sides=(1, -1)) == pytest.approx(77 / 2, rel=0.12)


def test_the_limit_inverts_siegmunds_run_lengths():
    assert limit_for(np.array([77.0, 738.0]), 0.25) == pytest.approx([4, 8], abs=0.01)
