import json

import pyarrow as pa
import pytest

from monitoring.sources import documents


@pytest.mark.parametrize("values_at_a_time", [1, 100])
@pytest.mark.parametrize(
    ("logged", "read"),
    [
        ([True, None, False], ["true", None, "false"]),
        ([True, 2, 2.5], ["true", "2", "2.5"]),
        ([1, None, 2.5], [1.0, None, 2.5]),
        ([2**60 + 1, None], [2**60 + 1, None]),
        ([["a"], {"b": 1}], ['["a"]', '{"b": 1}']),
    ],
)
def test_a_key_has_one_type_however_the_rows_are_split(monkeypatch, values_at_a_time, logged, read):
    monkeypatch.setattr(documents, "_VALUES_AT_A_TIME", values_at_a_time)
    column = pa.chunked_array([[json.dumps({"key": value}) for value in logged]])

    assert documents.unpack_documents(column, ["key"])[0]["key"].to_pylist() == read


def test_a_parquet_map_holds_keys_too():
    column = pa.chunked_array([[[("key", 1.5)], None]], pa.map_(pa.string(), pa.float64()))

    assert documents.unpack_documents(column, ["key"])[0]["key"].to_pylist() == [1.5, None]
