import numpy as np
import pandas as pd
import pytest

from benchmarks.gates import ab_log
from monitoring import SpiaError, ab_sample_size, ab_test

LIFTED = ab_log(np.random.default_rng(0), 0.1, units=10_000)
TRIED = LIFTED.arm == "challenger"


@pytest.mark.parametrize(("rates", "size"), [((0.07, 0.06), 9_537), ((0.02, 0.04), 1_139)])
def test_sample_size_follows_the_textbook(rates, size):
    assert ab_sample_size(*rates) == size


@pytest.mark.parametrize("rates", [(7, 6), (0.05, 0.05), (np.nan, 0.1)])
def test_impossible_rates_are_refused(rates):
    with pytest.raises(SpiaError):
        ab_sample_size(*rates)


def test_higher_is_better():
    assert ab_test(LIFTED).outcome == "pass"
    assert ab_test(LIFTED.assign(outcome=~LIFTED.outcome)).outcome == "fail"


def test_repeating_rows_adds_no_evidence():
    few = LIFTED.head(400)

    result = ab_test(pd.concat([few] * 50))

    assert result == ab_test(few)
    assert result.outcome == "wait"
    assert "more units" in result.reason


def test_a_split_that_differs_from_the_plan_blocks_the_verdict():
    skewed = LIFTED[~TRIED | (LIFTED.unit % 5 > 0)]

    assert ab_test(skewed).outcome == "wait"
    assert "the split is off" in ab_test(skewed).reason
    assert ab_test(skewed, share=4 / 9).outcome == "pass"


def test_outcomes_that_go_missing_in_one_arm_block_the_verdict():
    assert (
        "known outcomes"
        in ab_test(LIFTED.assign(outcome=LIFTED.outcome.mask(TRIED & (LIFTED.unit % 3 == 0)))).reason
    )


def test_units_served_by_both_arms_block_the_verdict():
    assert "both arms" in ab_test(LIFTED.assign(unit=LIFTED.unit // 2)).reason


@pytest.mark.parametrize(
    "frame",
    [pd.DataFrame(), LIFTED[TRIED], LIFTED.head(9), LIFTED.assign(outcome=None), LIFTED.assign(outcome=0.1)],
)
def test_too_little_to_go_on_is_a_wait(frame):
    assert ab_test(frame).outcome == "wait"
