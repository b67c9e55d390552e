from pathlib import Path

import pytest

from tests.support.postgres import execute


def test_the_views_agree_with_the_history(shop, database_url):
    history, (incident,) = shop.history(), shop.incidents()

    def select(query):
        return execute(database_url, f"SELECT {query}")

    assert select("window_start, rows, response, auc, p99_ms FROM spia.report_windows ORDER BY 1") == [
        (result.start, result.rows, result.response, pytest.approx(result.quality.auc), None)
        for result in history
    ]
    assert select("ks FROM spia.report_columns WHERE column_name = 'age' ORDER BY window_start") == [
        (pytest.approx(result.columns["age"].ks),) for result in history
    ]
    assert sorted(select("message FROM spia.report_findings")) == sorted(
        (finding.message,) for result in history for finding in result.findings
    )
    assert select("headline, cause FROM spia.report_incidents") == [
        (incident.findings[0].message, "data_fault")
    ]
    assert select("monitor, stale, open_incident FROM spia.report_monitors") == [("shop", True, 1)]


def test_every_view_is_read_only_and_documented(engine, database_url):
    manual = (Path(__file__).parents[2] / "docs/dashboard.md").read_text()
    columns = execute(
        database_url,
        "SELECT table_name, column_name, is_updatable FROM information_schema.columns "
        "WHERE table_schema = 'spia' AND starts_with(table_name, 'report_')",
    )

    assert {updatable for _, _, updatable in columns} == {"NO"}
    for view, column, _ in columns:
        (row,) = (line for line in manual.splitlines() if line.startswith(f"| `{view}`"))
        assert f"`{column}`" in row
