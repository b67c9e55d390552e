"""Findings on two tables: faults are named, and chance is not."""

import json

import numpy as np
import pandas as pd
import pytest

from monitoring.workflows.compare import compare
from tests.support.tables import mixed, normal

REFERENCE, HEALTHY = mixed(0, 3_000), mixed(1, 1_000)


def on_columns(reference, current, **options):
    return [finding for finding in compare(reference, current, **options).findings if finding.column]


def every(nth, value):
    return lambda column: column.mask(column.index % nth == 0, value)


@pytest.mark.parametrize(
    ("column", "edit", "signal", "words", "data_fault"),
    [
        ("amount", lambda x: x * 100, "distribution", "× its usual size (median", True),
        ("amount", lambda x: x / 1000, "distribution", "is about 1/", True),
        ("age", lambda x: x * 1.6, "distribution", "about 1.6× its usual size", False),
        ("age", lambda x: x + 200, "distribution", "age rose (median", False),
        ("age", lambda x: x - 5, "distribution", "age fell (median", False),
        ("age", lambda x: 2 * x - 40, "distribution", "spreads wider", False),
        ("age", lambda x: x * 0 + 18, "stuck", "age is stuck at 18", True),
        ("age", every(50, 999), "tail", "→ 999)", False),
        ("age", lambda x: x.fillna(x.mean()), "missing", "a default filling the gaps?", True),
        ("amount", lambda x: x.mask(x.index < 600), "missing", "missing in 60% of rows (usually 0%)", True),
        ("amount", lambda x: x * np.nan, "missing", "missing in 100% of rows", True),
        ("amount", every(10, np.inf), "missing", "infinite in 10% of rows", True),
        ("amount", lambda x: x.astype(str), "schema", "held numbers and now holds text", True),
        ("channel", lambda x: None, "missing", "missing in 100% of rows", True),
        ("channel", lambda x: x.mask(x.index < 300, "app"), "new_category", "('app') in 30% of rows", False),
        ("channel", lambda x: x.str.upper(), "new_category", "a new spelling of 'web'?", True),
        ("channel", lambda x: "shop", "stuck", "stuck at 'shop'", True),
        ("channel", every(3, "phone"), "distribution", "channel is 'phone' in 3", False),
        ("token", every(4, "guest"), "new_category", "'guest'", False),
        ("token", every(4, REFERENCE.token[0]), "distribution", "25% of rows (usually rare)", False),
    ],
)
def test_a_fault_gives_one_finding_that_says_what_happened(column, edit, signal, words, data_fault):
    (finding,) = on_columns(REFERENCE, HEALTHY.assign(**{column: edit(HEALTHY[column])}))

    assert (finding.column, finding.signal, finding.data_fault) == (column, signal, data_fault)
    assert words in finding.message


@pytest.mark.parametrize(("value", "drifts"), [(5, False), (9, True), (1, True)])
def test_a_constant_column_drifts_only_to_another_value(value, drifts):
    result = compare({"x": [5] * 200}, {"x": [value] * 100})

    assert bool(result.findings) is drifts
    assert result.columns["x"].wasserstein == abs(value - 5)
    assert result.columns["x"].wasserstein_normed is None


def test_a_unit_change_in_some_rows_is_not_measured_by_the_median():
    euros = np.linspace(10, 100, 1000)
    partly_cents = np.where(np.arange(1000) % 3, euros, 100 * euros)

    finding = compare({"amount": euros}, {"amount": partly_cents}).findings[0]

    assert finding.message.startswith("amount is about 30× its usual size (range 32.5 to 77.5 → ")


def test_two_infinities_are_counted_and_page_nobody():
    result = compare(normal(0, 500), {"x0": np.r_[normal(1, 500).x0, np.inf, -np.inf]})

    assert result.columns["x0"].non_finite == 2
    assert not result.findings
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize(("n", "m"), [(5_000, 5_000), (100_000, 20)])
def test_one_wild_value_is_measured_and_pages_nobody(n, m):
    result = compare(normal(0, n), {"x0": np.r_[normal(1, m - 1).x0, 1e18]})

    assert result.columns["x0"].wasserstein == pytest.approx(1e18 / m)
    assert not result.findings


def test_a_trivial_shift_in_a_million_rows_is_quiet():
    result = compare(normal(0, 1_000_000), normal(1, 1_000_000) + 0.02)

    assert result.columns["x0"].chi_square_p < 1e-9
    assert not result.findings


def test_a_gross_shift_in_twenty_rows_is_found():
    assert on_columns(normal(0, 1_000, 5), normal(1, 20, 5).assign(x3=lambda x: x.x3 + 2))[0].column == "x3"


def test_a_column_that_is_nearly_always_empty_may_be_empty():
    assert not on_columns({"x": [1.0] * 10 + [None] * 990}, {"x": [None] * 20})


def false_alarms(n, m, trials):
    rows = mixed(0, 40_000)
    draws = (rows.sample(n + m, random_state=seed) for seed in range(trials))
    return sum(bool(compare(drawn[:n], drawn[n:]).findings) for drawn in draws)


@pytest.mark.parametrize("reference_rows", [20, 1_000])
def test_no_change_in_twenty_rows_is_quiet(reference_rows):
    assert false_alarms(reference_rows, 20, trials=60) <= 1


@pytest.mark.soak
@pytest.mark.parametrize(("n", "m"), [(20, 20), (5_000, 20), (200, 200), (100, 2_000), (2_000, 500)])
def test_false_alarms_stay_under_one_in_a_hundred(n, m):
    assert false_alarms(n, m, trials=600) <= 6


def test_many_columns_raise_no_more_false_alarms():
    assert not compare(normal(0, 100, 500), normal(1, 100, 500)).findings


def test_small_shifts_in_many_columns_fire_the_classifier():
    findings = compare(normal(0, 5_000, 40), normal(1, 5_000, 40) + 0.12).findings

    assert [finding.signal for finding in findings] == ["classifier"]


def test_a_broken_correlation_names_its_pair():
    reference = normal(0, 2_000, 8).assign(x5=lambda x: 0.6 * x.x5 + 0.8 * x.x2)

    pair, classifier = compare(reference, normal(1, 2_000, 8)).findings

    assert (pair.signal, classifier.signal) == ("dependence", "classifier")
    assert pair.message.startswith("x2 and x5 no longer go together as they did (correlation 0.")


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("amount", HEALTHY.amount * 100),
        ("amount", 31337),
        ("channel", "kiosk"),
        ("channel", ["phone", "web"] * 500),
    ],
)
def test_a_finding_on_a_sensitive_column_shows_no_value(column, values):
    current = HEALTHY.assign(**{column: values})
    (plain,), (secret,) = (on_columns(REFERENCE, current, sensitive=names) for names in ([], [column]))

    def shows_values(finding):
        return bool(pd.Series([finding.message]).str.contains(r"'|median|31,337").item())

    assert (shows_values(plain), shows_values(secret)) == (True, False)
