import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import monitoring
from monitoring.domain.errors import InputError
from monitoring.workflows import pairing
from monitoring.workflows.compare import compare
from tests.support.tables import mixed, normal


def test_the_public_call_gives_the_documented_object():
    result = monitoring.compare(mixed(0, 500), mixed(1, 500).assign(age=lambda x: x.age + 20)).to_dict()

    age = result["columns"]["age"]
    assert (age["kind"], age["status"]) == ("numeric", "ok")
    assert all(age[name] > 0 for name in ("ks", "psi", "wasserstein", "wasserstein_normed", "missing_rate"))
    assert result["columns"]["channel"]["ks"] is None
    assert result["classifier"]["auc"] > 0.7
    assert result["findings"][0].items() >= {"signal": "distribution", "column": "age", "since": None}.items()


def test_frames_and_arrow_tables_agree_in_any_row_order():
    reference, current = mixed(0, 11_000), mixed(1, 400)

    as_arrow = (pa.Table.from_pandas(side[::-1], preserve_index=False) for side in (reference, current))

    assert compare(reference, current) == compare(*as_arrow)


def test_columns_on_one_side_only_are_reported():
    result = compare(normal(0, 100, 2), normal(1, 100, 2).rename(columns={"x0": "X0 ", "x1": "y"}))

    assert {name: column.status for name, column in result.columns.items()} == {
        "x0": "ok",
        "x1": "absent",
        "y": "added",
    }
    assert [(finding.signal, finding.column) for finding in result.findings] == [("schema", "x1")]
    assert result.notes == ("Only in the current table, so not compared: y.",)


def test_a_column_that_is_empty_in_the_reference_gets_a_status_and_a_note():
    result = compare(mixed(0, 300).assign(channel=None, age=np.nan), mixed(1, 300))

    assert result.columns["channel"].status == result.columns["age"].status == "empty_reference"
    assert result.notes == ("Empty in the reference, so not compared: age, channel.",)
    assert not result.findings


def test_a_table_without_rows_is_not_healthy():
    result = compare(mixed(0, 100), mixed(1, 100)[:0])

    assert [finding.signal for finding in result.findings] == ["volume"]
    assert {column.status for column in result.columns.values()} == {"no_rows"}


def test_too_few_rows_are_pointed_out():
    assert "under 20 rows" in compare(normal(0, 100), normal(1, 3)).notes[0]


def test_a_clock_that_moves_on_is_measured_but_is_no_drift():
    rows = normal(0, 400).assign(at=pd.date_range("2026-01-01", periods=400, freq="h", tz="UTC"))

    result = compare(rows[:200], rows[200:])

    assert result.columns["at"].wasserstein == pytest.approx(200 / 24)
    assert not result.findings


def test_dates_written_as_text_are_no_new_categories():
    result = compare({"day": ["2026-01-01", "2026-01-02"] * 50}, {"day": ["2026-02-01", "2026-02-02"] * 50})

    assert not result.findings
    assert result.notes[0].startswith("Dates and times")


def test_codes_are_categories_when_named_or_typed_so():
    codes = pd.DataFrame({"shop": [1, 2, 3] * 20})

    assert compare(codes, codes).columns["shop"].kind == "numeric"
    assert compare(codes, codes, categorical=["shop"]).columns["shop"].kind == "categorical"
    assert compare(codes.astype("category"), codes * 1.0).columns["shop"].new_category_rate == 0


def test_an_ignored_column_is_left_out():
    rows = normal(0, 400).assign(id=range(400))

    assert compare(rows[:200], rows[200:]).findings
    assert not compare(rows[:200], rows[200:], ignore="id").findings


def test_mmd_runs_on_request():
    reference, current = normal(0, 200, 3), normal(1, 200, 3) + 0.5

    assert compare(reference, current).mmd is None
    assert compare(reference, current, mmd=True).findings[-1].signal == "mmd"


def test_a_very_long_table_is_sampled_the_same_way_in_any_order_and_says_so(monkeypatch):
    monkeypatch.setattr(pairing, "MOST_ROWS", 1_000)
    monkeypatch.setattr(pairing, "BATCH_ROWS", 700)
    reference, current = mixed(0, 500), mixed(1, 3_000)

    result = compare(reference, current)

    assert (result.rows, result.columns["amount"].rows) == (3_000, 1_000)
    assert "seeded sample of 1,000 of the current table's 3,000 rows" in result.notes[0]
    assert result == compare(reference, pa.Table.from_pandas(current[::-1], preserve_index=False))


@pytest.mark.parametrize(
    ("reference", "options", "words"),
    [
        (normal(0, 0), {}, "the reference has no rows"),
        ({"other": [1]}, {}, "share no column"),
        ("data.csv", {}, "expected a DataFrame"),
        (normal(0, 9), {"sensitive": ["x00"]}, "did you mean 'x0'"),
        (normal(0, 9), {"permutations": -1}, "permutations must be from 0"),
    ],
)
def test_bad_input_names_its_cause(reference, options, words):
    with pytest.raises(InputError, match=words):
        compare(reference, normal(1, 9), **options)
