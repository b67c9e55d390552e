"""The hours of a weekday and of a weekend day, on the monitor's wall clock."""

from datetime import timedelta, tzinfo

import numpy as np

from monitoring.domain.arrays import Ints
from monitoring.domain.rows import Rows
from monitoring.domain.windows import EPOCH

UNDATED = 48
SLOTS = UNDATED + 1


def slot_of(hour: int, zone: tzinfo) -> int:
    """`hour` counts from 1970."""
    local = (EPOCH + timedelta(hours=hour)).astimezone(zone)
    return local.hour + 24 * (local.weekday() >= 5)


def slots_of(rows: Rows, zone: tzinfo) -> Ints:
    slots = np.full(len(rows), UNDATED)
    if rows.timestamp is not None:
        dated = ~np.isnat(rows.timestamp)
        hour_of_row = rows.timestamp[dated].astype("datetime64[h]").astype(np.int64)
        hours, places = np.unique(hour_of_row, return_inverse=True)
        slots[dated] = np.array([slot_of(hour, zone) for hour in hours.tolist()], np.int64)[places]
    return slots
