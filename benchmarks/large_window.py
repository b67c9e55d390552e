"""Time and peak memory of `monitoring.compare` on a very long window, beside one a tenth as long.

python -m benchmarks.large_window [--rows 5000000] [--columns 50]
"""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import monitoring
from benchmarks.tables import normal

REFERENCE_ROWS = 200_000


def measure(rows: int, columns: int) -> tuple[float, float, int]:
    """Seconds, CPU seconds, and the most bytes that the whole process ever held, its tables included."""
    random = np.random.default_rng(0)
    reference, current = normal(random, REFERENCE_ROWS, columns), normal(random, rows, columns)
    monitoring.compare(reference[:100], current[:100])
    started, cpu = time.perf_counter(), time.process_time()
    monitoring.compare(reference, current)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - started, time.process_time() - cpu, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--columns", type=int, default=50)
    options = parser.parse_args()
    print("| Window | Time | CPU time | Peak memory | Of the raw values |\n|---|---|---|---|---|")
    for rows in (options.rows // 10, options.rows):
        with ProcessPoolExecutor(1) as fresh:
            seconds, cpu, peak = fresh.submit(measure, rows, options.columns).result()
        share = peak / (rows * options.columns * 8)
        figures = f"{seconds:.2f} s | {cpu:.2f} s | {peak / 1e9:.2f} GB | {share:.2f}×"
        print(f"| {rows:,} × {options.columns} | {figures} |")


if __name__ == "__main__":
    main()
