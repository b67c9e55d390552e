"""Run benchmarks one after another, and print their tables as Markdown.

With no NAME it runs all but the long ones. `python -m benchmarks.NAME --help` shows a benchmark's sizes.
"""

import subprocess
import sys

from benchmarks.harness import duration, parser_of, seconds

QUICK = ("peers", "classifier_power", "features", "runs", "sources", "large_window", "quality", "serving")
LONG = ("pages", "orchestration", "retraining", "alarms", "diagnosis", "gates")


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"{', '.join(QUICK)}\nlong: {', '.join(LONG)}"
    )
    names = parser.parse_args().names or QUICK
    if unknown := [name for name in names if name not in (*QUICK, *LONG)]:
        parser.error(f"there is no benchmark {unknown[0]!r}; --help lists them")
    failed = []
    for name in names:
        print(f"\n## {name}", flush=True)
        try:
            # A process for each, so that none inherits another's memory, threads or imports.
            taken = seconds(subprocess.check_call, [sys.executable, "-m", f"benchmarks.{name}"])
            print(f"\n`python -m benchmarks.{name}` took {duration(taken)}.", flush=True)
        except subprocess.CalledProcessError:
            failed.append(name)
    if failed:
        sys.exit(f"did not finish: {', '.join(failed)}")


if __name__ == "__main__":
    main()
