"""How long work reports its progress to whoever started it."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

T = TypeVar("T")


class Progress(Protocol):
    """Passes `steps` through, and may show how many of `total` are done."""

    def __call__(self, steps: Iterable[T], description: str, total: int) -> Iterable[T]: ...


def silent(steps: Iterable[T], description: str, total: int) -> Iterable[T]:
    return steps
