"""What Airflow adds: starting, parsing, one run, and an hour's runs for a fleet. It starts a real stack.

python -m benchmarks.orchestration --monitors 200
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from monitoring.domain.settings.monitor import Monitor
from monitoring.sources.log import open_log
from monitoring.workflows.advancing import advance
from monitoring.workflows.measuring import measure_windows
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--monitors", type=int, default=200)
    count = parser.parse_args().monitors
    with TemporaryDirectory() as scratch:
        stack, fleet, now = Stack(Path(scratch, "home"), settings={}), Path(scratch, "fleet"), this_hour()
        try:
            started = datetime.now(UTC)
            stack.start()
            timings = {"`spia up`, from an empty home": (datetime.now(UTC) - started).total_seconds()}
            log = steady_log(now - DAY, now + 2 * HOUR, ROWS)
            log = log.assign(
                **{f"x{i}": log.age.sample(frac=1, random_state=i).to_numpy() for i in range(FEATURES)}
            )
            load_table(stack.database_url, "requests", log, index="ts")
            runs = [run_seconds(stack, one_hour_behind(stack, f"alone_{i}", now)) for i in range(3)]
            timings[f"One run on {ROWS:,} rows × {FEATURES}, queued to ended (median of 3)"] = (
                statistics.median(runs)
            )
            fleet.mkdir()
            for name in (f"fleet_{i}" for i in range(count)):
                (fleet / f"{name}.yaml").write_text(
                    json.dumps(one_hour_behind(stack, name, now), default=str)
                )
            timings[f"Parsing and serialising {count} monitors"] = parse_seconds(fleet)
            timings[f"One hour's runs of {count} monitors"] = fleet_seconds(stack, fleet, count)
        finally:
            stack.spia("down")
    print("| Work | Seconds |\n|---|---|")
    for work, seconds in timings.items():
        print(f"| {work} | {seconds:.1f} |")


if __name__ == "__main__":
    main()
