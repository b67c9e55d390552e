"""How well scores rank positives above negatives: ROC AUC, Gini, class KS, AUC-PR and the CAP curve."""

from dataclasses import dataclass

import numpy as np

from monitoring.domain.arrays import Array, Floats
from monitoring.stats.quality.intervals import Measured, Z, share


@dataclass(frozen=True)
class Ranking:
    """The weight of each class at each distinct score, highest score first. Every measure follows from it."""

    thresholds: Floats
    positives: Floats
    negatives: Floats
    caught: Floats
    """The weight of the positives at or above each threshold."""
    false_alarms: Floats
    """The same for the negatives."""
    positive_squares: Floats
    """Sums of squared weights, which the intervals need."""
    negative_squares: Floats

    @property
    def auc(self) -> Measured:
        """Ties count half. The variance is DeLong's."""
        p, n = self.caught[-1], self.false_alarms[-1]
        beaten = 1 - (self.false_alarms - self.negatives / 2) / n
        beaten_by = (self.caught - self.positives / 2) / p
        auc = float(self.positives @ beaten / p)
        variance = (
            self.positive_squares @ (beaten - auc) ** 2 / p**2
            + self.negative_squares @ (beaten_by - auc) ** 2 / n**2
        )
        return share(auc, variance, min(self._effective_positives, n**2 / self.negative_squares.sum()))

    @property
    def auc_pr(self) -> Measured:
        """Average precision. The interval is binomial in the positives (Boyd, Eng and Page, 2013)."""
        precision = self.caught / (self.caught + self.false_alarms)
        return share(float(self.positives @ precision / self.caught[-1]), 0, self._effective_positives)

    @property
    def ks(self) -> Measured:
        """The largest true positive rate less false positive rate."""
        recall, fallout = self.caught / self.caught[-1], self.false_alarms / self.false_alarms[-1]
        best = int(np.argmax(recall - fallout))
        variance = _variance_above(best, recall, self.positive_squares) / self.caught[-1] ** 2
        variance += _variance_above(best, fallout, self.negative_squares) / self.false_alarms[-1] ** 2
        ks, half = float(recall[best] - fallout[best]), Z * float(np.sqrt(variance))
        return Measured(ks, max(ks - half, 0.0), min(ks + half, 1.0))

    def cap(self, shares: Floats) -> Floats:
        """The share of all positives within each share of the rows, taken from the top score down."""
        rows = self.caught + self.false_alarms
        top = shares * rows[-1]
        # Inside the first run of tied scores the curve rises straight from the origin.
        return np.interp(top, rows, self.caught) * np.minimum(top / rows[0], 1) / self.caught[-1]

    @property
    def _effective_positives(self) -> float:
        return float(self.caught[-1] ** 2 / self.positive_squares.sum())


def rank(truth: Array, scores: Floats, weights: Floats | None = None) -> Ranking | None:
    """Sort once. None unless both classes are present.

    Parameters
    ----------
    truth
        1 for a positive and 0 for a negative. A probability in between gives the expected ranking.
    scores
        Finite; higher means more likely positive.
    weights
        Above zero.

    Examples
    --------
    >>> rank(np.array([0, 0, 1, 1]), np.array([0.1, 0.4, 0.4, 0.8])).auc.value
    0.875
    """
    if not len(scores):
        return None
    order = np.argsort(scores)[::-1]
    scores, positive = scores[order], truth[order].astype(np.float64)
    if weights is None:
        sums = [positive, 1 - positive]
    else:
        weights = weights[order]
        sums = [weights * positive, weights * (1 - positive)]
        sums += [weights * sums[0], weights * sums[1]]
    differs = scores[1:] != scores[:-1]
    if not differs.all():
        starts = np.append(0, np.flatnonzero(differs) + 1)
        scores, sums = scores[starts], [np.add.reduceat(column, starts) for column in sums]
    caught, false_alarms = sums[0].cumsum(), sums[1].cumsum()
    if not (caught[-1] > 0 and false_alarms[-1] > 0):
        return None
    return Ranking(scores, sums[0], sums[1], caught, false_alarms, sums[-2], sums[-1])


def gini(auc: Measured) -> Measured:
    """2 AUC − 1, which is also the accuracy ratio of the CAP curve."""
    return Measured(*(2 * end - 1 for end in auc))


def _variance_above(place: int, rates: Floats, squares: Floats) -> float:
    rate = rates[place]
    return float(squares[: place + 1].sum() * (1 - rate) ** 2 + squares[place + 1 :].sum() * rate**2)
