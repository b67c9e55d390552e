"""What the sections of a monitor file have in common."""

import os
import re
from datetime import timedelta
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer, SecretStr, model_validator

from monitoring.domain.errors import InputError

_UNITS = {"w": 7 * 86_400, "d": 86_400, "h": 3_600, "m": 60, "s": 1}


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _suggest_nearest_key(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                (nearest,) = get_close_matches(str(key), cls.model_fields, n=1, cutoff=0)
                raise ValueError(f"unknown key {key!r}; did you mean {nearest!r}?")
        return given


def parse_duration(text: object) -> timedelta:
    """Read a number and a unit.

    Examples
    --------
    >>> parse_duration("90m")
    datetime.timedelta(seconds=5400)
    """
    if isinstance(text, timedelta):
        return text
    if not (match := re.fullmatch(r"(\d{1,8}(?:\.\d+)?) ?([wdhms])", str(text).strip().lower())):
        raise InputError(
            f"{text!r} is not a duration; write a number and a unit, such as 30s, 15m, 1h or 45d"
        )
    return timedelta(seconds=float(match[1]) * _UNITS[match[2]])


def format_duration(duration: timedelta) -> str:
    """The inverse of `parse_duration`, in the largest unit that fits, up to days.

    Examples
    --------
    >>> format_duration(timedelta(minutes=120))
    '2h'
    """
    seconds = duration.total_seconds()
    unit = next((unit for unit in "dhm" if seconds and seconds % _UNITS[unit] == 0), "s")
    return f"{seconds / _UNITS[unit]:.10g}{unit}"


Duration = Annotated[
    timedelta, BeforeValidator(parse_duration), PlainSerializer(format_duration, when_used="json")
]


def reveal(secret: SecretStr) -> str:
    """Fill in each ${VARIABLE}. Call it at the point of use, so that the value is never stored."""

    def value_of(match: re.Match[str]) -> str:
        if not (value := os.environ.get(match[1])):
            raise InputError(
                f"the monitor file uses ${{{match[1]}}}, but that environment variable is not set"
            )
        return value

    return re.sub(r"\$\{(\w+)\}", value_of, secret.get_secret_value())
