"""Times, however they are spelt: one format for the whole column, or a message that it is ambiguous."""

import re
import warnings
from datetime import UTC, tzinfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitoring.domain.arrays import Times
from monitoring.domain.errors import InputError
from monitoring.sources.values import (
    Column,
    as_floats,
    as_text,
    cast_to_first,
    decoded,
    is_empty,
    matches,
    only_where,
)

ISO_DATE = r"^\d{4}-\d\d-\d\d"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = (
    r"(?i)^([a-z]{3,9},? )?(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    r"|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d"
    rf"|\d\d?[- ]{_MONTH}[- ,]+(\d{{4}}|\d\d)|{_MONTH} \d\d?,? \d{{4}})($|[ T,])"
)

_OFFSET = r"\d:\d\d[\d:.]* ?(Z|GMT|[-+]\d\d(:?\d\d)?)$"
_SHORT_YEAR = r"^(?P<day>\d\d?[-/.]\w{1,3}[-/.])(?P<year>\d\d)(?P<end>$|[ T,])"
_MOST_SHORT_YEARS = 3
_AWARE, _NAIVE = pa.timestamp("us", "UTC"), pa.timestamp("us")
_FIX = "write dates as 2026-04-03T09:00"
# Seconds since 1970 from 1973 to 2286; a thousand times more is milliseconds, and so on.
_EPOCH_SECONDS = (1e8, 1e10)


def as_times(column: Column, zone: tzinfo, name: str) -> Times:
    """In UTC. A time without a zone is the wall clock in `zone`; what is no time is NaT."""
    column = decoded(column)
    if is_empty(column):
        return np.full(len(column), np.datetime64("NaT", "us"))
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return _since_epoch(column, name)
    if not pa.types.is_timestamp(column.type) and not pa.types.is_date(column.type):
        column = parse_times(as_text(column), name, zone)
        if is_empty(column):
            raise InputError(f"column {name!r} holds no times; {_FIX}")
    return _in_utc(column, zone).to_numpy()


def parse_times(text: Column, name: str, zone: tzinfo = UTC) -> Column:
    """Timestamps, null where the text is no date. They keep no zone if the text gives none."""
    text = pc.replace_substring(pc.utf8_trim_whitespace(text), " UTC", "Z")
    if (times := cast_to_first(text, _AWARE, _NAIVE)) is not None:
        return times
    text = _with_centuries(only_where(matches(text, DATE), text), name)
    zoned = matches(text, _OFFSET)
    naive = _parse_in_one_format(only_where(pc.invert(zoned), text), name)
    if not pc.any(zoned).as_py():
        return naive
    return pc.coalesce(_parse_in_one_format(only_where(zoned, text), name).cast(_AWARE), _in_utc(naive, zone))


def _in_utc(times: Column, zone: tzinfo) -> Column:
    if getattr(times.type, "tz", None):
        return times.cast(_AWARE, safe=False)
    # The repeated hour of a clock change is read as its second pass, as Postgres does.
    naive = times.cast(_NAIVE, safe=False)
    return pc.assume_timezone(naive, str(zone), ambiguous="latest", nonexistent="latest").cast(_AWARE)


def _since_epoch(column: Column, name: str) -> Times:
    numbers = as_floats(column)
    typical = np.nanmedian(numbers)
    for per_second in (1, 1e3, 1e6, 1e9):
        if _EPOCH_SECONDS[0] <= typical / per_second < _EPOCH_SECONDS[1]:
            return np.round(numbers * (1e6 / per_second)).astype("datetime64[us]")
    raise InputError(f"column {name!r} holds numbers that are not seconds since 1970; {_FIX}")


def _with_centuries(text: Column, name: str) -> Column:
    """4/3/26 is of this century. Many different endings are rather days, or years of birth."""
    years = pc.struct_field(pc.extract_regex(text, _SHORT_YEAR), "year")
    if pc.count_distinct(years).as_py() > _MOST_SHORT_YEARS:
        raise InputError(
            f"the dates in column {name!r} are ambiguous, as their years have two digits; {_FIX}"
        )
    return pc.replace_substring_regex(text, _SHORT_YEAR, r"\120\2\3")


def _parse_in_one_format(text: Column, name: str) -> Column:
    import pandas as pd

    spellings = pc.unique(text).drop_null()
    values = pd.Series(spellings.to_pylist(), dtype=object)
    readings = [
        pd.to_datetime(values, format=form, errors="coerce", utc=True) for form in _formats(spellings)
    ]
    whole = [reading for reading in readings if reading.notna().all()]
    if not whole:
        best = max(readings, key=lambda reading: reading.count())
        row = _row_of(text, values[best.isna()].iloc[0])
        raise InputError(f"the date in row {row} of column {name!r} fits no format of the others; {_FIX}")
    if others := [reading for reading in whole if not reading.equals(whole[0])]:
        row = _row_of(text, values[others[0] != whole[0]].iloc[0])
        raise InputError(
            f"the dates in column {name!r} are ambiguous: "
            f"row {row} may give the day or the month first; {_FIX}"
        )
    times = pa.array(whole[0].dt.tz_localize(None)).cast(_NAIVE, safe=False)
    return pa.chunked_array([times]).take(pc.index_in(text, spellings))


def _formats(spellings: pa.Array) -> list[str]:
    """Those that some of the values suggest. A year that leads is always followed by its month."""
    from pandas.tseries.api import guess_datetime_format

    if pc.all(matches(spellings, ISO_DATE), min_count=0).as_py():
        return ["ISO8601"]
    formats = {"ISO8601"}
    for value in spellings[:: len(spellings) // 20 + 1].to_pylist():
        # pandas cannot guess from 12:30 AM, so the half of the day is set aside.
        plain = re.sub(r"(?i) ?[ap]m$", "", value)
        for day_first in {False, not value[:4].isdigit()}:
            with warnings.catch_warnings(action="ignore"):
                form = guess_datetime_format(plain, dayfirst=day_first) or "ISO8601"
            if plain != value and "%H" in form:
                form = form.replace("%H", "%I") + value[len(plain) : -2] + "%p"
            formats.add(form)
    return sorted(formats)


def _row_of(text: Column, value: str) -> int:
    return pc.index(text, value).as_py() + 1
