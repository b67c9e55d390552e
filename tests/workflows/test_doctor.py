import json

import pytest
import yaml
from typer.testing import CliRunner

from monitoring.cli.app import app
from monitoring.domain.errors import InputError
from monitoring.domain.settings.monitor import Monitor
from monitoring.workflows.doctor import check_monitor
from tests.support.postgres import execute, load_table
from tests.support.spine import Webhook, at, shop_log, shop_settings


@pytest.fixture
def source(database_url):
    load_table(database_url, "log", shop_log(rows_an_hour=30), index="ts")
    return {"url": database_url, "table": "log"}


def examine(source, now=None, send_test=False, **settings):
    monitor = Monitor.model_validate(shop_settings(source, **settings))
    checks = check_monitor(monitor, None, now or at(12), send_test)
    return "\n".join(f"{check.status} {check.check}: {check.message}" for check in checks)


def test_a_sound_monitor_passes_and_sends_a_test_only_on_request(source):
    with Webhook() as hook:
        report = examine(source, notify=[f"json://{hook.host}/a"], heartbeat=f"http://{hook.host}/b")
        assert hook.received == []
        assert "took a test message" in examine(source, send_test=True, notify=[f"json://{hook.host}/a"])
        hook.status = 500
        assert "failed notify 1" in examine(source, send_test=True, notify=[f"json://{hook.host}/a"])

    assert [message["title"] for message in hook.received] == ["shop: a test from spia doctor"]
    passed = {line.partition(":")[0] for line in report.splitlines() if line.startswith("ok")}
    assert passed == {"ok source", "ok traffic", "ok reference", "ok notify 1", "ok heartbeat"}
    assert "failed" not in report


def test_what_weakens_a_monitor_is_a_warning(source):
    execute(source["url"], "DROP INDEX log_ts; INSERT INTO log (ts) VALUES (NULL), ('2030-01-01')")

    report = examine(source, now=at(100))

    for warning in (
        "create an index on 'ts'",
        "have no timestamp",
        "in the future",
        "no rows in the last day",
    ):
        assert warning in report
    assert "warning notify: nobody is told" in report
    assert "failed" not in report


@pytest.mark.parametrize(
    ("settings", "failure"),
    [
        ({"columns": {"score": "scor"}}, "failed source: the table log has no column 'scor'"),
        ({"reference": {"start": at(-900), "end": at(-800)}}, "failed reference: the reference period"),
        ({"notify": ["nonsense://hunter2@host"]}, "failed notify 1: it is not an address"),
        ({"notify": ["${SPIA_UNSET}"]}, "that environment variable is not set"),
        ({"heartbeat": "hunter2"}, "failed heartbeat"),
    ],
)
def test_each_failure_is_named_and_stops_no_other_check(source, settings, failure):
    report = examine(source, **settings)

    assert failure in report
    assert "notify" in report
    assert "hunter2" not in report


def test_the_command_checks_every_file_and_the_database(source, tmp_path, monkeypatch):
    monkeypatch.setenv("SPIA_MONITORS", str(tmp_path))
    monkeypatch.setenv("SPIA_DATABASE_URL", source["url"])
    (tmp_path / "shop.yaml").write_text(yaml.safe_dump(shop_settings(source)))
    (tmp_path / "broken.yaml").write_text("nme: x")

    everything = CliRunner().invoke(app, ["doctor", "--json"])

    checks = [json.loads(line) for line in everything.stdout.splitlines()]
    assert [(check["monitor"], check["check"], check["status"]) for check in checks[:3]] == [
        (None, "database", "ok"),
        ("broken.yaml", "file", "failed"),
        ("shop", "source", "ok"),
    ]
    assert isinstance(everything.exception, InputError)
    assert CliRunner().invoke(app, ["doctor", "shop"]).exit_code == 0
