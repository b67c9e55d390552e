"""Live runs from Postgres: catching up, a long history, a large window, and the status of many monitors."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.sources import FEATURES, bare_copy
from benchmarks.tables import normal
from monitoring.domain.settings.monitor import Monitor
from monitoring.sources.log import open_log
from monitoring.store.database import connect
from monitoring.store.embedded.server import Server
from monitoring.workflows.advancing import advance
from monitoring.workflows.measuring import measure_windows
from tests.support.postgres import execute, load_table

LIVE = datetime(2026, 1, 5, tzinfo=UTC)
HOUR, DAY, WEEK, REPEATS = timedelta(hours=1), 24, 168, 5


def traffic(first, hours, rows_an_hour):
    rows = hours * rows_an_hour
    times = pd.date_range(LIVE + first * HOUR, LIVE + (first + hours) * HOUR, periods=rows + 1)[:-1]
    return normal(np.random.default_rng(first + WEEK), rows, len(FEATURES)).assign(ts=times.floor("ms"))


def monitor_of(url):
    return Monitor.model_validate(
        {
            "name": "benchmark",
            "source": {"url": url, "query": "SELECT * FROM usual UNION ALL SELECT * FROM log"},
            "columns": {"timestamp": "ts", "features": FEATURES},
            "reference": {"start": LIVE - WEEK * HOUR, "end": LIVE},
            "start_at": LIVE,
        }
    )


def run(engine, monitor, hour):
    window = monitor.grid.window_at(LIVE + hour * HOUR)
    with open_log(monitor) as log:
        measure_windows(engine, monitor, log, window, window.end)
    advance(engine, monitor, window, window.end)


def seconds(job, *arguments):
    start = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - start


def add_copies(url, table, where, copies, changes):
    """Insert `copies` of one row, numbered n, with the columns in `changes` computed anew."""
    query = (
        "SELECT column_name FROM information_schema.columns WHERE table_schema = 'spia' AND table_name = %s"
    )
    names = [name for (name,) in execute(url, query + " ORDER BY ordinal_position", (table,))]
    values = ", ".join(changes.get(name, f'"{name}"') for name in names)
    rows = f"SELECT {values} FROM spia.{table}, generate_series(1, {copies}) n WHERE {where}"
    execute(url, f"INSERT INTO spia.{table} {rows}")


def measurements(url, rows, large):
    large_hour = DAY + 2 * REPEATS + WEEK
    load_table(url, "usual", traffic(-WEEK, WEEK + large_hour, rows), index="ts")
    load_table(url, "log", traffic(large_hour, 1, large), index="ts")
    execute(url, "VACUUM ANALYZE")
    engine = connect(url)
    hourly = partial(seconds, run, engine, monitor_of(url))

    yield "The first run, which learns a week's reference", hourly(0)
    hourly(DAY - 1)
    yield "A window, with a day of history", min(map(hourly, range(DAY, DAY + REPEATS)))
    earlier = {name: f"\"{name}\" - n * interval '1 hour'" for name in ("start", "end")}
    for table in ("measurements", "windows"):
        add_copies(url, table, f"start = '{LIVE}'", 365 * DAY, earlier)
    execute(url, "VACUUM ANALYZE")
    execute(url, "CHECKPOINT")
    yield "A window, with a year of history", min(map(hourly, range(DAY + REPEATS, DAY + 2 * REPEATS)))
    yield "A week of missed windows", hourly(large_hour - 1)
    yield f"A window of {large:,} rows", hourly(large_hour)
    yield "A bare binary COPY of those rows", seconds(bare_copy, url)

    renamed = {"name": "name || n", "monitor": "monitor || n"}
    add_copies(url, "monitors", "true", 199, renamed)
    add_copies(url, "windows", f"start >= '{LIVE}'", 199, renamed)
    command = [Path(sys.executable).with_name("spia"), "status"]
    status = partial(subprocess.check_output, command, env=os.environ | {"SPIA_DATABASE_URL": url})
    yield "`spia status`, 200 monitors, start-up included", min(seconds(status) for _ in range(REPEATS))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000, help="in a usual window")
    parser.add_argument("--large", type=int, default=200_000, help="in the large window")
    options = parser.parse_args()
    print(f"| {len(FEATURES)} columns, {options.rows:,} rows an hour | Seconds |\n|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(Path(scratch))
        try:
            for work, taken in measurements(server.ensure_running(), options.rows, options.large):
                print(f"| {work} | {taken:.2f} |", flush=True)
        finally:
            server.stop()
