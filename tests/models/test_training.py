import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.metrics import average_precision_score, f1_score, r2_score

from benchmarks.fraud_log import day, features, fraud_log, plain_xgboost
from benchmarks.tables import flights
from monitoring.domain.errors import InputError
from monitoring.models.families.forest import Bagging
from monitoring.models.look_back import search_past
from monitoring.models.report.readings import read_capacity
from monitoring.models.report.refits import capacity_curve
from tests.support.models import (
    LINEAR,
    features_of,
    history_of,
    scored,
    small_candidate,
    small_log,
    trained,
)

SOAK = pytest.mark.soak


@pytest.mark.parametrize(("rows", "seed"), [(20_000, 1), pytest.param(80_000, 2, marks=SOAK)])
def test_the_default_candidate_matches_a_plain_xgboost_and_its_scores_are_rates(rows, seed):
    log, later = fraud_log(rows, seed=seed), fraud_log(60_000, seed=99)

    candidate = trained(log, features=features())

    scores = scored(candidate.model, later)
    plain = average_precision_score(later.label, plain_xgboost(log, later))
    assert average_precision_score(later.label, scores) >= 0.98 * plain
    assert scores.mean() == pytest.approx(later.label.mean(), rel=0.15)
    assert candidate.start < day(1)
    assert candidate.report.families.keys() == {"logistic_regression", "random_forest", "xgboost"}
    assert candidate.report.families["logistic_regression"].stopped_early


@SOAK
def test_a_long_steady_log_shows_no_change_of_rule():
    history = history_of(fraud_log(1_500_000, days=63, columns=30), features=features(30))

    assert search_past(history).start is None


@pytest.mark.parametrize(("rows", "seed"), [(50_000, 0), pytest.param(150_000, 4, marks=SOAK)])
def test_a_week_of_labels_after_a_concept_shift_wins_back_what_was_lost(rows, seed):
    log = fraud_log(rows, days=35, shift_day=28, seed=seed)
    stable, shifted = fraud_log(30_000, seed=98), fraud_log(30_000, shift_day=0, seed=99)
    both = plain_xgboost(log[log.ts < day(28)], pd.concat([stable, shifted])).reshape(2, -1)
    before, after = (
        average_precision_score(d.label, s) for d, s in zip((stable, shifted), both, strict=True)
    )

    candidate = trained(log, features=features())

    recovered = average_precision_score(shifted.label, scored(candidate.model, shifted))
    assert (recovered - after) / (before - after) >= 0.8
    assert abs(candidate.report.look_backs[1].start - day(28)) < pd.Timedelta(hours=12)
    assert candidate.end < log.ts.max()


@pytest.mark.parametrize(("wander", "is_a_change"), [(0.9, False), (0, True)])
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_a_new_level_is_a_change_only_where_the_level_used_to_be_steady(task, wander, is_a_change):
    log, random = small_log(12_000, days=24, base=-1), np.random.default_rng(1)
    days = (log.ts - day(0)).dt.days
    outcome = log.risk + np.where(days < 20, wander * np.sin(days), -1.5)
    outcome += random.logistic(size=len(log))

    past = search_past(history_of(log.assign(label=(outcome > 0) * 1 if task == "binary" else outcome)))

    assert (past.start is not None) == is_a_change


def test_a_calm_end_of_march_is_no_change_of_rule_for_flight_delays():
    rows = flights().query("month <= 3").dropna(subset="arr_delay")
    departure = pd.to_datetime(rows.time_hour, utc=True) + pd.to_timedelta(rows.minute, unit="m")
    log = rows.assign(ts=departure, label=(rows.arr_delay > 60) * 1).sort_values("ts", kind="stable")

    history = history_of(log, features=["dep_delay", "carrier", "origin", "dest", "distance", "hour"])

    assert search_past(history).start is None


def test_after_a_long_spell_the_scores_follow_the_later_rate_and_do_not_overshoot():
    log, random = small_log(40_000, days=40), np.random.default_rng(1)
    days = (log.ts - day(0)).dt.days
    level = 0.9 * np.sin(days) + np.where(days < 20, 1, 0)
    log = log.assign(label=(random.logistic(size=len(log)) < log.risk + level) * 1)

    candidate = trained(log, retrain=LINEAR)

    validated = log[log.label.cumsum() > 0.55 * log.label.sum()]
    assert candidate.start < day(1)
    assert scored(candidate.model, log).mean() == pytest.approx(validated.label.mean(), rel=0.06)


def test_a_change_of_the_last_day_is_learnt_and_not_held_back():
    log = small_log(8_000, days=10)
    young = log.ts >= day(9.2)
    log.loc[young, "label"] = (log["size"][young] < -0.7).astype(int)

    candidate = trained(log, retrain=LINEAR)

    assert abs(candidate.start - day(9.2)) < pd.Timedelta(hours=2)
    assert (log.ts >= candidate.end).sum() <= 0.11 * young.sum()


