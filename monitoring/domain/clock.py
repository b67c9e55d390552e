"""Times as a person reads them."""

from datetime import datetime, tzinfo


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
