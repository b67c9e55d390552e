"""No fit may learn from the future."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.fraud_log import day
from monitoring.domain.errors import RefusedError
from monitoring.models.imbalance import balanced
from tests.support.models import LINEAR, history_of, small_log, trained

DAY = np.timedelta64(1, "D")


def late(log, days):
    return log.assign(labelled_at=log.ts + pd.Timedelta(days=days))


def test_every_fold_trains_on_labels_known_at_its_cut_and_validates_after_it():
    folds = history_of(late(small_log(), 3)).folds()

    assert len(folds) == 3
    for fold in folds:
        gap = fold.validation.times.min() - fold.training.times.max()
        assert 3 * DAY <= gap < 3.1 * DAY.astype("timedelta64[s]")


def test_a_fold_waits_for_labels_to_mature():
    for fold in history_of(small_log(), labels={"matures_after": "4d"}).folds():
        assert fold.validation.times.min() - fold.training.times.max() >= 4 * DAY


def test_labels_slower_than_the_whole_period_are_used_in_time_order_and_the_report_says_so():
    candidate = trained(late(small_log(), 60), retrain=LINEAR)

    assert "known at each cut" in candidate.report.notes[0]
    assert not trained(late(small_log(), 1), retrain=LINEAR).report.notes


def test_rows_of_one_moment_cannot_be_validated():
    with pytest.raises(RefusedError, match="too few timestamps"):
        history_of(small_log().assign(ts=pd.Timestamp(day(0)))).folds()


def test_a_feature_that_only_helps_within_its_own_day_earns_no_credit():
    """Shuffled folds would score near 1: the campaign gives the label away, but never comes back."""
    log = small_log()
    log["campaign"] = "c" + (log.index // 20).astype(str)
    log["label"] = (log.index // 20 % 5 == 0).astype(int)

    report = trained(log, features=["campaign", "age"], retrain={"family": "xgboost"}).report

    assert report.validation["auc_pr"] < 0.3


def test_smote_earns_no_credit_on_labels_that_are_noise():
    """Synthetic neighbours of validation rows would let a forest find them."""
    log = small_log(1_500)
    log["label"] = (np.random.default_rng(1).random(len(log)) < 0.08).astype(int)

    report = trained(log, retrain={"family": "random_forest", "imbalance": "smote"}).report

    assert report.families["random_forest"].recipe["smote"] == 1
    assert report.validation["auc_pr"] < 0.14


def test_smote_adds_rare_rows_with_real_levels_and_gives_the_same_weight_as_weighting():
    examples = history_of(small_log()).examples()

    weighted, grown = (balanced(examples, 1, smote) for smote in (False, True))

    added = grown[len(examples) :]
    assert set(added.truth) == {1}
    assert set(added.matrix[:, 2]) == {0, 1, 2}
    assert np.isin(added.matrix[:, 0], examples.matrix[:, 0]).mean() < 0.05
    assert 0 < np.isnan(added.matrix[:, 1]).mean() < 0.3
    assert grown.shares == pytest.approx([0.5, 0.5]) == weighted.shares


def test_thinning_keeps_the_rare_class_whole_and_stands_for_the_rest():
    examples = history_of(small_log(20_000, base=-5)).examples()

    thinned = examples.thinned(4_000)

    assert len(thinned) == pytest.approx(4_000, rel=0.05)
    assert thinned.counts[1] == examples.counts[1]
    assert thinned.shares == pytest.approx(examples.shares, rel=0.05)
