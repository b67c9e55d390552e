"""Logs that have broken other tools, taken from Postgres through a run, the pages and a retraining."""

import json
import re

import pandas as pd
import pytest
import yaml
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from monitoring.cli.app import app
from monitoring.sources.sql import identifier
from tests.support.postgres import execute
from tests.support.web import charts_of, mounted, text_of

HOSTILE = "x\"'); DROP SCHEMA spia CASCADE; -- %s :a {0} {{ 7 * 7 }}"
# Rows 0 to 11,999 are the reference, 500 an hour. The 500 after them are the window.
FEATURES = {
    "infinite": "CASE n WHEN 12001 THEN 'inf' WHEN 12002 THEN '-inf' WHEN 12003 THEN 'nan' ELSE random() END",
    "wild": "CASE n WHEN 12001 THEN 1e18 ELSE random() END",
    "constant": "5",
    "always_empty": "NULL::float8",
    "newly_empty": "CASE WHEN n < 12000 THEN random() END",
    "out_of_range": "CASE WHEN n >= 12000 AND mod(n, 5) < 2 THEN 50 ELSE random() END",
    "mostly_zero": "CASE WHEN random() < 0.9 THEN 0 ELSE random() END",
    "many_levels": "'shop ' || floor(random() * 4000)",
    "Price": "CASE WHEN random() < 0.9 THEN random() END::numeric(8, 2)",
    "select": "CASE WHEN random() < 0.9 THEN random() * 9 END::int",
    "flag": "CASE WHEN random() < 0.9 THEN random() < 0.5 END",
    "tier": "(ARRAY['gold', 'tin'])[1 + floor(random() * 2)]::tier",
    "card": "md5(floor(random() * 3)::text)::uuid",
    "born": "date '1980-01-01' + (random() * 9000)::int",
    HOSTILE: f"CASE WHEN n >= 12000 AND mod(n, 10) < 3 THEN $${HOSTILE}$$ ELSE 'plain' END",
}


def spia(*arguments):
    ended = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert ended.exit_code == 0, ended.output
    return ended.stdout


def strict(text):
    return json.loads(text, parse_constant=lambda constant: pytest.fail(f"{constant} is not JSON"))


@pytest.fixture
def monitor(engine, database_url, tmp_path):
    columns = ", ".join(f"{value} AS {identifier(name)}" for name, value in FEATURES.items())
    execute(
        database_url,
        f"""CREATE TYPE tier AS ENUM ('gold', 'tin'); SELECT setseed(0);
        CREATE TABLE {identifier(HOSTILE)} AS
        SELECT *, CASE WHEN n < 12000 AND tier = 'gold' AND flag THEN 'fraud' ELSE 'ok' END AS label
        FROM (SELECT n, timestamptz '2026-03-01Z' + n * interval '7.2 s' AS ts, random() / 2 AS score,
              {columns} FROM generate_series(0, 12499) n) AS requests""",
    )
    roles = {"timestamp": "ts", "score": "score", "label": "label", "segments": [HOSTILE]}
    settings = {
        "name": "odd",
        "source": {"url": database_url, "table": HOSTILE},
        "columns": {"features": list(FEATURES), **roles},
        "labels": {"positive": "fraud"},
        "reference": {"start": "2026-03-01", "end": "2026-03-02"},
        "retrain": {"family": "logistic_regression"},
    }
    (tmp_path / "odd.yaml").write_text(yaml.safe_dump(settings))
    return tmp_path / "odd.yaml"


def test_awkward_columns_are_judged_stored_and_shown(monitor, engine):
    result = strict(spia("run", monitor, "--window", "2026-03-02", "--json"))

    columns, found = result["columns"], {finding["column"]: finding for finding in result["findings"]}
    assert strict(spia("history", monitor, "--json")) == result
    assert found.keys() - {None, "label"} == {"newly_empty", "out_of_range", HOSTILE}
    assert (columns["infinite"]["non_finite"], columns["constant"]["ks"]) == (2, 0)
    assert {name for name, column in columns.items() if column["psi"] is None} == {
        "always_empty",
        "newly_empty",
    }
    assert sum(columns["out_of_range"]["bins"]) == result["rows"] == 500
    assert (result["quality"]["labelled"], result["quality"]["auc"]) == (500, None)

    client = TestClient(mounted(lambda: engine), "http://testserver/spia/", cookies={"user": "ada"})
    pages = [client.get("monitors/odd", params={"column": name}) for name in FEATURES]
    for page in (*pages, client.get("incidents/1")):
        assert charts_of(page.raise_for_status().text)
        assert not re.search(r"\b(NaN|nan|Infinity)\b", text_of(page.text) + json.dumps(charts_of(page.text)))
    assert HOSTILE in text_of(pages[-1].text)


def test_a_model_trained_on_postgres_types_scores_their_export_alike(monitor, database_url, tmp_path):
    spia("retrain", monitor, "--until", "2026-03-02")
    log = identifier(HOSTILE)
    rows = execute(database_url, f"SELECT {', '.join(map(identifier, FEATURES))}, label FROM {log} LIMIT 300")
    requests = pd.DataFrame(rows, columns=[*FEATURES, "label"])
    requests.to_parquet(tmp_path / "requests.parquet")
    requests.to_csv(tmp_path / "requests.csv", index=False)

    for kind in ("parquet", "csv"):
        spia(
            "score",
            monitor,
            tmp_path / f"requests.{kind}",
            "--version",
            "spia-1",
            "--out",
            tmp_path / f"{kind}.csv",
        )

    from_parquet, from_csv = (pd.read_csv(tmp_path / f"{kind}.csv") for kind in ("parquet", "csv"))
    assert from_parquet.prediction.tolist() == requests.label.tolist()
    assert from_csv.score.tolist() == pytest.approx(from_parquet.score.tolist())
