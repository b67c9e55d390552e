"""Reading the frames that users hand to a gate."""

from datetime import timedelta

import numpy as np
import pandas as pd

from monitoring.domain.arrays import Bools, Floats
from monitoring.domain.errors import InputError
from monitoring.domain.gates import Arm

_TRUTH_VALUES = {"true": "1", "t": "1", "yes": "1", "false": "0", "f": "0", "no": "0"}


def with_columns(frame: pd.DataFrame, *names: str) -> pd.DataFrame:
    """The frame, once it is known to hold each of `names` once."""
    wanted = f"this gate takes a DataFrame with the columns {', '.join(names)}"
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{wanted}, but got a {type(frame).__name__}")
    if not len(frame):
        return pd.DataFrame(columns=names)
    for name in names:
        if (count := list(frame.columns).count(name)) != 1:
            raise InputError(f"{wanted}, but {name!r} is {'repeated' if count else 'missing'}")
    return frame.reset_index(drop=True)


def try_numbers(column: pd.Series) -> Floats | None:
    """Truth values become 0 and 1, and nulls NaN. None if the column holds other text."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    codes, values = pd.factorize(column)
    words = (str(value).strip().lower() for value in values)
    try:
        return np.array([*(float(_TRUTH_VALUES.get(word, word)) for word in words), np.nan])[codes]
    except ValueError:
        return None


def numbers(column: pd.Series) -> Floats:
    if (values := try_numbers(column)) is None:
        raise InputError(f"column {column.name!r} must hold numbers or truth values, but holds text")
    return values


def in_challenger_arm(arm: pd.Series) -> Bools:
    if len(unknown := arm[~arm.isin(list(Arm))]):
        raise InputError(f"column 'arm' must hold 'champion' or 'challenger', but holds {unknown.iloc[0]!r}")
    return (arm == Arm.CHALLENGER).to_numpy(bool)


def time_covered(frame: pd.DataFrame) -> timedelta | None:
    """From the first timestamp to the last. None without any."""
    if "timestamp" not in frame or (given := frame["timestamp"].dropna()).empty:
        return None
    try:
        if pd.api.types.is_numeric_dtype(given):
            times = pd.to_datetime(given, unit="s").dt.as_unit("ns")
        else:
            times = pd.to_datetime(given, utc=True, format="ISO8601")
    except (ValueError, TypeError, OverflowError):
        raise InputError(
            "column 'timestamp' must hold times, ISO 8601 text such as 2026-02-02T10:00:00Z, or Unix seconds"
        ) from None
    return None if pd.isna(times.max()) else timedelta(seconds=(times.max() - times.min()).total_seconds())
