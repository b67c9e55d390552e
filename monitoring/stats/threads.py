"""Work on several things at once. NumPy and Arrow release the GIL, so threads are enough."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

THREADS = min(os.cpu_count() or 1, 8)
WORTH_THREADS = 25_000
"""On shorter arrays, threads spend their time waiting for the GIL."""


def map_columns(work: Callable[[T], R], columns: Iterable[T], rows: int) -> list[R]:
    if rows < WORTH_THREADS:
        return list(map(work, columns))
    # A pool that outlived the call would not survive a fork, and Airflow forks.
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, columns))


@contextmanager
def meanwhile(work: Callable[[], R], worthwhile: bool) -> Iterator[Callable[[], R]]:
    """A function that gives the result of `work`, which starts at once in another thread if `worthwhile`."""
    if not worthwhile:
        yield work
        return
    # The limit is the whole process's: one thread must not lift it while the other relies on it.
    with single_threaded_blas(), ThreadPoolExecutor(1) as pool:
        yield pool.submit(work).result


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """For vectors and small matrices, on which BLAS's own threads spend far longer waiting than working."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
