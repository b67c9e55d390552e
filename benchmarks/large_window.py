"""Time and peak memory for a very long window, beside one a tenth as long.

Memory is the most that the whole process ever held, its libraries and any tables given to it included.
"""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import monitoring
from benchmarks.harness import (
    TARGET,
    Table,
    alone,
    at_most,
    duration,
    parser_of,
    peak_bytes,
    seconds,
    throwaway_postgres,
)
from benchmarks.runs import FEATURES, monitor_of, run, settle, traffic
from benchmarks.tables import normal
from monitoring.sources.features import as_table
from monitoring.store.database import connect
from tests.support.postgres import load_table

REFERENCE_ROWS = 200_000


def compare(rows: int) -> tuple[float, int]:
    random = np.random.default_rng(0)
    reference, current = (normal(random, count, len(FEATURES)) for count in (REFERENCE_ROWS, rows))
    monitoring.compare(reference[:100], current[:100])
    return seconds(monitoring.compare, reference, current), peak_bytes()


def publish(url: str, file: Path, rows: int) -> None:
    """The reference's hour, a first window, and the long one."""
    hours = [as_table(traffic(*shape)) for shape in ((-1, 1, REFERENCE_ROWS), (0, 1, 100), (1, 1, rows))]
    with pq.ParquetWriter(file, hours[0].schema, use_dictionary=False) as writer:
        for hour in hours:
            writer.write_table(hour)
            load_table(url, file.stem, hour)
    load_table(url, file.stem, hours[0][:0], index="ts")
    settle(url)


def run_window(url: str, name: str, source: dict, hour: int) -> tuple[float, int]:
    return seconds(run, connect(url), monitor_of(name, source), hour), peak_bytes()


def measure(url: str, folder: Path, rows: int) -> dict[str, tuple[float, int]]:
    file = folder / f"log_{rows}.parquet"
    alone(publish, url, file, rows)
    figures = {"`monitoring.compare`": alone(compare, rows)}
    for kind, source in {"Postgres": {"url": url, "table": file.stem}, "Parquet": {"file": file}}.items():
        for hour in (0, 1):
            figures[f"`spia run` from {kind}"] = alone(
                run_window, url, f"{kind.lower()}_{rows}", source, hour
            )
    return figures


def main() -> None:
    rows = parser_of(__doc__, rows=5_000_000).parse_args().rows
    with throwaway_postgres() as (url, folder):
        short, long = (measure(url, folder, count) for count in (rows // 10, rows))
    shape = f"{rows:,} × {len(FEATURES)}"
    table = Table(shape, f"Time (for {rows // 10:,})", *TARGET, "Peak memory (of the raw values)", *TARGET)
    for work, (taken, peak) in long.items():
        slower, larger = taken / short[work][0], peak / (rows * len(FEATURES) * 8)
        table.row(
            work,
            f"{duration(taken)} ({slower:.1f}× {duration(short[work][0])})",
            *at_most(slower, 12, "×"),
            f"{peak / 1e9:.2f} GB ({larger:.2f}×)",
            *at_most(larger, 1.5, "×"),
        )


if __name__ == "__main__":
    main()
