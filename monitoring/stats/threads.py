"""Work on several columns at once. NumPy, Arrow and XGBoost release the GIL, so threads are enough."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

THREADS = min(os.cpu_count() or 1, 8)
WORTH_THREADS = 20_000
"""On shorter arrays, threads spend their time waiting for the GIL."""


def map_columns(work: Callable[[T], R], columns: Iterable[T], rows: int) -> list[R]:
    if rows < WORTH_THREADS:
        return list(map(work, columns))
    # A pool that outlived the call would not survive a fork, and Airflow forks.
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, columns))
