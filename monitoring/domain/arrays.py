"""Array types, and the stored form of objects that hold arrays: JSON beside raw buffers, never a pickle."""

from functools import cache
from io import BytesIO
from typing import Annotated, Any, TypeVar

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


def _set_aside(array: NDArray[Any], info: SerializationInfo[dict[str, NDArray[Any]]]) -> str:
    key = str(len(info.context))
    info.context[key] = array
    return key


def _take_back(key: str, info: ValidationInfo[dict[str, NDArray[Any]]]) -> NDArray[Any]:
    return info.context[key]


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
    arrays: dict[str, Any] = {}
    fields = _adapter(value.__class__).dump_json((value,), context=arrays)
    file = BytesIO()
    np.savez(file, fields=np.frombuffer(fields, np.uint8), allow_pickle=False, **arrays)
    return file.getvalue()


def unpack(kind: type[T], data: bytes) -> T:
    """The inverse of `pack`.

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
    with np.load(BytesIO(data)) as arrays:
        return _adapter(kind).validate_json(arrays["fields"].tobytes(), context=arrays)[0]
