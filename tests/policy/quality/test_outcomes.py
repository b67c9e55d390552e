from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.special import expit

from monitoring.domain.arrays import pack, unpack
from monitoring.domain.errors import InputError
from monitoring.policy.quality.findings import change_in
from monitoring.policy.quality.outcomes import OutcomeReference, learn_outcomes
from monitoring.workflows.quality.windows import describe_window
from tests.support.quality import LATER, binormal, monitor_with, quality_of, rows_of
from tests.support.sources import hours

MONITOR = monitor_with(score="score")


def mixed(rng, count, rate, separation=1.2):
    truth, x = binormal(rng, count, rate, separation)
    return rows_of(label=truth, score=expit(x - 4))


def logistic(rng, count, moved=(0, 0, 0)):
    x = rng.normal(size=(count, 3)) + moved
    x[:, 2] += x[:, 0]
    odds = 1.2 * x[:, 0] + 0.8 * x[:, 1] - 2.5
    features = dict(zip(("strong", "weak", "bystander"), x.T, strict=True))
    return rows_of(
        label=(rng.random(count) < expit(odds)).astype(int), score=expit(2 * odds + 3), features=features
    )


@pytest.mark.parametrize("seed", range(10))
def test_a_positive_rate_going_from_1_to_10_percent_is_estimated_within_1_5_points(seed):
    rng = np.random.default_rng(seed)
    outcomes = learn_outcomes(mixed(rng, 50_000, 0.01), MONITOR, LATER)

    estimate = outcomes.estimate(replace(mixed(rng, 50_000, 0.1), label=None))

    assert estimate.positive_rate == pytest.approx(0.1, abs=0.015)


def test_class_rates_are_estimated_from_predictions_alone():
    rng = np.random.default_rng(0)

    def rows(rates):
        truth = rng.choice(["a", "b", "c"], 30_000, p=rates)
        guess = np.where(rng.random(30_000) < 0.6, truth, rng.choice(["a", "b", "c"], 30_000))
        return rows_of(label=truth.tolist(), prediction=guess.tolist())

    estimate = learn_outcomes(rows([0.6, 0.3, 0.1]), MONITOR, LATER).estimate(rows([0.2, 0.3, 0.5]))

    assert estimate.class_rates == pytest.approx({"a": 0.2, "b": 0.3, "c": 0.5}, abs=0.02)


def test_a_useless_model_gives_no_class_rates_and_says_why():
    rng = np.random.default_rng(0)
    outcomes = learn_outcomes(mixed(rng, 5_000, 0.1, separation=0), MONITOR, LATER)

    estimate = outcomes.estimate(rows := mixed(rng, 5_000, 0.3, separation=0))

    assert (estimate.positive_rate, outcomes.shift_readings(rows)) == (None, [])
    assert "singular" in estimate.note


def test_auc_and_accuracy_are_estimated_under_covariate_shift_from_uncalibrated_scores():
    rng = np.random.default_rng(0)
    reference, rows = logistic(rng, 40_000), logistic(rng, 40_000, moved=(1, 0, 0))

    estimate = learn_outcomes(reference, MONITOR, LATER).estimate(replace(rows, label=None))

    true = quality_of(rows)
    assert (estimate.auc, estimate.accuracy) == pytest.approx((true.auc, true.accuracy), abs=0.012)
    assert true.accuracy < quality_of(reference).accuracy - 0.1


def test_covariate_shift_does_not_pass_for_a_mixture_of_the_classes():
    rng = np.random.default_rng(0)
    outcomes = learn_outcomes(logistic(rng, 40_000), MONITOR, LATER)
    pool = logistic(rng, 20_000)
    more_positives = pool[(pool.label.to_numpy() == 1) | (rng.random(20_000) < 0.2)]

    def fits(rows):
        return change_in(rows, outcomes, MONITOR).fits(outcomes.class_rates.bbse.rates)

    assert fits(more_positives)
    assert not fits(logistic(rng, 5_000, moved=(0.3, 0, 0)))


def test_a_feature_that_only_correlates_with_a_used_one_gets_no_credit():
    dependence = learn_outcomes(logistic(np.random.default_rng(0), 10_000), MONITOR, LATER).dependence

    assert dependence == pytest.approx({"strong": 0.66, "weak": 0.29, "bystander": 0}, abs=0.06)


def test_the_stored_reference_holds_no_sensitive_category():
    rows = rows_of(label=[0, 1] * 50, score=[0.1, 0.9] * 50, features={"x": ["alice", "bob"] * 50})

    outcomes = learn_outcomes(rows, monitor_with(sensitive=["x"]), LATER)

    assert outcomes.dependence["x"] == pytest.approx(1)
    assert b"alice" not in pack(outcomes)


COLUMNS = {
    "label": ([0, 1], [0], [None], [0, 1, None], [0, 1, 2], [0.5, 3.0, 1e18, np.inf], ["a", "b", "c", None]),
    "score": ([0.1, 0.4, 0.9], [0.5], [0, 1], [np.nan], [-3, 0.2, 1e18, np.nan, np.inf]),
    "prediction": ([0, 1], [0], [None], [0.2, 7.5, -np.inf], ["a", "b", "z", None]),
    "treated": ([False, True], [True]),
    "control": ([False, True],),
    "labelled_at": ([0.5, 3, np.nan],),
    "latency_ms": ([1, np.inf, np.nan], [np.nan]),
}


@st.composite
def odd_rows(draw):
    rng, count = np.random.default_rng(0), draw(st.sampled_from([0, 1, 300]))
    pools = {role: draw(st.sampled_from([*choices, None])) for role, choices in COLUMNS.items()}
    drawn = {
        role: [pool[i] for i in rng.integers(len(pool), size=300)] for role, pool in pools.items() if pool
    }
    x = draw(st.sampled_from([rng.normal(size=300), [None] * 300, ["u", None, "v"] * 100]))
    return rows_of(features={"x": x}, segments={"shop": ["a", "b", None] * 100}, **drawn)[:count]


@pytest.mark.filterwarnings("error")
@settings(max_examples=300)
@given(odd_rows(), odd_rows(), st.booleans())
def test_any_reference_and_any_window_give_finite_readings(reference, other, alike):
    monitor, rows = monitor_with(score="score", segments=["shop"]), reference if alike else other
    try:
        outcomes = unpack(OutcomeReference, pack(learn_outcomes(reference, monitor, LATER)))
    except InputError as error:
        assume("positive" not in str(error))
        raise

    described = describe_window(outcomes, monitor, rows, hours(0))
    readings = [*described.readings, *outcomes.label_readings(rows, monitor, LATER)]

    assert described.quality.rows == described.service.requests == len(rows)
    assert all(np.isfinite(one.value) and 0 < one.size < np.inf for one in readings)
