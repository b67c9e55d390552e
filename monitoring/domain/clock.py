"""Times as a person reads them."""

from datetime import datetime, timedelta, tzinfo

_UNITS = {"day": timedelta(days=1), "hour": timedelta(hours=1), "minute": timedelta(minutes=1)}


def spoken_time(moment: datetime, zone: tzinfo) -> str:
    """A time for a sentence, with its day and its zone.

    Examples
    --------
    >>> from zoneinfo import ZoneInfo
    >>> spoken_time(datetime.fromisoformat("2026-02-02T08:00:00+00:00"), ZoneInfo("Europe/Rome"))
    '09:00 CET on 2 Feb'
    """
    local = moment.astimezone(zone)
    return f"{local:%H:%M %Z} on {local.day} {local:%b}"


def spoken_duration(length: timedelta) -> str:
    """A length of time for a sentence, rounded to the largest unit that says enough.

    Examples
    --------
    >>> [spoken_duration(timedelta(minutes=minutes)) for minutes in (1_800, 90, 60, 0.1)]
    ['30 hours', '90 minutes', '1 hour', '6 seconds']
    """
    fitting = ((noun, unit) for noun, unit in _UNITS.items() if length == unit or length >= 2 * unit)
    noun, unit = next(fitting, ("second", timedelta(seconds=1)))
    count = max(0, round(length / unit))
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
