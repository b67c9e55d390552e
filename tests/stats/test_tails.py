import numpy as np
import pytest

from monitoring.stats.tails import rare_day, tail_index

ALL = np.ones(20, bool)


@pytest.mark.parametrize("freedom", [3, 6, 1000])
def test_the_rare_day_of_four_weeks_is_about_as_rare_in_the_years_after(freedom):
    rng, scales = np.random.default_rng(0), np.geomspace(0.8, 1.25, 20)
    future = np.abs(rng.standard_t(freedom, (20_000, 20)) * scales)

    bars = [rare_day(rng.standard_t(freedom, (28, 20)) * scales, ALL, once_in=100) for _ in range(15)]

    assert 1 / 200 < np.mean([(future > bar).any(axis=1).mean() for bar in bars]) < 1 / 50


def test_a_series_outside_the_pool_takes_its_tail_and_keeps_its_own_scale():
    levels = np.random.default_rng(0).standard_t(3, (28, 20))
    with_narrow = np.column_stack([levels, np.resize([0.1, -0.1], 28)])

    bars = rare_day(with_narrow, np.append(ALL, False), once_in=100)

    assert bars[:20] == pytest.approx(rare_day(levels, ALL, once_in=100))
    assert 0.05 < bars[20] / bars[:20].mean() < 0.2


def test_a_few_normal_series_are_seldom_taken_for_heavy_tailed():
    rng = np.random.default_rng(0)

    bars = [rare_day(rng.normal(size=(28, 5)), ALL[:5], once_in=1500).mean() for _ in range(30)]

    assert np.sort(bars)[-2] < 5.5


def test_under_a_week_gives_no_tail():
    levels = np.random.default_rng(0).standard_t(3, (6, 20))

    assert not rare_day(levels, ALL, once_in=100).any()
    assert not tail_index(10 * np.abs(levels)).any()


def test_the_index_of_a_pareto_tail_is_found():
    peaks = 2 * (1 + np.random.default_rng(0).pareto(3, (28, 2000)))

    assert tail_index(peaks).mean() == pytest.approx(1 / 3, rel=0.05)


def test_one_wild_day_moves_the_index_little():
    assert tail_index(np.append(np.full(27, 2.0), 1e6)[:, None]) < 0.2
