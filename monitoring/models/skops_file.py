"""scikit-learn objects as skops files, which run no code of their own when they are loaded."""

from typing import Any
from zipfile import ZIP_DEFLATED

from monitoring.domain.errors import RefusedError

_TRUSTED = (
    "numpy.dtype",
    "sklearn.calibration._",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.neural_network._stochastic_optimizers.",
    "sklearn.tree._tree.Tree",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGB",
)
"""Parts of ordinary estimators that skops does not trust by itself."""


def dump(value: Any) -> bytes:
    import skops.io

    return skops.io.dumps(value, compression=ZIP_DEFLATED, compresslevel=1)


def load(data: bytes) -> Any:
    import skops.io

    types = skops.io.get_untrusted_types(data=data)
    if unknown := [name for name in types if not name.startswith(_TRUSTED)]:
        raise RefusedError(
            f"the model holds {', '.join(unknown[:3])}, and Spia runs only scikit-learn's and XGBoost's own "
            "code; serve it yourself, and register it with `spia models add --external`"
        )
    return skops.io.loads(data, trusted=types)
