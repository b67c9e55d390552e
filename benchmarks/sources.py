"""Reading a log from Postgres and from files, against the bare transfer of the same rows."""

import argparse
import io
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import psycopg2
import pyarrow as pa

from monitoring.domain.columns import Kind
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.sources.files import write_table
from monitoring.sources.log import open_log
from monitoring.store.embedded.server import Server
from tests.support.postgres import execute, load_table

START = datetime(2026, 1, 1, tzinfo=UTC)
WINDOWS = 2_300
PERIOD = Span(START, START + timedelta(hours=WINDOWS))
FEATURES = [f"x{n}" for n in range(50)]


def monitor_of(source, **columns):
    return Monitor.model_validate(
        {
            "name": "benchmark",
            "source": source,
            "columns": {"timestamp": "ts", "features": FEATURES, **columns},
            "reference": {"start": PERIOD.start, "end": PERIOD.end},
        }
    )


def bare_copy(url):
    with closing(psycopg2.connect(url)) as connection, io.FileIO(os.devnull, "w") as nowhere:
        connection.cursor().copy_expert("COPY log TO STDOUT (FORMAT binary)", nowhere)


def read_whole(monitor):
    with open_log(monitor) as log:
        log.read(PERIOD)


def read_windows(monitor):
    with open_log(monitor) as log:
        log.kinds = dict.fromkeys(FEATURES, Kind.NUMERIC)
        for _ in log.read_windows(monitor.grid.windows(PERIOD)):
            pass


def measure(job, argument):
    """Wall seconds, CPU seconds, and the megabytes by which the process grew at its peak."""
    before, cpu, wall = psutil.Process().memory_info().rss, time.process_time(), time.perf_counter()
    job(argument)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - wall, time.process_time() - cpu, (peak - before) / 1e6


def prepare(url, folder, rows, every_source):
    random = np.random.default_rng(0)
    table = pa.table(
        {"ts": pd.date_range(PERIOD.start, PERIOD.end, periods=rows + 1)[:-1].floor("ms")}
        | {name: random.normal(size=rows).round(4) for name in FEATURES}
    )
    load_table(url, "log", table, index="ts")
    if every_source:
        execute(url, "CREATE TABLE documents AS SELECT ts, to_jsonb(log) - 'ts' AS body FROM log")
        write_table(table, folder / "log.parquet")
        write_table(table, folder / "log.csv")
    execute(url, "VACUUM ANALYZE")


def alone(function, *arguments):
    """In a new process, so that its peak of memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def report(url, folder, rows, every_source):
    alone(prepare, url, folder, rows, every_source)
    table = monitor_of({"url": url, "table": "log"})
    jobs = {
        "Postgres, a bare binary COPY": (bare_copy, url),
        "Postgres, one period": (read_whole, table),
        f"Postgres, {WINDOWS:,} windows": (read_windows, table),
    }
    if every_source:
        jobs |= {
            "JSONB, one period": (
                read_whole,
                monitor_of({"url": url, "table": "documents"}, features_in="body"),
            ),
            "CSV, one period": (read_whole, monitor_of({"file": folder / "log.csv"})),
            "Parquet, one period": (read_whole, monitor_of({"file": folder / "log.parquet"})),
            f"Parquet, {WINDOWS:,} windows": (read_windows, monitor_of({"file": folder / "log.parquet"})),
        }
    print(f"| {rows:,} × 50 ({rows * 51 * 8 / 1e6:,.0f} MB) | Seconds | Client CPU seconds | Peak MB |")
    print("|---|---|---|---|")
    for name, job in jobs.items():
        print("| {} | {:.2f} | {:.2f} | {:,.0f} |".format(name, *alone(measure, *job)), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--table-only", action="store_true", help="skip JSONB and files")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(Path(scratch))
        try:
            report(server.ensure_running(), Path(scratch), options.rows, not options.table_only)
        finally:
            server.stop()
