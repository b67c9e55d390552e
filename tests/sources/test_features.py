from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitoring.domain.columns import Kind
from monitoring.domain.errors import InputError
from monitoring.sources.features import as_features


def test_a_frame_becomes_numbers_and_text():
    frame = pd.DataFrame(
        {
            "n": pd.array([1, None], "Int64"),
            "flag": pd.array([True, None], "boolean"),
            "level": pd.Categorical(["a", None]),
            "band": pd.cut([1, np.nan], [0, 2]),
            "price": [Decimal("0.1"), None],
            "mixed": [7.0, "x"],
            "gaps": pd.Series(["a", pd.NA], dtype=object),
            "day": [date(1970, 1, 3), None],
            "wait": pd.to_timedelta(["2s", None]),
            3: [np.inf, np.nan],
        }
    )

    first, second = as_features(frame).to_pylist()

    assert list(first.values()) == [1.0, "true", "a", "(0, 2]", 0.1, "7", "a", 2.0, 2.0, np.inf]
    assert second == dict.fromkeys(first) | {"mixed": "x"}


@given(st.integers(-(2**53), 2**53))
def test_a_code_is_the_same_text_in_every_type(code):
    record = {"int": code, "float": float(code), "decimal": Decimal(code), "text": str(code)}
    assert as_features([record], categorical=record).to_pylist() == [dict.fromkeys(record, str(code))]


@given(
    st.lists(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text("ab1.", max_size=3), min_size=1
    )
)
def test_a_value_is_the_same_alone_and_in_a_mixed_batch(values):
    kinds = {"number": Kind.NUMERIC, "level": Kind.CATEGORICAL}
    records = [dict.fromkeys(kinds, value) for value in values]

    alone = pa.concat_tables(as_features([record], kinds=kinds) for record in records)

    assert as_features(records, kinds=kinds).to_pylist() == alone.to_pylist()


def test_kinds_read_a_request_as_training_read_the_log():
    request = {"Amount": "12.5", "day": "1970-01-03", "age": "unknown", "shop": 7, "extra": 1}
    kinds = dict.fromkeys(["amount", "day", "age"], Kind.NUMERIC) | {"shop": Kind.CATEGORICAL}
    assert as_features([request], kinds=kinds).to_pylist() == [
        {"amount": 12.5, "day": 2, "age": None, "shop": "7"}
    ]


def test_bad_input_is_named():
    with pytest.raises(InputError, match="no column 'amont'; did you mean 'amount'"):
        as_features({"amount": [1]}, ["amont"])
    with pytest.raises(InputError, match="two columns are named 'a'"):
        as_features(pd.DataFrame([[1, 2]], columns=["a", "a"]))
    with pytest.raises(InputError, match="but got a Series"):
        as_features(pd.Series([1]))


def test_features_are_also_found_among_the_keys_of_a_json_column():
    exported = {"city": ["Basel", "Bern"], "payload": ['{"km": 2, "city": "x"}', '{"km": 3.5}']}

    assert as_features(exported, ["km", "city"]).to_pydict() == {"km": [2, 3.5], "city": ["Basel", "Bern"]}
    with pytest.raises(InputError, match="no column 'miles'"):
        as_features(exported, ["km", "miles"])
