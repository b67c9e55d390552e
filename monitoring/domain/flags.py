"""A flag is one column however it is spelled, and each tool that saves it has its own way."""

from collections.abc import Collection

Spelling = tuple[str, str] | tuple[float, float]
"""False, then true."""

WORDS = (("false", "true"), ("f", "t"), ("0", "1"))
NUMBERS = (0.0, 1.0)


def spelling_of(values: Collection[str | float]) -> Spelling | None:
    """None unless a column with these distinct values is a flag.

    Examples
    --------
    >>> spelling_of(["true"]), spelling_of([1.0, 0.0]), spelling_of(["f", "m"])
    (('false', 'true'), (0.0, 1.0), None)
    """
    return next((pair for pair in (*WORDS, NUMBERS) if values and all(v in pair for v in values)), None)
