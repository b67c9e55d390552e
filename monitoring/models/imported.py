"""A team's own scikit-learn estimator, which takes a DataFrame of the features."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from monitoring.domain.arrays import Floats
from monitoring.domain.errors import InputError
from monitoring.models import skops_file


@dataclass(frozen=True)
class Imported:
    estimator: Any
    columns: list[int]
    """The columns of its probabilities to give, in the card's order. Empty in a regression."""
    spelt: list[str]
    """Features that it knows as booleans or numbers, and that Spia holds as text."""

    @classmethod
    def load(cls, data: bytes) -> Self:
        return cls(**skops_file.load(data))

    def predict(self, features: pa.Table) -> Floats:
        import pandas as pd

        # On a request's few rows, threads cost more than the copying that they share.
        frame = features.to_pandas(use_threads=False)
        for name in self.spelt:
            frame[name] = pd.to_numeric(frame[name].replace({"true": "1", "false": "0"}), errors="coerce")
        given = frame if hasattr(self.estimator, "feature_names_in_") else frame.to_numpy()
        try:
            if self.columns:
                return np.asarray(self.estimator.predict_proba(given), np.float64)[:, self.columns]
            return np.asarray(self.estimator.predict(given), np.float64).reshape(len(frame), 1)
        except (ValueError, TypeError, KeyError) as error:
            # The rest of such a message may quote a row's values.
            cause = re.split(r"""[\n:\['"]""", str(error))[0].strip()
            raise InputError(
                f"the model cannot score these rows ({cause}); it must take every level and null "
                "that the monitor's features can hold"
            ) from None

    def dump(self) -> bytes:
        return skops_file.dump(vars(self))
