"""Live runs from Postgres: catching up, a long history, a large window, and the status of many monitors."""

import io
import os
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from statistics import median

import numpy as np
import pandas as pd
import psycopg2
from scipy.special import expit, ndtr
from sqlalchemy import Engine

from benchmarks.harness import (
    SPIA,
    TARGET,
    Table,
    at_most,
    duration,
    parser_of,
    seconds,
    throwaway_postgres,
    timings,
)
from benchmarks.tables import normal
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.sources.log import open_log
from monitoring.stats.threads import meanwhile
from monitoring.store.database import connect
from monitoring.workflows.runs.advancing import advance
from monitoring.workflows.runs.measuring import measure_windows
from tests.support.postgres import execute, load_table

LIVE = datetime(2026, 1, 5, tzinfo=UTC)
HOUR, DAY, WEEK = timedelta(hours=1), 24, 168
REPEATS, QUICK_REPEATS = 5, 20
FEATURES = [f"x{n}" for n in range(50)]
SEGMENTS = {"channel": ["web", "app", "shop"], "country": ["US", "DE", "GB", "FR", "IT", "ES", "BR", "JP"]}


def traffic(first: int, hours: int, rows_an_hour: int) -> pd.DataFrame:
    rows = hours * rows_an_hour
    times = pd.date_range(LIVE + first * HOUR, LIVE + (first + hours) * HOUR, periods=rows + 1)[:-1]
    return normal(np.random.default_rng(first + WEEK), rows, len(FEATURES)).assign(ts=times.floor("ms"))


def monitor_of(name: str, source: dict, reference_hours: int = 1, **more_columns: object) -> Monitor:
    reference = {"start": LIVE - reference_hours * HOUR, "end": LIVE}
    columns = {"timestamp": "ts", "features": FEATURES, **more_columns}
    return Monitor.model_validate(
        {"name": name, "source": source, "columns": columns, "reference": reference}
    )


def run(engine: Engine, monitor: Monitor, hour: int) -> None:
    """With labels, it also checks three windows for corrections, as a monitor with months of history does."""
    window = monitor.grid.window_at(LIVE + hour * HOUR)
    older = monitor.grid.windows(Span(LIVE - HOUR, LIVE + 2 * HOUR))
    with open_log(monitor) as log:
        check = partial(log.label_checksums, older, window.end)
        with meanwhile(check, bool(monitor.columns.label)):
            measure_windows(engine, monitor, log, window, window.end)
    advance(engine, monitor, window, window.end)


def bare_copy(url: str, rows: str) -> None:
    with closing(psycopg2.connect(url)) as connection, io.FileIO(os.devnull, "w") as nowhere:
        connection.cursor().copy_expert(f"COPY ({rows}) TO STDOUT (FORMAT binary)", nowhere)


def add_copies(url: str, table: str, where: str, copies: int, changes: dict[str, str]) -> None:
    """Insert `copies` of some rows, numbered n, with the columns in `changes` computed anew."""
    query = (
        "SELECT column_name FROM information_schema.columns WHERE table_schema = 'spia' AND table_name = %s"
    )
    names = [name for (name,) in execute(url, query + " ORDER BY ordinal_position", (table,))]
    values = ", ".join(changes.get(name, f'"{name}"') for name in names)
    rows = f"SELECT {values} FROM spia.{table}, generate_series(1, {copies}) n WHERE {where}"
    execute(url, f"INSERT INTO spia.{table} {rows}")


def settle(url: str) -> None:
    execute(url, "VACUUM ANALYZE")
    execute(url, "CHECKPOINT")


