import os

import numpy as np
import pytest

from monitoring.cli.demo.payments import FEATURES, World, payments
from monitoring.cli.demo.run import move_away_from_real_data
from monitoring.domain.environment import database_url, home, monitors_folder
from tests.support.postgres import execute
from tests.support.stack import Stack, wait_for

LIVE = "card_fraud_live"


def test_the_bug_changes_only_an_input_and_the_shift_only_the_labels():
    healthy, bug, shift = (
        payments(5_000, world, np.random.default_rng(0))
        for world in (World(), World(amount_in_cents=True), World(new_fraud=True))
    )

    assert bug.equals(healthy.assign(amount=healthy.amount * 100))
    assert shift[FEATURES].equals(healthy[FEATURES])
    assert (shift.is_fraud != healthy.is_fraud).mean() > healthy.is_fraud.mean()


def test_the_demo_keeps_away_from_a_home_a_database_and_monitors_that_are_in_use(spia_home, monkeypatch):
    move_away_from_real_data()
    assert home() == spia_home

    (spia_home / "monitors").mkdir()
    monkeypatch.setenv("SPIA_DATABASE_URL", "postgresql:///real")
    monkeypatch.setenv("SPIA_MONITORS", os.fspath(spia_home / "monitors"))
    move_away_from_real_data()

    assert (database_url(), monitors_folder()) == (None, spia_home / "spia-demo/monitors")


@pytest.mark.soak
@pytest.mark.airflow
@pytest.mark.timeout(1_200)
def test_the_demo_lives_through_the_whole_story(tmp_path):
    demo = Stack(tmp_path / "home", command=("demo", "--answer-after", "0"), settings={})
    try:
        demo.start()
        first_look = demo.wait_for_run(demo.wait_for_dag("spia_monitor_card_fraud"), run_type="scheduled")
        assert "amount" in demo.log(first_look, "alert")

        demo.wait_for_output("That is the whole story", seconds=900)
        release = demo.wait_for_run("spia_release", LIVE)
        promoted_at = demo.runs(f"spia_monitor_{LIVE}")[-1]["dag_run_id"]
        wait_for(
            lambda: demo.runs(f"spia_monitor_{LIVE}")[-1]["dag_run_id"] != promoted_at, "the next window"
        )
        afterwards = demo.wait_for_run(f"spia_monitor_{LIVE}")

        def column(query):
            return [value for (value,) in execute(demo.database_url, query, [LIVE])]

        assert "promoted" in demo.tasks(release)
        assert "none" in demo.tasks(afterwards)
        assert column("SELECT verdict FROM spia.incidents WHERE monitor = %s ORDER BY id") == [
            "pipeline_bug",
            "concept_shift",
        ]
        assert column("SELECT champion FROM spia.routing WHERE monitor = %s") == ["spia-1"]
        assert len(demo.runs("spia_retrain")) == 1
        assert demo.api("GET", "dags/~/dagRuns", state="failed")["dag_runs"] == []
    finally:
        demo.spia("down")
    assert demo.process.wait() == 0
