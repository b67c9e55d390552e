"""What the benchmarks share: options, clocks, Markdown tables and a throwaway Postgres."""

import argparse
import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from monitoring.store.embedded.server import Server

SPIA = Path(sys.executable).with_name("spia")
TARGET = ("Target", "Met")
"""The headers of the two cells that `at_most` and `at_least` give."""


def parser_of(description: str | None, **sizes: int) -> argparse.ArgumentParser:
    """With an option for each size."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="default: %(default)s")
    return parser


class Table:
    """Prints each row as it comes, since the next may take minutes."""

    def __init__(self, *headers: str) -> None:
        self._width = len(headers)
        print()
        self.row(*headers)
        print("|---" * self._width + "|")

    def row(self, *cells: object) -> None:
        print("|", " | ".join(map(str, [*cells, *[""] * (self._width - len(cells))])), "|", flush=True)


def at_most(value: float, limit: float, unit: str = "") -> tuple[str, str]:
    return f"≤ {limit:g}{unit}", met(value <= limit)


def at_least(value: float, limit: float, unit: str = "") -> tuple[str, str]:
    return f"≥ {limit:g}{unit}", met(value >= limit)


def met(whether: bool) -> str:
    return "yes" if whether else "**no**"


def duration(seconds: float) -> str:
    if seconds >= 0.1:
        return f"{seconds:.{2 if seconds < 10 else 1}f} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-4 else f"{seconds * 1e6:.3g} µs"


def seconds(job: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - started


def timings(repeats: int, job: Callable[..., Any], *arguments: Any) -> list[float]:
    return [seconds(job, *arguments) for _ in range(repeats)]


def alone(job: Callable[..., Any], *arguments: Any) -> Any:
    """In a new process, so that its peak of memory is its own."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(job, *arguments).result()


def peak_bytes() -> int:
    """The most memory that this process has ever held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


@contextmanager
def throwaway_postgres() -> Iterator[tuple[str, Path]]:
    """Its URL, and a folder that goes with it."""
    with TemporaryDirectory() as scratch:
        server = Server(Path(scratch))
        try:
            yield server.ensure_running(), Path(scratch)
        finally:
            server.stop()
