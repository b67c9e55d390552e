"""Finding a column whose header was saved in another case or spacing."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from unicodedata import normalize

from monitoring.domain.errors import InputError
from monitoring.domain.wording import listed


def simplified(name: str) -> str:
    """What is left of a name once case and spacing are set aside.

    Examples
    --------
    >>> simplified(" Latency MS")
    'latency_ms'
    """
    return re.sub(r"[\s_]+", "_", normalize("NFKC", name).strip().casefold())


def match_columns(wanted: Iterable[str], present: Collection[str]) -> dict[str, str]:
    """The present column for each wanted name that has one: itself, else its only other spelling."""
    wanted, exact = list(wanted), set(present)
    spellings: dict[str, list[str]] = {}
    for name in exact.difference(wanted):
        spellings.setdefault(simplified(name), []).append(name)
    candidates = {name: [name] if name in exact else spellings.get(simplified(name), []) for name in wanted}
    return {name: found[0] for name, found in candidates.items() if len(found) == 1}


def no_such_column(missing: list[str], present: Collection[str], where: str) -> InputError:
    nearest = get_close_matches(missing[0], set(present), n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"it has {_listed(present)}"
    return InputError(f"{where} has no column {_listed(missing)}; {hint}")


def _listed(names: Iterable[str]) -> str:
    return listed([*map(repr, names)], most=20)
