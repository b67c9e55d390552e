"""The tasks of `spia_release`, called without a scheduler."""

from monitoring.orchestration import common, release_dag
from monitoring.workflows.releases.deciding import approve
from tests.support.releases import Shop


def test_a_gate_outlasts_a_monitor_file_that_is_broken_and_still_keeps_the_deadline(
    engine, database_url, spia_home, monkeypatch
):
    shop = Shop(engine, database_url, monkeypatch)
    release = approve(engine, shop.reach("approval").id, "grace")
    (spia_home / "monitors").mkdir()
    (spia_home / "monitors/shop.yaml").write_text("name: [shop")
    for module in (common, release_dag):
        context = {"params": {"monitor": "shop", "release": release.id}}
        monkeypatch.setattr(module, "get_current_context", context.copy)
    monkeypatch.setattr(release_dag, "database", lambda: engine)
    gate = release_dag.dags()[0].get_task("canary").python_callable

    def look_at(now):
        monkeypatch.setattr(release_dag, "datetime", type("Clock", (), {"now": lambda zone: now}))
        return gate("canary"), shop.release().stage

    assert look_at(shop.now) == (False, "canary")
    assert look_at(release.deadline) == (True, "timed_out")
