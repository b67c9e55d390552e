"""Finding the columns that hold a probability for each of several classes."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from monitoring.sources.values import Column, as_floats, is_quantity

_WORD = "probability|proba|prob|score|p"
_NAME = re.compile(rf"(?:{_WORD})[_ ](.+)|(.+)[_ ](?:{_WORD})", re.IGNORECASE)


def find_class_scores(columns: Mapping[str, Column]) -> dict[str, str]:
    """The class in each such column's name, by column. Only three or more that add up to 1 count."""
    found = {
        name: match[1] or match[2]
        for name, column in columns.items()
        if (match := _NAME.fullmatch(name)) and is_quantity(column.type)
    }
    if len(found) < 3:
        return {}
    totals = np.sum([as_floats(columns[name]) for name in found], axis=0)
    return found if np.isclose(totals, 1, atol=0.02).mean() > 0.5 else {}


def by_class(found: Mapping[str, str], classes: Iterable[str]) -> dict[str, str]:
    """The column of each class, which is spelt as the log spells it.

    Examples
    --------
    >>> by_class({"prob_vip_other": "vip_other"}, ["billing", "VIP/other"])
    {'VIP/other': 'prob_vip_other'}
    """
    spellings = {_letters(name): name for name in classes}
    return {spellings.get(_letters(name), name): column for column, name in found.items()}


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()
