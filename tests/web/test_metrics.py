from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from monitoring.store import monitors
from monitoring.web.metrics import METRICS
from tests.support.spine import at


def scrape(client):
    families = text_string_to_metric_families(client.get("metrics").text)
    return {
        (sample.name, *(value for label, value in sample.labels.items() if label != "monitor")): sample.value
        for family in families
        for sample in family.samples
    }


def test_metrics_give_the_newest_window_and_leave_out_what_was_not_measured(ada, shop, engine):
    with engine.begin() as connection:
        monitors.change(connection, "shop", stale_at=at(24 * 365 * 50))
    newest = shop.history()[-1]

    metrics = scrape(ada)

    assert (metrics["spia_health", "alarming"], metrics["spia_health", "ok"]) == (1, 0)
    assert metrics["spia_incident_open", "critical"] == 1
    assert metrics["spia_window_rows",] == newest.rows
    assert metrics["spia_classifier_auc",] == pytest.approx(newest.classifier.auc)
    assert metrics["spia_column_pressure_ratio", "amount"] >= 1 > metrics["spia_column_pressure_ratio", "age"]
    assert ("spia_error_ratio",) not in metrics


def test_a_stale_monitor_does_not_pass_old_figures_for_the_present(ada, shop):
    metrics = scrape(ada)

    assert metrics["spia_health", "stale"] == 1
    assert metrics["spia_last_window_end_timestamp_seconds",] == at(6).timestamp()
    assert ("spia_window_rows",) not in metrics


def test_every_metric_is_documented():
    manual = (Path(__file__).parents[2] / "docs/dashboard.md").read_text()

    assert [name for name in METRICS if f"`spia_{name}`" not in manual] == []