def test_held_back_rows_leave_no_trace_in_the_model():
    log, candidate = small_log(), small_candidate("logistic_regression")
    held = log.ts >= candidate.end
    log.loc[held, ["size", "age", "label"]] = small_log(seed=1).loc[held, ["size", "age", "label"]]
    log.loc[held, "channel"] = "new"

    again = trained(log, retrain=LINEAR)

    assert held.sum() == 100
    assert np.array_equal(scored(again.model, log), scored(candidate.model, log))


@pytest.mark.parametrize(("hold_back", "rows"), [("0s", 2_000), ("12h", 1_950), ("10d", 1_801)])
def test_hold_back_sets_aside_the_newest_rows_up_to_a_tenth(hold_back, rows):
    assert trained(small_log(), retrain=LINEAR | {"hold_back": hold_back}).rows == rows


def test_the_threshold_has_the_best_f1_unless_costs_are_declared():
    log, later = small_log(6_000), small_log(20_000, seed=1)

    model = trained(log, retrain=LINEAR).model
    wary = trained(log, retrain=LINEAR, labels={"costs": {"false_negative": 19}}).model

    scores = model.score(features_of(model, later))
    best = max(f1_score(later.label, scores.score >= cut) for cut in np.linspace(0.1, 0.6, 11))
    assert f1_score(later.label, scores.prediction) > 0.96 * best
    assert wary.card.threshold == pytest.approx(1 / 20, abs=0.025)


def test_forced_logistic_regression_reports_the_odds_ratios_of_statsmodels():
    log = small_log(20_000)
    terms = pd.DataFrame({"size": log["size"], "web": log.channel == "web", "atm": log.channel == "atm"})
    expected = np.exp(sm.Logit(log.label, sm.add_constant(terms.astype(float))).fit(disp=0).params)

    report = trained(log, retrain=LINEAR).report

    assert list(report.families) == ["logistic_regression"]
    assert report.odds_ratios["size"] == pytest.approx(expected["size"], rel=0.08)
    assert report.odds_ratios["channel = web (against pos)"] == pytest.approx(expected["web"], rel=0.08)
    assert list(report.importances) == ["size", "channel", "age"]


def test_the_control_slice_stands_in_for_blocked_rows():
    log = small_log(20_000)
    log["score"], log["control"] = log.risk, np.random.default_rng(1).random(len(log)) < 0.2
    log["treated"] = (log.risk > -1.5) & ~log.control
    rate = log.label.mean()
    log["label"] = log.label.where(~log.treated)

    model = trained(log, retrain=LINEAR, labels={"absent_means": 0}).model

    assert scored(model, log).mean() == pytest.approx(rate, rel=0.1)


@pytest.mark.parametrize("family", ["logistic_regression", "random_forest", "xgboost"])
def test_several_classes_are_learnt_even_if_one_is_new(family):
    log = small_log(1_000)
    log["label"] = np.select([log["size"] < -0.5, log.channel == "web"], ["low", "online"], "rest")
    log.loc[[900, 910], "label"] = "new"

    candidate = trained(log, retrain={"family": family})

    scores = candidate.model.score(features_of(candidate.model, log))
    assert (scores.prediction == log.label).mean() > 0.9
    assert scores.probabilities.sum(axis=1) == pytest.approx(1)
    assert candidate.model.card.threshold is None


def test_a_regression_compares_families_by_their_error():
    log = small_log(1_500)
    log["label"] = 1e4 * (log["size"] ** 2 + (log.channel == "web"))

    candidate = trained(log)

    families = candidate.report.families
    assert r2_score(log.label, scored(candidate.model, log)) > 0.9
    assert families["ridge_regression"].rmse > 2 * families[candidate.model.card.family].rmse
    with pytest.raises(InputError, match="use ridge_regression"):
        trained(log, retrain=LINEAR)


@pytest.mark.parametrize("names", [["size", "wild", "empty", "constant", "unique"], ["channel"]])
def test_awkward_features_stop_no_family(names):
    log = small_log(800).assign(wild=np.r_[1e300, np.inf, 1e18, np.ones(797)], empty=np.nan, constant=5.0)
    log["unique"] = "id" + log.index.astype(str)

    candidate = trained(log, features=names)

    assert len(candidate.report.families) == 3
    assert np.isfinite(scored(candidate.model, log)).all()


def test_the_capacity_curve_shows_the_interpolation_peak_and_the_second_descent():
    examples = history_of(small_log(4_000, base=-0.5)).examples()

    curve = capacity_curve(Bagging(), examples[:1_000], examples[1_000:])

    peak = curve.sizes.index(curve.interpolates_at)
    errors = curve.validation
    assert curve.training[peak] == 0 < curve.training[peak - 2]
    assert errors[0] > min(errors[:peak]) < 0.7 * errors[peak]
    assert errors[peak] > 0.97 * max(errors)
    assert errors[-1] < 0.8 * errors[peak]
    assert "falls again" in read_capacity(curve, curve.sizes[-1])


def test_a_reports_decompositions_add_up():
    report = small_candidate("xgboost").report

    squared, zero_one = report.squared, report.zero_one
    assert 0 < squared.variance == pytest.approx(squared.error - squared.bias_and_noise, abs=1e-14)
    assert zero_one.error == pytest.approx(
        zero_one.bias + zero_one.harmful_variance - zero_one.helpful_variance
    )
