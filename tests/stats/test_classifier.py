import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, rankdata

from monitoring.stats.classifier import classifier_test
from monitoring.stats.normal_scores import normal_scores
from monitoring.stats.row_sample import PooledRows
from tests.support.tables import mixed, normal, sample


def classify(reference, window, **options):
    return classifier_test(sample(reference), sample(window), **options)


@pytest.mark.parametrize(
    ("columns", "shift", "low", "high"),
    [(4, [1.2], 0.775, 0.82), (40, [0.15], 0.48, 0.55), (40, [0.15] * 40, 0.69, 0.76)],
)
def test_mean_shifts_score_between_five_fold_boosting_and_the_best_possible(columns, shift, low, high):
    moved = np.pad(shift, (0, columns - len(shift)))

    aucs = [classify(normal(s, 2_000, columns), normal(s + 9, 2_000, columns) + moved).auc for s in range(4)]

    assert low < np.mean(aucs) < high


def test_a_wider_spread_is_seen():
    assert classify(normal(0, 2_000, 40), normal(1, 2_000, 40) * 1.1).auc > 0.67


@pytest.mark.parametrize("columns", [10, 120])
def test_a_broken_correlation_is_seen_and_its_columns_lead(columns):
    reference = normal(0, 1_500, columns).assign(x7=lambda x: 0.6 * x.x7 + 0.8 * x.x9)

    result = classify(reference, normal(1, 1_500, columns))

    assert result.auc > 0.69
    assert set(list(result.importances)[:2]) == {"x7", "x9"}


def test_a_change_that_no_pair_shows_is_seen():
    reference = normal(0, 1_000, 6).assign(x4=lambda x: x.x4.abs() * np.sign(x.x1 * x.x2))

    assert classify(reference, normal(1, 1_000, 6)).auc > 0.7


def test_a_correlation_that_all_columns_of_a_wide_table_share_is_seen():
    window = 0.85**0.5 * normal(1, 1_000, 150) + 0.15**0.5 * normal(2, 1_000).to_numpy()

    assert classify(normal(0, 1_000, 150), window).auc > 0.86


def test_a_link_that_no_correlation_shows_is_found_among_many_columns():
    reference, window = (
        normal(seed, 2_000, 30).assign(x20=lambda x: 0.3 * x.x20 + np.sin(4 * x.x25)) for seed in (0, 1)
    )

    result = classify(reference, window.assign(x20=window.x20.to_numpy()[::-1]))

    assert result.auc > 0.75
    assert set(list(result.importances)[:2]) == {"x20", "x25"}


def test_gaps_do_not_hide_a_wider_spread():
    reference, window = (normal(seed, 2_000, 30).mask(normal(seed + 2, 2_000, 30) > 0.7) for seed in (0, 1))

    assert classify(reference, window * 1.2).auc > 0.73


def test_a_bound_that_moved_in_many_columns_is_seen():
    reference, window = (pd.DataFrame(np.random.default_rng(seed).random((2_000, 20))) for seed in (0, 1))

    assert classify(reference, window + 0.03).auc > 0.8


def test_a_small_window_meets_more_of_the_reference_on_request_and_loses_nothing():
    reference, window = normal(0, 10_000, 45), normal(1, 2_500, 45) + 0.05

    even, uneven = classify(reference, window), classify(reference, window, reference_rows=10_000)

    assert (even.reference_rows, uneven.reference_rows) == (2_500, 7_500)
    assert uneven.auc > max(even.auc - 0.01, 0.55)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("rows", "columns"), [(20, 1), (20, 60), (1_500, 1), (1_500, 60)])
@pytest.mark.parametrize(
    ("before", "after", "auc"), [(1.0, 1.0, 0.5), (np.nan, np.nan, 0.5), (1.0, 2.0, 1), (1.0, np.nan, 1)]
)
def test_constant_and_empty_columns_give_a_plain_answer(rows, columns, before, after, auc):
    sides = (pd.DataFrame(np.full((rows, columns), value)) for value in (before, after))

    assert classify(*sides).auc == auc


def test_categories_that_no_longer_go_together_are_seen():
    random = np.random.default_rng(0)
    shops, towns = random.integers(40, size=2_000), random.integers(6, size=40)
    rows = pd.DataFrame({"shop": shops.astype(str), "town": towns[shops].astype(str)})

    result = classify(rows[:1_000], rows[1_000:].assign(town=lambda x: random.permutation(x.town)))

    assert result.auc > 0.85


@pytest.mark.parametrize(("n", "m"), [(20, 20), (1_000, 60), (60, 1_000), (400, 400)])
def test_with_no_change_the_auc_centres_on_a_half(n, m):
    rows = mixed(0, n + m)
    shuffles = (rows.sample(frac=1, random_state=seed) for seed in range(50))

    aucs = np.array([classify(shuffled[:n], shuffled[n:]).auc for shuffled in shuffles])

    assert abs(aucs.mean() - 0.5) < 3 * aucs.std() / np.sqrt(len(aucs))


def test_a_table_cannot_be_told_from_itself():
    assert classify(mixed(0, 2_000), mixed(0, 2_000)).auc == pytest.approx(0.5, abs=0.01)


def test_the_order_of_the_rows_does_not_matter():
    reference, window = mixed(0, 12_000), mixed(1, 300)

    assert classify(reference, window) == classify(reference[::-1], window.sample(frac=1, random_state=0))


def test_repeated_rows_are_sampled_in_proportion():
    flags = pd.DataFrame({"flag": np.arange(50_000) % 10 < 3}).astype(float)

    assert sample(flags).values.mean() == pytest.approx(0.3, abs=0.02)


def test_nulls_count_and_lost_or_retyped_columns_do_not():
    reference, window = mixed(0, 500), mixed(1, 500).drop(columns="age").assign(items="many")

    assert classify(reference, window).auc < 0.56
    assert next(iter(classify(reference, window.assign(amount=np.nan)).importances)) == "amount"


def test_too_few_rows_or_no_shared_column_give_no_auc():
    assert classify(normal(0, 500), normal(1, 19)).auc is None
    assert classify(normal(0, 500), normal(1, 500).add_prefix("other")).auc is None


def test_permutations_give_a_p_value_on_request():
    reference, window = normal(0, 150, 3), normal(1, 150, 3)

    assert classify(reference, window).p_value is None
    assert classify(reference, window + 1, permutations=19).p_value == 0.05


def test_with_no_change_permutation_p_values_centre_on_a_half():
    results = [classify(normal(seed, 40, 2), normal(seed + 99, 40, 2), permutations=9) for seed in range(25)]

    assert np.mean([result.p_value for result in results]) == pytest.approx(0.55, abs=0.17)


def test_normal_scores_are_quantiles_of_mid_ranks():
    values = np.array([[3.0, 1.0, 3.0, np.inf, 2.0, 3.0], [6.0, 5.0, 1.0, 2.0, 4.0, 3.0]])

    scores = normal_scores(PooledRows(["a", "b"], np.zeros(2, bool), values, np.zeros(6, bool)))

    assert scores == pytest.approx(norm.ppf((rankdata(values, axis=1) - 0.5) / 6), abs=1e-6)
