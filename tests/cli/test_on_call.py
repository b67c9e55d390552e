import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from monitoring.cli.app import main
from tests.support.spine import Shop, Webhook, at, in_cents, shop_log

PERIOD = ("--start", "2026-03-02", "--end", "2026-03-02T12:00")


@pytest.fixture
def spia(monkeypatch, capsys):
    """Runs the command and returns what it printed: objects with --json, and stderr if it is to fail."""

    def run(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["spia", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        assert stop.value.code == code, err
        if "--json" in arguments:
            return [json.loads(line, parse_constant=pytest.fail) for line in out.splitlines()]
        return err if code else out

    return run


@pytest.fixture
def shop(engine, tmp_path):
    return Shop(engine, tmp_path, in_cents(shop_log(), 2, 4))


def test_run_prints_its_window_and_notifies_and_history_has_the_missed_ones_too(spia, shop):
    assert spia("history", shop.file, "--json") == []
    with Webhook() as webhook:
        shop.edit(notify=[f"json://{webhook.host}/chat"], heartbeat=f"http://{webhook.host}/beat")
        (result,) = spia("run", shop.file, "--window", "2026-03-02T04:00+01:00", "--json")

    history = spia("history", "shop", "--json")

    assert (result["start"], result["findings"][0]["column"]) == ("2026-03-02T03:00:00+00:00", "amount")
    assert [each["response"] == "none" for each in history] == [True, True, False, False]
    assert history[-1:] == spia("history", "shop", "--last", 1, "--json") == [result]
    assert [each["path"] for each in webhook.received] == ["/chat", "/beat"]
    assert "distribution amount" in spia("history", "shop")


@pytest.mark.parametrize(
    ("window", "cause"),
    [("2026-03-02T03:30", "no window of 1h starts"), ("8000-01-01", "not over"), ("yesterday", "ISO 8601")],
)
def test_bad_window_is_one_clear_error_and_no_failure_of_the_monitor(spia, shop, window, cause):
    assert cause in spia("run", shop.file, "--window", window, code=2)
    assert spia("status", "--json") == []


def test_replay_needs_no_database_sends_nothing_and_sums_up(spia, tmp_path, spia_home):
    with Webhook() as webhook:
        shop = Shop(None, tmp_path, in_cents(shop_log(), 2, 4), notify=[f"json://{webhook.host}"])
        results = spia("replay", shop.file, *PERIOD, "--json", "--html", tmp_path / "replay.html")
        summary = spia("replay", shop.file, *PERIOD)

    assert [each["start"] for each in results] == [at(hour).isoformat() for hour in range(12)]
    assert "Incidents: 1." in summary
    assert "a unit change?" in summary
    assert "a unit change?" in (tmp_path / "replay.html").read_text()
    assert webhook.received == list(spia_home.iterdir()) == []


def test_replay_refuses_an_empty_period_and_a_page_over_its_own_log(spia, shop):
    assert "no window" in spia("replay", shop.file, "--start", "8000-01-01", "--end", "8000-01-02", code=2)
    assert "would overwrite" in spia("replay", shop.file, *PERIOD, "--html", shop.log_file, code=2)


def test_incident_is_handled_by_number_or_by_monitor(spia, shop):
    shop.run(3)

    spia("ack", "shop")
    spia("silence", 1, "--for", "2h")
    spia("verdict", shop.file, "pipeline_bug", "--note", "[red]cents")
    (incident,) = spia("incidents", "shop", "--open", "--json")
    spia("resolve", 1)

    assert (incident["verdict"], incident["note"]) == ("pipeline_bug", "[red]cents")
    assert datetime.fromisoformat(incident["silenced_until"]) > datetime.now(UTC) + timedelta(hours=1)
    assert spia("incidents", "--open", "--json") == []
    assert "pipeline_bug says" in spia("incidents")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("ack", 7), "no incident 7"),
        (("ack", "9" * 5000), "no incident 9"),
        (("verdict", 1, "bug"), "not one of"),
        (("silence", 1, "--for", "soon"), "not a duration"),
        (("silence", 1, "--for", "99999999w"), "at most 90d"),
        (("history", "nobody"), "no monitor named"),
    ],
)
def test_bad_input_exits_2_with_its_cause(spia, engine, arguments, cause):
    assert cause in spia(*arguments, code=2)


def test_status_puts_broken_and_stale_monitors_first_until_they_are_retired(spia, shop, spia_home):
    shop.run(0)
    (spia_home / "monitors").mkdir()
    (spia_home / "monitors" / "typo.yaml").write_text("name: typo\nsorce: {}")
    (spia_home / "monitors" / "new.yaml").write_text(shop.file.read_text().replace("name: shop", "name: new"))

    found = [(each["monitor"], each["health"]) for each in spia("status", "--json")]

    assert found == [("typo", "failing"), ("shop", "stale"), ("new", "never_run")]
    assert "not watched: the next window is overdue" in spia("status", "shop")
    spia("retire", "shop")
    assert "shop" not in spia("status")


def test_status_and_the_second_half_of_a_run_import_nothing_heavy(engine):
    script = (
        "import sys, monitoring.workflows.runs.advancing; from monitoring.cli.app import app;"
        "app(['status'], standalone_mode=False); print(*sys.modules)"
    )

    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert not {"numpy", "pandas", "pyarrow", "alembic", "apprise"}.intersection(modules)
