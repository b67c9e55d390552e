from dataclasses import dataclass

import numpy as np
import pytest

from monitoring.domain.arrays import Array, pack, unpack


@dataclass
class Holder:
    arrays: list[Array]


def test_arrays_of_any_type_shape_and_layout_come_back_equal_aligned_and_writable():
    arrays = [
        np.array([True, False, True]),
        np.arange(6.0).reshape(2, 3).T,
        np.arange(9, dtype=np.int8)[::2],
        np.array(["2026-01-01", "NaT"], "datetime64[us]"),
        np.array(["a", "été"]),
        np.array(2.5),
        np.zeros((24, 0)),
    ]

    found = unpack(Holder, pack(Holder(arrays))).arrays

    for before, after in zip(arrays, found, strict=True):
        np.testing.assert_array_equal(after, before, strict=True)
        assert after.flags.aligned
        assert after.flags.writeable


def test_objects_are_neither_packed_nor_unpacked():
    forged = pack(Holder([np.zeros(1)])).replace(b'"<f8"', b'"|O8"')

    with pytest.raises(ValueError, match="array of references"):
        pack(Holder([np.array([print])]))
    with pytest.raises(ValueError, match="OBJECT array"):
        unpack(Holder, forged)
