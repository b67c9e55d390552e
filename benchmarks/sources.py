"""Reading a log from Postgres and from files, against the bare transfer of the same rows."""

from collections.abc import Callable
from pathlib import Path

import psutil

from benchmarks.harness import Table, alone, duration, parser_of, peak_bytes, seconds, throwaway_postgres
from benchmarks.runs import FEATURES, HOUR, LIVE, bare_copy, monitor_of, settle, traffic
from monitoring.domain.columns import Kind
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.sources.features import as_table
from monitoring.sources.files import write_table
from monitoring.sources.log import open_log
from tests.support.postgres import execute, load_table

WINDOWS = 2_000
PERIOD = Span(LIVE, LIVE + WINDOWS * HOUR)


def read(monitor: Monitor, spans: list[Span]) -> None:
    with open_log(monitor, kinds=dict.fromkeys(FEATURES, Kind.NUMERIC)) as log:
        for _ in log.read_windows(spans):
            pass


def measure(job: Callable[..., None], *arguments: object) -> tuple[str, str]:
    """The time, and how much the process grew at its peak."""
    before = psutil.Process().memory_info().rss
    return duration(seconds(job, *arguments)), f"{(peak_bytes() - before) / 1e6:,.0f} MB"


def publish(url: str, folder: Path, rows: int) -> None:
    log = as_table(traffic(0, WINDOWS, rows // WINDOWS).round(dict.fromkeys(FEATURES, 4)))
    load_table(url, "log", log, index="ts")
    execute(url, "CREATE TABLE documents AS SELECT ts, to_jsonb(log) - 'ts' AS body FROM log")
    settle(url)
    for name in ("log.parquet", "log.csv"):
        write_table(log, folder / name)


def main() -> None:
    rows = parser_of(__doc__, rows=200_000).parse_args().rows
    with throwaway_postgres() as (url, folder):
        alone(publish, url, folder, rows)
        monitors = {
            "Postgres": monitor_of("log", {"url": url, "table": "log"}),
            "JSONB": monitor_of("log", {"url": url, "table": "documents"}, features_in="body"),
            "CSV": monitor_of("log", {"file": folder / "log.csv"}),
            "Parquet": monitor_of("log", {"file": folder / "log.parquet"}),
        }
        shape = f"{rows:,} × {len(FEATURES)} ({rows * len(FEATURES) * 8 / 1e6:,.0f} MB)"
        table = Table(shape, "As one period", "Peak memory", f"As {WINDOWS:,} windows", "Peak memory")
        table.row("A bare binary COPY", *alone(measure, bare_copy, url, "TABLE log"))
        for source, monitor in monitors.items():
            whole, hourly = (
                alone(measure, read, monitor, spans) for spans in ([PERIOD], monitor.grid.windows(PERIOD))
            )
            table.row(source, *whole, *hourly)


if __name__ == "__main__":
    main()
