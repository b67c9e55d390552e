"""Two models on the same rows: McNemar's table, and the evidence in their paired gains."""

from dataclasses import dataclass
from math import sqrt
from typing import Self

import numpy as np
from scipy.special import bdtr

from monitoring.domain.arrays import Floats
from monitoring.domain.gates import McNemarTable
from monitoring.policy.gates.evidence import evidence_positive

_PATIENCE = 8  # Models that differ enough to matter show it within some hundred disagreements.


def mcnemar(both_wrong: int, only_champion: int, only_challenger: int, both_right: int) -> McNemarTable:
    """The table with its exact two-sided p.

    Examples
    --------
    >>> [round(mcnemar(0, b, c, 0).p_value, 6) for b, c in [(0, 0), (4, 4), (0, 5), (0, 6)]]
    [1.0, 1.0, 0.0625, 0.03125]
    """
    tail = bdtr(min(only_champion, only_challenger), only_champion + only_challenger, 0.5)
    return McNemarTable(
        both_right=both_right,
        only_champion=only_champion,
        only_challenger=only_challenger,
        both_wrong=both_wrong,
        p_value=1.0 if abs(only_champion - only_challenger) <= 1 else 2 * tail,
    )


@dataclass(frozen=True)
class Lead:
    """How far the challenger is ahead. Between equal models each row's gain is as likely as its negative."""

    z: float
    size: float
    """The effective number of rows on which the models differ: a few heavy rows count as few."""

    @classmethod
    def of(cls, gains: Floats) -> Self:
        if not gains.any():
            return cls(0.0, 0.0)
        gains = gains / np.abs(gains).max()
        squares = gains**2
        return cls(float(gains.sum() / sqrt(squares.sum())), float(squares.sum() ** 2 / (squares**2).sum()))

    def evidence_better(self, growth: float = 1) -> float:
        """As it would stand with `growth` times as many rows like these."""
        return evidence_positive(self.z * sqrt(growth), self.size * growth, _PATIENCE)

    def evidence_worse(self, growth: float = 1) -> float:
        return Lead(-self.z, self.size).evidence_better(growth)
