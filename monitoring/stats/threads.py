"""Work on several columns at once. NumPy and Arrow release the GIL, so threads are enough."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

THREADS = min(os.cpu_count() or 1, 8)
WORTH_THREADS = 10_000
"""On shorter arrays, threads spend their time waiting for the GIL."""


def map_columns(work: Callable[[T], R], columns: Iterable[T], rows: int) -> list[R]:
    if rows < WORTH_THREADS:
        return list(map(work, columns))
    # A pool that outlived the call would not survive a fork, and Airflow forks.
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, columns))


def single_threaded_blas() -> AbstractContextManager[object]:
    """For small matrices. On a busy machine BLAS's own threads spend far longer waiting than working."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
