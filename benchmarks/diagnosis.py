"""How often the diagnosis names the right cause."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import Table, parser_of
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


def cells(trials: list[Trial]) -> tuple[str, ...]:
    hours = [(cause, trial.change.cause) for trial in trials for cause in trial.alarming]
    right = sum(cause is true for cause, true in hours) / max(len(hours), 1)
    unknown = sum(cause is Cause.NOT_YET_KNOWN for cause, _ in hours) / max(len(hours), 1)
    delays = [trial.causes.index(trial.alarming[0]) + 1 for trial in trials if trial.alarming]
    delay = f"{median(delays):g} h" if delays else "never"
    at_the_end = f"{sum(trial.right for trial in trials)} of {len(trials)}"
    return at_the_end, f"{right:.0%}", f"{unknown:.0%}", delay


def main() -> None:
    parser = parser_of(__doc__, seeds=10, rows=300)
    parser.add_argument(
        "--task", choices=["binary", "decisions", "multiclass", "regression"], default="binary"
    )
    options = parser.parse_args()
    groups = defaultdict(list)
    for seed in range(options.seeds):
        with TemporaryDirectory() as folder:
            for trial in run(World(seed, options.task, options.rows), Path(folder)):
                groups[f"{trial.change.cause}: {trial.change.name}"].append(trial)
    groups["all"] = [trial for trials in groups.values() for trial in trials]
    table = Table("Change", f"Right after {HOURS} h", "Alarming hours right", "Not yet known", "First alarm")
    for name, trials in groups.items():
        table.row(name, *cells(trials))


if __name__ == "__main__":
    main()
