import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.contingency_tables import mcnemar

from benchmarks.gates import shadow_log
from monitoring import SpiaError, shadow_gate


def simulated(recall, false_alarms, rows=40_000):
    return shadow_log(np.random.default_rng(1), recall, false_alarms, rows).astype(int)


def disagreeing(only_champion, only_challenger, both_right=200):
    label = np.arange(only_champion + only_challenger + both_right) % 2
    champion, challenger = label.copy(), label.copy()
    challenger[:only_champion] ^= 1
    champion[only_champion : only_champion + only_challenger] ^= 1
    return pd.DataFrame({"label": label, "champion": champion, "challenger": challenger})


@pytest.mark.parametrize(("b", "c"), [(0, 0), (4, 4), (0, 5), (0, 6), (7, 8), (31, 12), (900, 1000)])
def test_the_p_value_is_mcnemars_exact_one(b, c):
    result = shadow_gate(disagreeing(b, c))

    assert result.p_value == pytest.approx(mcnemar([[200, b], [c, 0]], exact=True).pvalue)
    assert (result.table.only_champion, result.table.only_challenger, result.table.both_right) == (b, c, 200)


def test_each_class_has_a_table_of_its_own():
    frame = simulated(0.8, 0.007)
    fraud = frame[frame.label == 1]

    table = shadow_gate(frame).classes["1"]

    cells = pd.crosstab(fraud.champion, fraud.challenger).to_numpy()
    assert (table.only_challenger, table.only_champion) == (cells[0, 1], cells[1, 0])
    assert table.p_value == pytest.approx(mcnemar(cells, exact=True).pvalue)


def test_a_champion_against_its_own_copy_waits_with_p_of_one():
    frame = simulated(0.6, 0.01)

    result = shadow_gate(frame.assign(challenger=frame.champion))

    assert (result.outcome, result.p_value) == ("wait", 1)


@pytest.mark.parametrize("frame", [disagreeing(30, 8), simulated(0.4, 0.01), simulated(0.6, 0.016)])
def test_a_significantly_worse_challenger_fails(frame):
    assert shadow_gate(frame).outcome == "fail"


def test_never_fraud_does_not_pass_before_any_fraud_is_labelled():
    frame = simulated(0, 0)

    result = shadow_gate(frame[frame.label == 0])

    assert result.outcome == "wait"
    assert "another class" in result.reason


def test_never_fraud_does_not_pass_against_a_champion_that_catches_next_to_nothing():
    frame = simulated(0, 0)

    assert shadow_gate(frame.assign(champion=frame.champion * (1 - frame.label))).outcome == "wait"


def test_a_close_trade_between_classes_waits_for_declared_costs():
    frame = simulated(0.9, 0.03, rows=100_000)

    assert "declare the error costs" in shadow_gate(frame).reason
    assert shadow_gate(frame, costs={0: 1, 1: 50}).outcome == "pass"
    assert shadow_gate(frame, costs={False: 1, True: 2}).outcome == "fail"


def test_a_row_counts_as_many_as_its_weight():
    frame = disagreeing(40, 120)
    heavy = np.where(np.arange(len(frame)) < 40, 20, 1)

    assert shadow_gate(frame).outcome == "pass"
    assert shadow_gate(frame.assign(weight=heavy)).outcome == "fail"


@pytest.mark.parametrize(
    "respell",
    [
        lambda frame: frame.astype(bool),
        lambda frame: frame.astype({"label": "boolean", "champion": float, "challenger": str}),
        lambda frame: frame.map({0: "ok", 1: "fraud"}.get),
        lambda frame: frame.map({0: "ok", 1: "fraud"}.get).astype("category"),
        lambda frame: pd.concat([frame, frame.head(500).assign(label=None)]),
        lambda frame: pd.concat([frame, frame.head(500).assign(challenger=np.nan)]),
    ],
)
def test_spelling_and_nulls_change_nothing(respell):
    frame = simulated(0.9, 0.005, rows=15_000)

    result = shadow_gate(respell(frame))

    assert (result.outcome, result.table) == ("pass", shadow_gate(frame).table)


def test_several_classes():
    random = np.random.default_rng(0)
    label = random.integers(30, size=6_000)
    worse, better = (
        np.where(random.random(6_000) < right, label, random.integers(30, size=6_000)) for right in (0.7, 0.8)
    )

    result = shadow_gate(pd.DataFrame({"label": label, "champion": worse, "challenger": better}))

    assert (result.outcome, len(result.classes)) == ("pass", 30)
    assert (
        shadow_gate(pd.DataFrame({"label": label, "champion": better, "challenger": worse})).outcome == "fail"
    )


@pytest.mark.parametrize(("noise", "outcome"), [(0.85, "pass"), (1, "wait"), (1.2, "fail")])
def test_regression_compares_paired_losses(noise, outcome):
    label, old, new = np.random.default_rng(0).normal(size=(3, 3_000))

    result = shadow_gate(
        pd.DataFrame({"label": label, "champion": label + old, "challenger": label + noise * new})
    )

    assert result.outcome == outcome
    assert result.rmse["challenger"] == pytest.approx(noise, rel=0.05)


def test_a_waiting_gate_says_what_it_lacks_and_for_how_long():
    frame = disagreeing(20, 30, 951)

    result = shadow_gate(frame.assign(timestamp=pd.date_range("2026-02-02", "2026-02-03", len(frame))))

    assert result.reason.endswith("needs about 4,400 more rows, some 4 days at this pace")
    assert shadow_gate(disagreeing(120, 180, 5_706)).outcome == "pass"


@pytest.mark.parametrize("frame", [pd.DataFrame(), disagreeing(0, 9).assign(label=None)])
def test_no_labels_is_a_wait(frame):
    assert shadow_gate(frame).outcome == "wait"


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (disagreeing(1, 1).drop(columns="label"), {}, "'label' is missing"),
        (disagreeing(1, 1).assign(challenger=0.3), {}, "look like scores"),
        (disagreeing(1, 1).assign(label="fraud"), {}, "mix text and numbers"),
        (disagreeing(1, 1).assign(weight=0), {}, "above 0"),
        (disagreeing(1, 1), {"costs": {1: 5}}, "class '0'"),
        (disagreeing(1, 1), {"alpha": 5}, "between 0 and 1"),
        ([1, 2], {}, "takes a DataFrame"),
    ],
)
def test_bad_input_is_named(frame, options, message):
    with pytest.raises(SpiaError, match=message):
        shadow_gate(frame, **options)
