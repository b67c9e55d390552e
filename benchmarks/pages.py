"""How long the dashboard's pages take in Chromium, inside the real Airflow, and how large a report is.

One monitor is judged for a day, and SQL copies those windows back in time and to the other monitors.
"""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml
from sqlalchemy import text

import monitoring
from benchmarks.fraud_log import START, features, fraud_log
from benchmarks.harness import TARGET, Table, at_most, duration, parser_of, timings
from monitoring.domain.incidents import Verdict
from monitoring.domain.settings.monitor import DAY, HOUR, Monitor
from monitoring.sources.log import open_log
from monitoring.store.tables.windows import measurements, monitors, windows
from monitoring.workflows.on_call.verdicts import give_verdict
from monitoring.workflows.releases.starting import promote
from monitoring.workflows.runs.advancing import advance
from monitoring.workflows.runs.measuring import measure_windows
from monitoring.workflows.versions.registry import add_external
from tests.support.stack import Stack
from tests.support.web import chromium

REFERENCE_DAYS, ROWS_AN_HOUR, LOADS = 8, 150, 5
PAGES = {
    "Fleet": "",
    "Model, 7 days": "monitors/wide",
    "Model, a year": "monitors/wide?period=365d",
    "Incident": "incidents/1",
    "Models and releases": "monitors/wide/versions",
    "Release": "releases/2",
}


def judge_a_day(engine, folder, columns):
    """Its last three hours have a unit bug."""
    end, days = datetime.now(UTC).replace(minute=0, second=0, microsecond=0), REFERENCE_DAYS + 1
    log = fraud_log(days * 24 * ROWS_AN_HOUR, days, columns, base=-4)
    log["ts"] += end - days * DAY - START
    random = np.random.default_rng(0)
    score = 1 / (1 + np.exp(2 - 2 * log.label - random.normal(size=len(log))))
    log = log.assign(
        score=score, latency_ms=random.lognormal(3, 0.3, len(log)), error=False, model_version="v1"
    )
    log.loc[log.ts >= end - 3 * HOUR, "amount"] *= 100
    log.to_parquet(folder / "log.parquet")
    roles = {role: role for role in ("score", "label", "latency_ms", "error", "model_version")}
    settings = {
        "name": "wide",
        "source": {"file": str(folder / "log.parquet")},
        "columns": {"timestamp": "ts", "features": features(columns), "segments": ["channel"], **roles},
        "reference": {"start": end - days * DAY, "end": end - DAY},
        "release": {"automatic": False},
    }
    monitor = Monitor.model_validate(settings | {"start_at": end - DAY})
    last = monitor.grid.window_at(end - HOUR)
    with open_log(monitor) as opened:
        measure_windows(engine, monitor, opened, last, end)
    advance(engine, monitor, last, end)
    give_verdict(engine, 1, Verdict.PIPELINE_BUG, "benchmark")
    for version in ("v1", "v2"):
        add_external(engine, monitor, version, "benchmark")
        promote(engine, monitor, version, "benchmark")
    # A start in the future keeps the scheduler from running them meanwhile.
    return settings | {"start_at": end + timedelta(days=7)}


def copy_rows(connection, table, times, where, **changes):
    """Insert each matching row `times` more times, with `n` counting the copies."""
    names = [column.name for column in table.c if not column.identity]
    targets = ", ".join(f'"{name}"' for name in names)
    values = ", ".join(changes.get(name, f'"{name}"') for name in names)
    source = f"{table.fullname}, generate_series(1, {times}) AS n WHERE {where}"
    connection.execute(text(f"INSERT INTO {table.fullname} ({targets}) SELECT {values} FROM {source}"))


def fill(engine, folder, days, columns, fleet):
    settings = judge_a_day(engine, folder, columns)
    earlier = {edge: f"\"{edge}\" - n * interval '24 hours'" for edge in ("start", "end")}
    with engine.begin() as connection:
        copy_rows(connection, monitors, fleet - 1, "true", name="'model_' || n")
        copy_rows(connection, windows, fleet - 1, "true", monitor="'model_' || n")
        for table in (windows, measurements):
            copy_rows(connection, table, days - 1, "monitor = 'wide'", **earlier)
        connection.execute(text("ANALYZE"))
    (folder / "monitors").mkdir(exist_ok=True)
    for name in ("wide", *(f"model_{n}" for n in range(1, fleet))):
        (folder / f"monitors/{name}.yaml").write_text(yaml.safe_dump(settings | {"name": name}))


def load(page, url):
    """Until the charts on the first screen are drawn."""
    assert page.goto(url).ok
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def time_pages(stack):
    table, client = Table("Page", "First load", f"Median of {LOADS} more", *TARGET), stack.client()

    def measure(name, job, *arguments):
        first, *later = timings(1 + LOADS, job, *arguments)
        table.row(
            name, duration(first), duration(median(later)), *at_most(max(first, median(later)), 1, " s")
        )

    login = {"Authorization": client.headers["Authorization"]}
    with chromium() as browser:
        page = browser.new_page(extra_http_headers=login)
        # The browser's own start is no part of a page's time.
        load(page, f"{stack.url}/api/v2/version")
        for name, path in PAGES.items():
            measure(name, load, page, f"{stack.url}/spia/{path}")
    measure("Metrics, without a browser", lambda: client.get("/spia/metrics").raise_for_status())


def report_size(rows, columns):
    random = np.random.default_rng(0)
    reference, current = (
        pd.DataFrame(random.standard_normal((columns, rows), np.float32).T + shift).add_prefix("column_")
        for shift in (0, 1)
    )
    return len(monitoring.compare(reference, current).to_html().encode())


def main():
    size = parser_of(__doc__, days=365, columns=100, monitors=200, rows=1_000_000).parse_args()
    with TemporaryDirectory() as folder:
        stack = Stack(Path(folder), settings={})
        try:
            stack.postgres.ensure_running()
            fill(stack.engine, stack.home, size.days, size.columns, size.monitors)
            stack.start()
            stack.wait_for_dag("spia_monitor_wide")
            # Airflow is busy with its own start until its first task has run.
            stack.wait_for_run("spia_dispatch")
            time_pages(stack)
        finally:
            stack.spia("down")
    megabytes = report_size(size.rows, size.columns) / 1e6
    shape = f"{size.columns} columns × {size.rows:,} rows, all changed"
    Table("Report", "Size", *TARGET).row(shape, f"{megabytes:.2f} MB", *at_most(megabytes, 3, " MB"))


if __name__ == "__main__":
    main()
