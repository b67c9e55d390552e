"""Each feature through Python and through the command, on a small log and a large one.

The log has text, nulls, scores, two segment columns, labels that come hours late, and a fault in its last
hours. A command's Python column is the same command in a process that has already imported what it needs,
so the gap between the two is start-up. Each is timed once, and a few long ones only as commands.
"""

import json
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import numpy as np
import pandas as pd
from typer.testing import CliRunner

import monitoring.workflows
from benchmarks.fraud_log import day, features
from benchmarks.gates import ab_log, canary_log, shadow_log
from benchmarks.harness import SPIA, Table, duration, parser_of, seconds, throwaway_postgres, timings
from benchmarks.payments import REFERENCE_DAYS, payments, settings
from monitoring.cli.app import app
from monitoring.sources.features import as_table
from monitoring.sources.files import write_table
from tests.support.postgres import execute, load_table

LIVE, END = day(REFERENCE_DAYS), day(REFERENCE_DAYS + 2)
PERIOD = ["--start", LIVE.isoformat(), "--end", END.isoformat()]
Command = list[object]


def in_python(command: Command) -> None:
    result = CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def as_command(command: Command) -> None:
    finished = subprocess.run([SPIA, *map(str, command)], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr


def publish(log: pd.DataFrame, columns: int, url: str, folder: Path) -> dict[str, dict]:
    """Put the log in each kind of source, and return a monitor's settings for each."""
    table, names = folder.name, features(columns)
    load_table(url, table, log, index="ts")
    body = f"to_jsonb({table}) - '{{{','.join(log.columns.difference(names))}}}'::text[]"
    others = ", ".join(log.columns.difference(names))
    execute(url, f"CREATE TABLE {table}_json AS SELECT {others}, {body} AS body FROM {table}")
    for indexed in (f"{table} (labelled_at)", f"{table}_json (ts)", f"{table}_json (labelled_at)"):
        execute(url, f"CREATE INDEX ON {indexed}")
    execute(url, "VACUUM ANALYZE")
    files = {"log.csv": log, "log.parquet": log}
    files |= {"old.parquet": log.loc[log.ts < LIVE, names], "new.parquet": log.loc[log.ts >= LIVE, names]}
    for name, rows in files.items():
        write_table(as_table(rows), folder / name)
    return {
        "Postgres": settings(table, {"url": url, "table": table}, columns),
        "JSONB": settings(table, {"url": url, "table": f"{table}_json"}, columns, features_in="body"),
        "Parquet": settings(table, {"file": folder / "log.parquet"}, columns),
        "CSV": settings(table, {"file": folder / "log.csv"}, columns),
    }


def commands(sources: dict[str, dict], folder: Path, interface: str) -> Iterator[tuple[str, Command]]:
    """In an order in which each finds what it needs. Each interface has a monitor of its own."""
    files = {source: folder / f"{source}.yaml" for source in sources}
    own = {"name": f"{folder.name}_{interface}", "retrain": {"family": "logistic_regression"}}
    for source, content in sources.items():
        files[source].write_text(json.dumps(content | own, default=str))
    monitor, place = files["Postgres"], sources["Postgres"]["source"]

    def run(hour: int) -> Command:
        return ["run", monitor, "--window", day(REFERENCE_DAYS + hour / 24).isoformat()]

    yield "compare, 7 days with 2", ["compare", folder / "old.parquet", folder / "new.parquet"]
    yield "init", ["init", place["url"], "--table", place["table"], "-o", folder / f"{interface}.yaml"]
    yield "run, the first: learns 7 days", run(0)
    yield "run, 46 missed windows", run(46)
    yield "run, one window", run(47)
    yield "history, 48 windows", ["history", monitor, "--json"]
    yield "status", ["status"]
    yield "incidents", ["incidents"]
    for source, file in files.items():
        yield f"quality, 2 days, {source}", ["quality", file, *PERIOD]
    for source in files if interface == "command" else ["Postgres"]:
        yield f"replay, 7 + 2 days, {source}", ["replay", files[source], *PERIOD, "--json"]
    if interface == "command":
        yield "doctor: learns 7 days", ["doctor", monitor]
    yield "retrain, logistic regression", ["retrain", monitor, "--until", LIVE.isoformat()]
    scored = ["--version", "spia-1", "--out", folder / "scored.parquet"]
    yield "score, 7 days", ["score", monitor, folder / "old.parquet", *scored]


def functions(log: pd.DataFrame, columns: int) -> Iterator[tuple[str, Callable[[], object]]]:
    random, rows, names = np.random.default_rng(0), len(log), features(columns)
    frames = log.loc[log.ts < LIVE, names], log.loc[log.ts >= LIVE, names]
    yield "`monitoring.compare`", partial(monitoring.compare, *frames)
    yield "`monitoring.shadow_gate`", partial(monitoring.shadow_gate, shadow_log(random, 0.7, 0.01, rows))
    yield (
        "`monitoring.canary_gate`",
        partial(monitoring.canary_gate, canary_log(random).sample(rows, replace=True)),
    )
    yield "`monitoring.ab_test`", partial(monitoring.ab_test, ab_log(random, 0.07, units=rows))


def timed(url: str, folder: Path, rows_an_hour: int, columns: int) -> Iterator[tuple[str, str, float]]:
    folder.mkdir()
    log = payments(rows_an_hour, REFERENCE_DAYS + 2, columns)
    log.loc[log.ts >= day(REFERENCE_DAYS + 1.75), "amount"] *= 100
    sources = publish(log, columns, url, folder)
    for feature, function in functions(log, columns):
        yield feature, "python", min(timings(2, function))
    for interface, run in {"command": as_command, "python": in_python}.items():
        for feature, command in commands(sources, folder, interface):
            yield re.sub(r"\w+", r"`spia \g<0>`", feature, count=1), interface, seconds(run, command)


def main() -> None:
    options = parser_of(__doc__, rows=500, columns=50).parse_args()
    sizes = {"small": (50, 12), "large": (options.rows, options.columns)}
    for layer in (monitoring.workflows, monitoring.sources):
        for module in walk_packages(layer.__path__, f"{layer.__name__}."):
            import_module(module.name)
    cells: dict[str, dict[tuple[str, str], str]] = {}
    with throwaway_postgres() as (url, scratch):
        os.environ.update(SPIA_DATABASE_URL=url, SPIA_HOME=str(scratch))
        in_python(["status"])
        for size, shape in sizes.items():
            for feature, interface, taken in timed(url, scratch / size, *shape):
                cells.setdefault(feature, {})[size, interface] = duration(taken)
    places = [(size, interface) for size in sizes for interface in ("python", "command")]
    print(*(f"{size.title()}: {rows:,} rows an hour × {width}." for size, (rows, width) in sizes.items()))
    table = Table("Feature", *(f"{size.title()}, {interface}" for size, interface in places))
    for feature, row in cells.items():
        table.row(feature, *(row.get(place, "") for place in places))


if __name__ == "__main__":
    main()
