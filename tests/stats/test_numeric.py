import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from monitoring.domain.columns import Status
from monitoring.stats.bins import bin_distances
from monitoring.stats.numeric import EXACT_ROWS, NumericProfile

FINITE = st.integers(-3, 3).map(float) | st.floats(-1e6, 1e6) | st.sampled_from([1e18, -1e18])
COLUMNS = st.tuples(FINITE, st.lists(FINITE | st.sampled_from([np.nan, np.inf, -np.inf]), max_size=60)).map(
    lambda drawn: np.array([*drawn[1], drawn[0]])
)


def measured(reference, window):
    return NumericProfile.of(np.asarray(reference, float)).measure(np.asarray(window, float)).result


@settings(max_examples=300)
@given(COLUMNS, COLUMNS)
def test_ks_and_wasserstein_equal_scipy_with_ties_nulls_and_infinities(reference, window):
    finite = [side[np.isfinite(side)] for side in (reference, window)]

    result = measured(reference, window)

    with np.errstate(divide="ignore"):
        assert result.ks == pytest.approx(stats.ks_2samp(*finite, method="asymp").statistic, abs=1e-9)
    assert result.wasserstein == pytest.approx(stats.wasserstein_distance(*finite), rel=1e-9, abs=1e-9)


@given(COLUMNS, COLUMNS)
def test_every_row_is_accounted_for(reference, window):
    finite = window[np.isfinite(window)]

    result = measured(reference, window)

    assert sum(result.bins) == result.count == len(finite)
    assert result.non_finite == np.isinf(window).sum()
    assert result.missing_rate == np.isnan(window).mean()
    assert result.variance == pytest.approx(finite.var(), rel=1e-9, abs=1e-9)
    assert result.mean == pytest.approx(finite.mean(), abs=1e-9 * (1 + np.abs(finite).max()))
    assert (result.quantiles.min, result.quantiles.max) == (finite.min(), finite.max())
    assert 0 <= result.psi < np.inf


@given(COLUMNS)
def test_a_column_is_at_no_distance_from_itself(values):
    result = measured(values, values[::-1])

    assert (result.ks, result.psi, result.wasserstein, result.chi_square_p) == (0, 0, 0, 1)


@pytest.mark.parametrize(("n", "m"), [(190_000, 7), (7, 90_000), (150_000, 120_001)])
@pytest.mark.parametrize("decimals", [0, 9])
def test_distances_stay_exact_on_long_columns_far_from_zero(n, m, decimals):
    random = np.random.default_rng(0)
    reference, window = (1.7e9 + random.normal(0, 20, rows).round(decimals) for rows in (n, m))

    result = measured(reference, window)

    assert result.ks == pytest.approx(stats.ks_2samp(reference, window, method="asymp").statistic, abs=1e-9)
    assert result.wasserstein == pytest.approx(stats.wasserstein_distance(reference, window), abs=1e-9)
    assert result.wasserstein_normed == pytest.approx(result.wasserstein / reference.std())


def test_a_thinned_reference_stays_close():
    random = np.random.default_rng(0)
    reference, window = random.normal(size=2 * EXACT_ROWS + 1), random.normal(0.2, size=1_000)

    thin, exact = (NumericProfile.of(reference, exact=exact) for exact in (False, True))

    assert (thin.thinned, exact.thinned) == (True, False)
    assert thin.measure(window).result.ks == pytest.approx(exact.measure(window).result.ks, abs=1e-5)


def test_ks_of_two_normals_follows_the_formula():
    grid = stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000)

    assert measured(grid, grid + 0.15).ks == pytest.approx(2 * stats.norm.cdf(0.075) - 1, abs=1e-4)


@pytest.mark.parametrize(("rows", "power", "tolerance"), [(2_000, 0.987, 0.02), (500, 0.527, 0.06)])
def test_a_small_shift_is_significant_as_often_as_theory_says(rows, power, tolerance):
    random = np.random.default_rng(0)
    limit = stats.kstwobign.isf(0.05) * np.sqrt(2 / rows)

    distances = [measured(random.normal(size=rows), random.normal(0.15, size=rows)).ks for _ in range(600)]

    assert np.mean(np.array(distances) > limit) == pytest.approx(power, abs=tolerance)


def test_wasserstein_sees_a_far_few_that_ks_misses():
    reference = np.random.default_rng(0).normal(size=20_000)

    everyone = measured(reference, reference + 0.2)
    a_few = measured(reference, reference + 10 * (np.arange(20_000) < 400))

    assert (everyone.ks, everyone.wasserstein) == (pytest.approx(0.082, abs=0.006), pytest.approx(0.2))
    assert (a_few.ks, a_few.wasserstein) == (pytest.approx(0.02, abs=0.001), pytest.approx(0.2))


def test_psi_with_no_change_follows_the_chi_square_law():
    random = np.random.default_rng(0)

    psis = [measured(*random.normal(size=(2, 200))).psi for _ in range(500)]

    assert np.mean(psis) == pytest.approx(0.09, abs=0.008)


def test_psi_is_the_textbook_sum_over_deciles():
    random = np.random.default_rng(0)
    reference, window = random.normal(size=5_000), random.normal(0.5, size=3_000)
    edges = [-np.inf, *np.quantile(reference, np.arange(1, 10) / 10), np.inf]
    r, q = (np.histogram(side, edges)[0] / len(side) for side in (reference, window))

    assert measured(reference, window).psi == pytest.approx(np.sum((q - r) * np.log(q / r)), rel=0.01)


@given(st.lists(st.tuples(st.integers(1, 500), st.integers(0, 500)), min_size=1, max_size=12))
def test_chi_square_equals_scipy(bins):
    counts = np.array([*bins, (0, 3)]).T
    expected = stats.chi2_contingency(counts, correction=False)

    found = bin_distances([0, *counts[0].tolist()], [0, *counts[1].tolist()])

    assert (found.chi_square, found.chi_square_p) == pytest.approx((expected.statistic, expected.pvalue))


def test_an_empty_bin_leaves_psi_finite():
    result = measured(np.arange(1, 1001), np.arange(1, 901))

    assert result.bins[-1] == 0
    assert 0.25 < result.psi < 1


def test_a_heavily_tied_value_has_a_bin_of_its_own():
    reference = np.r_[np.zeros(950), np.arange(1, 51)]

    result = measured(reference, [-1, 0, 0, 0, 1e-300, 7])

    assert result.bins == (1, 3, 2)


@pytest.mark.parametrize(
    ("reference", "window", "status"),
    [
        ([1], [], Status.NO_ROWS),
        ([1], [np.nan, np.inf], Status.EMPTY),
        ([np.nan], [1], Status.EMPTY_REFERENCE),
    ],
)
def test_undefined_distances_are_null_and_the_status_says_why(reference, window, status):
    result = measured(reference, window)

    assert (result.status, result.ks, result.psi, result.wasserstein) == (status, None, None, None)


@pytest.mark.filterwarnings("error")
def test_the_largest_floats_overflow_to_null():
    largest = np.finfo(float).max

    result = measured([-largest, largest] * 9, [largest, largest, 0]).to_dict()

    assert result["ks"] == 0.5
    assert result["variance"] is None
