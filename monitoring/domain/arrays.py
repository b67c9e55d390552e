"""Array types, and the stored form of objects that hold arrays: JSON beside raw buffers, never a pickle."""

from functools import cache
from io import BytesIO
from math import prod
from typing import Annotated, Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    TypeAdapter,
    ValidationInfo,
)

T = TypeVar("T")

_Place = tuple[str, tuple[int, ...], int]
"""An array's type, its shape, and where its buffer starts."""
_ALIGNMENT = _TRAILER = 8


def _set_aside(array: NDArray[Any], info: SerializationInfo[BytesIO]) -> _Place:
    buffers = info.context
    buffers.write(bytes(-buffers.tell() % _ALIGNMENT))
    start = buffers.tell()
    # The view refuses arrays of objects.
    buffers.write(np.ascontiguousarray(array).ravel().view(np.uint8).data)
    return array.dtype.str, array.shape, start


def _take_back(place: _Place, info: ValidationInfo[memoryview]) -> NDArray[Any]:
    dtype, shape, start = place
    return np.frombuffer(info.context, dtype, prod(shape), start).reshape(shape)


_SET_ASIDE, _TAKE_BACK = PlainSerializer(_set_aside), PlainValidator(_take_back)

Array = Annotated[NDArray[Any], _TAKE_BACK, _SET_ASIDE]
Floats = Annotated[NDArray[np.float64], _TAKE_BACK, _SET_ASIDE]
Ints = Annotated[NDArray[np.int64], _TAKE_BACK, _SET_ASIDE]
Bools = Annotated[NDArray[np.bool_], _TAKE_BACK, _SET_ASIDE]
Times = Annotated[NDArray[np.datetime64], _TAKE_BACK, _SET_ASIDE]
"""Microseconds in UTC; NaT where unknown."""


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    # A dataclass takes a config only from a type that holds it, hence the tuple.
    return TypeAdapter(tuple[kind], config=ConfigDict(ser_json_inf_nan="constants"))


def pack(value: Any) -> bytes:
    """Serialise a dataclass whose arrays are annotated with the types of this module."""
    file = BytesIO()
    fields = _adapter(value.__class__).dump_json((value,), context=file)
    file.write(fields + len(fields).to_bytes(_TRAILER))
    return file.getvalue()


def unpack(kind: type[T], data: bytes | memoryview) -> T:
    """The inverse of `pack`. Given a writable view, the arrays share its memory.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> @dataclass
    ... class Bins:
    ...     edges: Floats
    ...     top: float
    >>> unpack(Bins, pack(Bins(np.array([0.1, np.inf]), np.inf)))
    Bins(edges=array([0.1, inf]), top=inf)
    """
    view = memoryview(bytearray(data) if memoryview(data).readonly else data)
    fields = view[-_TRAILER - int.from_bytes(view[-_TRAILER:]) : -_TRAILER]
    return _adapter(cast(Any, kind)).validate_json(bytes(fields), context=view)[0]
