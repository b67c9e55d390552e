"""What Airflow adds: starting, parsing, one run, and an hour's runs for a fleet. It starts a real stack.

python -m benchmarks.orchestration --monitors 200
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import TARGET, Table, at_most, duration, parser_of, seconds
from monitoring.domain.settings.monitor import Monitor
from monitoring.sources.log import open_log
from monitoring.workflows.runs.advancing import advance
from monitoring.workflows.runs.measuring import measure_windows
from tests.support.postgres import load_table
from tests.support.stack import Stack, wait_for
from tests.support.stack_monitors import DAY, HOUR, settings, steady_log, this_hour

ROWS, FEATURES = 2_000, 12
PARSE = """
import time
from airflow.dag_processing.dagbag import DagBag
from airflow.serialization.serialized_objects import DagSerialization
started = time.perf_counter()
bag = DagBag({folder!r})
assert bag.dags and not bag.import_errors
for dag in bag.dags.values():
    DagSerialization.to_dict(dag)
print(time.perf_counter() - started)
"""


def one_hour_behind(stack: Stack, name: str, now: datetime) -> dict:
    """A monitor that has its reference and all but its newest window, as it would in steady work."""
    content = settings(
        name,
        source={"url": stack.database_url, "table": "requests"},
        columns={
            "timestamp": "ts",
            "features": [f"x{i}" for i in range(FEATURES)],
            "score": "score",
            "label": "label",
        },
        reference={"start": now - DAY, "end": now - 2 * HOUR},
        settle="0s",
    )
    monitor = Monitor.model_validate(content)
    window = monitor.grid.window_at(now - 2 * HOUR)
    with open_log(monitor) as log:
        measure_windows(stack.engine, monitor, log, window, now)
    advance(stack.engine, monitor, window, now)
    return content


def run_seconds(stack: Stack, content: dict) -> float:
    run = stack.wait_for_run(stack.add_monitor(content))
    return (
        datetime.fromisoformat(run["end_date"]) - datetime.fromisoformat(run["queued_at"])
    ).total_seconds()


def fleet_seconds(stack: Stack, fleet: Path, count: int) -> float:
    def all_done() -> bool:
        time.sleep(2)
        runs = stack.api(
            "GET", "dags/~/dagRuns", dag_id_pattern="spia_monitor_fleet", state="success", limit=1
        )
        return runs["total_entries"] >= count

    started = time.perf_counter()
    shutil.copytree(fleet, stack.monitors, dirs_exist_ok=True)
    wait_for(all_done, "the fleet's runs", seconds=3_600)
    return time.perf_counter() - started


def parse_seconds(fleet: Path) -> float:
    script = PARSE.format(folder=str(Path(__file__).parents[1] / "dags"))
    environment = os.environ | {"SPIA_MONITORS": str(fleet), "AIRFLOW_HOME": str(fleet.with_name("parser"))}
    return float(
        subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split()[-1]
    )


def load_requests(stack: Stack, now: datetime) -> None:
    log = steady_log(now - DAY, now + 2 * HOUR, ROWS)
    features = np.random.default_rng(0).normal(size=(FEATURES, len(log)))
    load_table(
        stack.database_url, "requests", log.assign(**{f"x{i}": x for i, x in enumerate(features)}), "ts"
    )


def measure(stack: Stack, fleet: Path, count: int) -> None:
    table, now = Table("Work", "Time", *TARGET), this_hour()
    table.row("`spia up`, from an empty home", duration(seconds(stack.start)))
    load_requests(stack, now)
    run = statistics.median(run_seconds(stack, one_hour_behind(stack, f"alone_{i}", now)) for i in range(3))
    table.row(
        f"One run on {ROWS:,} rows × {FEATURES}, from queued to ended", duration(run), *at_most(run, 5, " s")
    )

    fleet.mkdir()
    for name in (f"fleet_{i}" for i in range(count)):
        (fleet / f"{name}.yaml").write_text(json.dumps(one_hour_behind(stack, name, now), default=str))
    parse = parse_seconds(fleet)
    table.row(f"Parsing and serialising {count} monitors", duration(parse), *at_most(parse, 5, " s"))
    hour = fleet_seconds(stack, fleet, count)
    table.row(f"One hour's runs of {count} monitors", duration(hour), *at_most(hour, 900 * count / 200, " s"))


def main() -> None:
    count = parser_of(__doc__, monitors=200).parse_args().monitors
    with TemporaryDirectory() as scratch:
        stack = Stack(Path(scratch, "home"), settings={})
        try:
            measure(stack, Path(scratch, "fleet"), count)
        finally:
            stack.spia("down")


if __name__ == "__main__":
    main()
