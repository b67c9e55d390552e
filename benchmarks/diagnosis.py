"""How often the diagnosis names the right cause: `python -m benchmarks.diagnosis [--seeds N] [--task T]`."""

import argparse
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.shifts import CHANGES, Change, World
from monitoring.domain.diagnosis import Cause

HOURS = 12


@dataclass(frozen=True)
class Trial:
    change: Change
    causes: list[Cause | None]
    """One for each hour after the change; None while nothing is alarming."""

    @property
    def right(self) -> bool:
        return self.causes[-1] is self.change.cause

    @property
    def alarming(self) -> list[Cause]:
        return [cause for cause in self.causes if cause]


def run(world: World, folder: Path) -> list[Trial]:
    changes = [one for one in CHANGES if world.task != "regression" or one.cause is not Cause.LABEL_SHIFT]
    return [
        Trial(change, [result.diagnosis and result.diagnosis.cause for result in results])
        for change, results in zip(changes, world.live_through(changes, HOURS, folder), strict=True)
    ]


def line(name: str, trials: list[Trial]) -> str:
    hours = [(cause, trial.change.cause) for trial in trials for cause in trial.alarming]
    right = sum(cause is true for cause, true in hours) / max(len(hours), 1)
    unknown = sum(cause is Cause.NOT_YET_KNOWN for cause, _ in hours) / max(len(hours), 1)
    delays = [trial.causes.index(trial.alarming[0]) + 1 for trial in trials if trial.alarming]
    delay = f"{median(delays):g} h" if delays else "never"
    at_the_end = f"{sum(trial.right for trial in trials)} of {len(trials)}"
    return f"| {name} | {at_the_end} | {right:.0%} | {unknown:.0%} | {delay} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument(
        "--task", choices=["binary", "decisions", "multiclass", "regression"], default="binary"
    )
    parser.add_argument("--rows", type=int, default=300, help="an hour")
    options = parser.parse_args()
    groups = defaultdict(list)
    for seed in range(options.seeds):
        with TemporaryDirectory() as folder:
            for trial in run(World(seed, options.task, options.rows), Path(folder)):
                groups[f"{trial.change.cause}: {trial.change.name}"].append(trial)
    groups["all"] = [trial for trials in groups.values() for trial in trials]
    print(f"| Change | Right after {HOURS} h | Alarming hours right | Not yet known | First alarm |")
    print("|---|---|---|---|---|")
    for name, trials in groups.items():
        print(line(name, trials))


if __name__ == "__main__":
    main()