def time_history(table: Table, url: str, rows: int) -> None:
    last = DAY + 2 * QUICK_REPEATS + WEEK - 1
    load_table(url, "usual", traffic(-WEEK, WEEK + last + 1, rows), index="ts")
    settle(url)
    hourly = partial(seconds, run, connect(url), monitor_of("usual", {"url": url, "table": "usual"}, WEEK))

    table.row(f"The first run, which learns a week of {rows:,} rows an hour", duration(hourly(0)))
    hourly(DAY - 1)
    young = median(map(hourly, range(DAY, DAY + QUICK_REPEATS)))
    table.row("A window, with a day of history", duration(young))
    earlier = {name: f"\"{name}\" - n * interval '1 hour'" for name in ("start", "end")}
    for name in ("measurements", "windows"):
        add_copies(url, name, f"start = '{LIVE}'", 365 * DAY, earlier)
    settle(url)
    old = median(map(hourly, range(DAY + QUICK_REPEATS, DAY + 2 * QUICK_REPEATS)))
    table.row(
        "With a year of history", f"{duration(old)}, {old / young:.2f}×", *at_most(old / young, 1.2, "×")
    )
    table.row("A week of missed windows", duration(week := hourly(last)), *at_most(week, 120, " s"))


def with_outcomes(log: pd.DataFrame) -> pd.DataFrame:
    score = expit(log.x0 - 2)
    late = pd.to_timedelta((ndtr(log.x2) * 3600).astype(int), unit="s")
    random = np.random.default_rng(0)
    segments = {name: random.choice(values, len(log)) for name, values in SEGMENTS.items()}
    return log.assign(score=score, label=ndtr(log.x1) < score, labelled_at=log.ts + late, **segments)


def time_large_windows(table: Table, url: str, rows: int) -> None:
    """The reference is one window of the same size, so it is as large as an exact one may be."""
    for hour in range(-1, 1 + REPEATS):
        load_table(url, "large", with_outcomes(traffic(hour, 1, rows)), index="ts")
    execute(url, "CREATE INDEX ON large (labelled_at)")
    settle(url)
    labelled = {role: role for role in ("score", "label", "labelled_at")}
    # Without the segments, which would make the yardstick slower.
    copied = ", ".join([*FEATURES, "ts", *labelled])
    window = f"SELECT {copied} FROM large WHERE ts >= '{LIVE}' AND ts < '{LIVE + HOUR}'"
    bare = median(timings(REPEATS, bare_copy, url, window))
    table.row(f"A bare binary COPY of {rows:,} rows", duration(bare))
    cases = {
        "A window of those rows, start-up aside": {},
        "With scores, two segments, and labels up to an hour late": labelled | {"segments": [*SEGMENTS]},
    }
    for number, (work, roles) in enumerate(cases.items()):
        monitor = monitor_of(f"large_{number}", {"url": url, "table": "large"}, **roles)
        _, *later = (seconds(run, connect(url), monitor, hour) for hour in range(1 + REPEATS))
        ratio = median(later) / bare
        table.row(work, f"{duration(median(later))}, {ratio:.2f}×", *at_most(ratio, 3, "×"))


def time_commands(table: Table, url: str) -> None:
    renamed = {"name": "name || n", "monitor": "monitor || n"}
    add_copies(url, "monitors", "name = 'usual'", 197, renamed)
    add_copies(url, "windows", f"monitor = 'usual' AND start >= '{LIVE}'", 197, renamed)
    settle(url)
    call = partial(subprocess.check_output, env=os.environ | {"SPIA_DATABASE_URL": url})
    for command, detail, limit in (("--help", "", 0.3), ("status", ", 200 monitors", 1)):
        taken = median(timings(REPEATS, call, [SPIA, command]))
        table.row(f"`spia {command}`{detail}", duration(taken), *at_most(taken, limit, " s"))


def main() -> None:
    options = parser_of(__doc__, rows=2_000, large=200_000).parse_args()
    table = Table(f"Work, on {len(FEATURES)} columns", "Time", *TARGET)
    with throwaway_postgres() as (url, _):
        time_large_windows(table, url, options.large)
        time_history(table, url, options.rows)
        time_commands(table, url)


if __name__ == "__main__":
    main()
