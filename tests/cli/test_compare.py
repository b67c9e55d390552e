import json
import subprocess

import pandas as pd
import pytest
from typer.testing import CliRunner

from monitoring.cli.app import app
from monitoring.domain.errors import InputError
from tests.support.stack import SPIA
from tests.support.tables import mixed


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before, after = (
        mixed(seed, 600).assign(at=pd.date_range(f"2026-0{seed}-01", periods=600, freq="h"))
        for seed in (1, 2)
    )
    before.to_parquet("ref.parquet")
    before.to_csv("ref.csv", index=False)
    after.to_parquet("same.parquet")
    after.to_csv("same.csv", index=False)
    after.assign(amount=after.amount * 100).to_csv("cents.csv", index=False)
    after.assign(age=after.age.astype(object).mask(after.index < 30, "old")).to_csv("words.csv", index=False)
    return tmp_path


def spia_compare(*arguments):
    return CliRunner().invoke(app, ["compare", *arguments], catch_exceptions=False)


@pytest.mark.parametrize("reference", ["ref.parquet", "ref.csv"])
@pytest.mark.parametrize("current", ["same.parquet", "same.csv"])
def test_the_file_format_is_no_drift(files, reference, current):
    result = spia_compare(reference, current, "--fail-on-drift")

    assert result.exit_code == 0
    assert "No findings." in result.stdout


def test_drift_is_shown_first_and_fails_only_on_request(files):
    shown, failed = (spia_compare("ref.parquet", "cents.csv", *flag) for flag in ([], ["--fail-on-drift"]))

    assert (shown.exit_code, failed.exit_code) == (0, 1)
    assert shown.stdout.splitlines()[3].startswith("amount")
    assert "a unit change?" in shown.stdout


def test_json_is_one_line_and_follows_the_options(files):
    options = ["--ignore", "token", "--categorical", "items", "--sensitive", "amount", "--permutations", "4"]

    (line,) = spia_compare("ref.csv", "cents.csv", "--json", "--mmd", *options).stdout.splitlines()

    result = json.loads(line)
    assert "token" not in result["columns"]
    assert result["columns"]["items"]["kind"] == "categorical"
    assert result["columns"]["amount"]["quantiles"] is None
    assert (result["classifier"]["p_value"], result["mmd"]["p_value"]) == (0.2, 0.001)


def test_any_name_is_printed_under_a_locale_that_lacks_its_letters(tmp_path):
    (file := tmp_path / "cities.csv").write_text("city,size\nKöln,1\n東京,2\n", encoding="utf-8")

    printed = subprocess.check_output(
        [SPIA, "compare", file, file, "--json"], env={"PYTHONIOENCODING": "ascii"}
    )

    assert set(json.loads(printed)["columns"]["city"]["top_categories"]) == {"Köln", "東京"}


def test_words_among_a_csv_file_s_numbers_are_counted(files):
    assert "age has 30 values that are not numbers" in spia_compare("ref.csv", "words.csv").stdout


def test_the_report_is_written_even_when_drift_fails_the_command(files):
    assert spia_compare("ref.csv", "cents.csv", "--html", "report.html", "--fail-on-drift").exit_code == 1
    assert "a unit change?" in (files / "report.html").read_text()


@pytest.mark.parametrize(
    ("page", "words"), [("ref.csv", "would overwrite"), ("no/such.html", "cannot write")]
)
def test_a_report_that_cannot_be_written_is_a_clear_error(files, page, words):
    with pytest.raises(InputError, match=words):
        spia_compare("ref.csv", "same.csv", "--html", page)
