"""Why a model errs: the error of its refits, split into bias and variance."""

import numpy as np

from monitoring.domain.arrays import Floats, Ints
from monitoring.domain.training import SquaredParts, ZeroOneParts


def zero_one_parts(predictions: Ints, truth: Ints, weights: Floats | None = None) -> ZeroOneParts:
    """The main prediction is the mode. Straying from it harms a row that it gets right, and may help another.

    Parameters
    ----------
    predictions
        Class codes, refits by rows.

    Examples
    --------
    >>> zero_one_parts(np.array([[1, 0], [1, 0], [1, 0], [0, 1]]), np.array([1, 1]))
    ZeroOneParts(error=0.5, bias=0.5, harmful_variance=0.125, helpful_variance=0.125)

    References
    ----------
    Domingos (2000), A unified bias-variance decomposition for zero-one and squared loss, AAAI.
    """
    votes = np.stack([(predictions == code).sum(axis=0) for code in range(predictions.max() + 1)])
    main = votes.argmax(axis=0)
    biased, strays, right = main != truth, predictions != main, predictions == truth

    def mean(per_row: Floats) -> float:
        return float(np.average(per_row, weights=weights))

    return ZeroOneParts(
        error=mean((~right).mean(axis=0)),
        bias=mean(biased),
        harmful_variance=mean(~biased * strays.mean(axis=0)),
        helpful_variance=mean(biased * (strays & right).mean(axis=0)),
    )


def squared_parts(outputs: Floats, truth: Floats, weights: Floats | None = None) -> SquaredParts:
    """With one label a row, bias² and noise cannot be told apart, so their sum is given.

    Parameters
    ----------
    outputs
        Refits by rows by columns: probabilities, or a regression's values.
    truth
        Rows by columns.

    Examples
    --------
    >>> squared_parts(np.array([[[0.0]], [[1.0]]]), np.array([[1.0]]))
    SquaredParts(error=0.5, bias_and_noise=0.25, variance=0.25)
    """

    def mean(per_column: Floats) -> float:
        return float(np.average(per_column.sum(axis=1), weights=weights))

    return SquaredParts(
        error=mean(((outputs - truth) ** 2).mean(axis=0)),
        bias_and_noise=mean((outputs.mean(axis=0) - truth) ** 2),
        variance=mean(outputs.var(axis=0)),
    )
