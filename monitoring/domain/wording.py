"""Numbers and lists as they stand in a sentence."""

from collections.abc import Sequence


def number(value: float, apart_from: float | None = None) -> str:
    """Three significant digits, or as many as it takes to differ from `apart_from`.

    Examples
    --------
    >>> number(5234.5678), number(0.012345), number(1e18), number(45.0012, apart_from=45.0)
    ('5,235', '0.0123', '1e+18', '45.001')
    """
    digits = max(3, len(f"{abs(value):.0f}")) if abs(value) < 1e12 else 3
    if apart_from is not None and apart_from != value:
        digits = next((d for d in range(digits, 17) if f"{value:.{d}g}" != f"{apart_from:.{d}g}"), 17)
    return f"{value + 0.0:,.{digits}g}"


def percent(share: float) -> str:
    """Two significant digits, or more where they would round to 100%.

    Examples
    --------
    >>> percent(0.6), percent(0.0042), percent(0.0), percent(0.998)
    ('60%', '0.42%', '0%', '99.8%')
    """
    return f"{share * 100:.2g}%" if share < 0.99 else f"{share * 100:.4g}%"


def listed(things: Sequence[object], most: int = 3) -> str:
    """The first few, and a count of the rest.

    Examples
    --------
    >>> listed("abcde")
    'a, b, c and 2 more'
    """
    rest = f" and {len(things) - most:,} more" if len(things) > most else ""
    return ", ".join(map(str, things[:most])) + rest
