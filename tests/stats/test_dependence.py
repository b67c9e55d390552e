import numpy as np
import pyarrow as pa
import pytest

from monitoring.stats.dependence import Correlations
from monitoring.stats.row_sample import RowSample


def correlations(**columns):
    return Correlations.of(RowSample.of(pa.table(columns)))


def test_the_pair_that_moved_is_named_whatever_its_units():
    a, b, c, d = np.random.default_rng(0).normal(size=(4, 4000))
    before = correlations(a=a, b=np.exp(5 * (0.8 * a + 0.6 * b)), c=c)

    (pair,) = before.most_moved(correlations(a=a, b=np.exp(5 * d), c=c), 1)

    assert pair == ("a", "b", pytest.approx(0.8, abs=0.03), pytest.approx(0, abs=0.05))


def test_columns_that_go_missing_together_are_not_correlated():
    a, b = np.random.default_rng(0).normal(size=(2, 4000))
    a[:1500] = b[:1500] = np.nan

    assert correlations(a=a, b=b).matrix[0, 1] == pytest.approx(0, abs=0.05)
