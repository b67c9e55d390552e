"""Which version serves a unit. Services in other languages do the same from the view `spia.routing`."""

from hashlib import sha256
from typing import NamedTuple

from monitoring.domain.releases import Route


class Assignment(NamedTuple):
    version: str
    control: bool
    """The caller should leave this unit untreated, so that its outcome can be seen."""


def bucket(salt: str, unit: str) -> float:
    """A unit's place from 0 up to 1: the first four bytes of the SHA-256 of "salt:unit", over 2^32.

    Examples
    --------
    >>> round(bucket("r1", "42"), 4)
    0.1281
    """
    return int.from_bytes(sha256(f"{salt}:{unit}".encode(errors="replace")).digest()[:4]) / 2**32


def assign(route: Route, unit: str) -> Assignment:
    """A unit keeps its place, so raising the share moves nobody back to the champion."""
    challenger = route.challenger if bucket(route.salt, unit) < route.share else None
    # Salted by the monitor, not the release, so that the control slice stays the same through releases.
    control = bucket(f"control:{route.monitor}", unit) < route.control_share
    return Assignment(challenger or route.champion, control)
