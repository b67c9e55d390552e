"""The likely cause of what is alarming."""

from monitoring.domain.record import Record


class Diagnosis(Record):
    """A cause with its evidence."""
