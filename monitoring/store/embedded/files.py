"""Files that hold a secret, and locks that the kernel lets go of when their holders die."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def write_private(path: Path, text: str) -> None:
    """Replace `path` in one step with a file that only this user can read."""
    draft = path.with_name(f".{path.name}.new")
    draft.touch(mode=0o600)
    draft.write_text(text)
    draft.replace(path)


def kept_secret(path: Path) -> str:
    """The random secret in `path`, made on first use."""
    if not path.exists():
        write_private(path, secrets.token_hex(32))
    return path.read_text()


@contextmanager
def opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def turn_at(folder: Path) -> Iterator[None]:
    """Wait until no other process or thread is having its turn."""
    with opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def try_lock(descriptor: int) -> bool:
    """The lock lasts until every process that has inherited the descriptor closes it or dies."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(folder: Path) -> bool:
    if not folder.exists():
        return False
    with opened(folder) as descriptor:
        return not try_lock(descriptor)
