import json
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from monitoring.cli.app import app
from monitoring.domain.errors import InputError, RefusedError
from monitoring.sources.addresses import Address
from monitoring.sources.monitor_files import load_monitor
from monitoring.workflows.init.writing import Wishes, write_monitor
from tests.support.postgres import execute, load_table
from tests.support.sources import START, hours, read

DAY = timedelta(days=1)


def payments(days=70, every="4min"):
    times = pd.date_range(START + DAY / 2, START + days * DAY, freq=every, inclusive="left")
    random, rows = np.random.default_rng(0), len(times)
    return pd.DataFrame(
        {
            "request_id": [f"r{n}" for n in range(rows)],
            "createdAt": times,
            "amount": random.lognormal(size=rows),
            "credit_score": random.integers(300, 800, rows),
            "merchant_id": random.integers(0, 9, rows),
            "country": random.choice(["no", "it"], rows),
            "no": 1.5,
            "a: #b": 1.5,
            "email": "a@example.com",
            "month": times.month,
            "fraud_probability": random.random(rows),
            "label": random.choice(["fraud", "ok"], rows, p=[0.1, 0.9]),
            "latency_ms": 3.0,
        }
    )


def init(source, now=START + 400 * DAY, resolve=None, **wishes):
    return write_monitor(str(source), Wishes(**wishes), resolve, now)


@pytest.fixture
def file(tmp_path):
    payments().to_parquet(tmp_path / "card fraud.parquet")
    return tmp_path / "card fraud.parquet"


def test_a_file_gives_a_monitor_that_works_at_once(file):
    result = CliRunner().invoke(app, ["init", str(file)])

    monitor = load_monitor("card_fraud")
    columns = monitor.columns
    assert columns.features == ("amount", "credit_score", "merchant_id", "country", "no", "a: #b", "email")
    assert (columns.categorical, columns.segments, columns.sensitive) == (
        ("merchant_id",),
        ("country",),
        ("email",),
    )
    assert list(columns.roles.values()) == [
        "createdAt",
        "request_id",
        "fraud_probability",
        "label",
        "latency_ms",
    ]
    assert (monitor.labels.positive, monitor.reference_span) == ("fraud", hours(24, 29 * 24))
    assert len(read(monitor, monitor.reference_span)) == 28 * 360
    assert "spia replay card_fraud --start 2026-03-30" in result.output


def test_a_live_log_leaves_its_last_week_to_replay_and_strays_set_no_end(tmp_path):
    frame = payments()
    frame.loc[:1, "createdAt"] = [START - 20_000 * DAY, START + 900 * DAY]
    frame.to_parquet(tmp_path / "log.parquet")

    monitor = init(tmp_path / "log.parquet", now=START + 69.9 * DAY).monitor

    assert monitor.reference_span == hours(34 * 24, 62 * 24)


@pytest.mark.parametrize(
    ("days", "every", "window"), [(70, "1h", "1D"), (2, "1min", "1h"), (0.52, "1s", "1min")]
)
def test_the_window_suits_the_traffic(tmp_path, days, every, window):
    payments(days, every).to_csv(tmp_path / "log.csv")
    assert init(tmp_path / "log.csv").monitor.window == pd.Timedelta(window)


def test_a_file_is_replaced_only_on_request(file):
    path = init(file).path
    path.write_text("mine")
    with pytest.raises(RefusedError, match="--force"):
        init(file)
    assert path.read_text() == "mine"
    assert init(file, overwrite=True, timezone="Europe/Rome").monitor == load_monitor(path)


def test_a_password_is_never_written(database_url, monkeypatch):
    load_table(database_url, "log", payments(10))
    password = Address.parse(database_url).password

    written = init(database_url)
    monkeypatch.setenv(written.password_variable, password)
    monkeypatch.setenv("WAREHOUSE_URL", database_url)
    by_variable = init(database_url, name="other")

    assert password not in written.path.read_text() + by_variable.path.read_text()
    assert "${WAREHOUSE_URL}" in by_variable.text
    assert len(read(load_monitor("log"), hours(24))) == 15


def test_a_connection_with_features_in_jsonb(database_url):
    frame = payments(10)
    inputs = [json.dumps(record) for record in frame[["amount", "country"]].to_dict("records")]
    load_table(database_url, "log", frame[["createdAt"]].assign(inputs=inputs))
    execute(database_url, "ALTER TABLE log ALTER inputs TYPE jsonb USING inputs::jsonb")

    monitor = init("warehouse", resolve={"warehouse": database_url}.get, table="log").monitor

    assert (monitor.source.connection, monitor.columns.features_in) == ("warehouse", "inputs")
    assert monitor.columns.features == ("amount", "country")


def test_what_cannot_be_guessed_is_asked_for(database_url, tmp_path):
    execute(database_url, "CREATE TABLE a (ts timestamptz, x int); CREATE TABLE b AS SELECT 1 AS x")
    for wishes, message in [
        ({}, "public.a, public.b"),
        ({"table": "b"}, "--timestamp"),
        ({"table": "a"}, "no row"),
    ]:
        with pytest.raises(InputError, match=message):
            init(database_url, out=tmp_path / "m.yaml", **wishes)
    assert not (tmp_path / "m.yaml").exists()


def test_a_multiclass_logs_scores_and_label_are_no_features(tmp_path):
    log = payments(days=8)[["createdAt", "amount"]].assign(p_late=0.2, p_on_time=0.5, p_no=0.3)
    teams = np.resize(["late", "On time", "no"], len(log))
    log.assign(predictedStatus=teams, final_status=teams).to_parquet(tmp_path / "log.parquet")

    columns = load_monitor(init(tmp_path / "log.parquet").path).columns

    assert (columns.features, columns.prediction, columns.label) == (
        ("amount",),
        "predictedStatus",
        "final_status",
    )
    assert columns.class_scores == {"late": "p_late", "On time": "p_on_time", "no": "p_no"}


def test_what_a_service_logs_about_a_request_is_no_feature(tmp_path):
    log = payments(days=12)[["createdAt", "amount"]]
    serial = np.arange(len(log))
    log["Ticket Nr"], log["order"], log["took_ms"], log["http_status"] = serial, serial + 7, 3.5, 200
    log["customer_email"] = [f"u{number // 2}@example.com" for number in serial]
    log.to_parquet(tmp_path / "log.parquet")

    columns = init(tmp_path / "log.parquet").monitor.columns

    assert (columns.features, columns.categorical) == (("amount", "http_status"), ("http_status",))
    assert (columns.id, columns.latency_ms) == ("Ticket Nr", "took_ms")
