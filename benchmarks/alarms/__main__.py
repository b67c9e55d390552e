"""False alarms and detection delays on simulated traffic, with default settings."""

from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from statistics import mean, median

from threadpoolctl import threadpool_limits

from benchmarks.alarms.cases import CASES, SCENARIOS
from benchmarks.alarms.trial import Outcome, run_trial
from benchmarks.harness import TARGET, Table, at_most, parser_of


def main() -> None:
    parser = parser_of(__doc__, seeds=3, months=2, processes=2)
    parser.add_argument("scenarios", nargs="*", help="names, as in the tables; default: all")
    args = parser.parse_args()

    outcomes = {}
    table = Table("Traffic", "Months", "Windows flagged", "False alarms a month", *TARGET)
    with ProcessPoolExecutor(args.processes, initializer=threadpool_limits, initargs=(1,)) as pool:
        chosen = [s for s in SCENARIOS if s.name in args.scenarios or not args.scenarios]
        running = {
            s.name: pool.map(run_trial, repeat(s), range(args.seeds), repeat(args.months)) for s in chosen
        }
        for name, results in running.items():
            trials = outcomes[name] = list(results)
            months = args.seeds * args.months
            rate, flagged = sum(t.episodes for t in trials) / months, mean(t.flagged for t in trials)
            table.row(name, months, f"{flagged:.1%}", f"{rate:.2f}", *at_most(rate, 1))

    table = Table("Windows to detect", *(case.name for case in CASES))
    for name, trials in outcomes.items():
        table.row(name, *(_delay(trials, case.name) for case in CASES))


def _delay(trials: list[Outcome], case: str) -> str:
    """The median, and the worst where it is another."""
    delays = [trial.delays[case] for trial in trials]
    typical, worst = (
        "–" if delay == float("inf") else f"{delay:g}" for delay in (median(delays), max(delays))
    )
    return typical if typical == worst else f"{typical} ({worst})"


if __name__ == "__main__":
    main()
