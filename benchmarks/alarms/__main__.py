"""False alarms and detection delays on simulated traffic, with default settings.

python -m benchmarks.alarms [--seeds 3] [--months 2] [SCENARIO ...]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from statistics import mean, median

from threadpoolctl import threadpool_limits

from benchmarks.alarms.cases import CASES, SCENARIOS
from benchmarks.alarms.trial import Outcome, run_trial


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help="names, as in the tables; default: all")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--months", type=int, default=2, help="of healthy traffic for each seed")
    parser.add_argument("--processes", type=int, default=2)
    args = parser.parse_args()

    outcomes = {}
    print("| Traffic | Months | False alarms a month | Windows flagged |\n|---|--:|--:|--:|")
    with ProcessPoolExecutor(args.processes, initializer=threadpool_limits, initargs=(1,)) as pool:
        chosen = [s for s in SCENARIOS if s.name in args.scenarios or not args.scenarios]
        running = {
            s.name: pool.map(run_trial, repeat(s), range(args.seeds), repeat(args.months)) for s in chosen
        }
        for name, results in running.items():
            trials = outcomes[name] = list(results)
            months = args.seeds * args.months
            rate, flagged = sum(t.episodes for t in trials) / months, mean(t.flagged for t in trials)
            print(f"| {name} | {months} | {rate:.2f} | {flagged:.1%} |", flush=True)

    print(f"\n| Windows to detect | {' | '.join(case.name for case in CASES)} |\n|---|{'--:|' * len(CASES)}")
    for name, trials in outcomes.items():
        print(f"| {name} | {' | '.join(_delay(trials, case.name) for case in CASES)} |")


def _delay(trials: list[Outcome], case: str) -> str:
    """The median, and the worst where it is another."""
    delays = [trial.delays[case] for trial in trials]
    typical, worst = (
        "–" if delay == float("inf") else f"{delay:g}" for delay in (median(delays), max(delays))
    )
    return typical if typical == worst else f"{typical} ({worst})"


if __name__ == "__main__":
    main()
