"""A change that a benign verdict or a promotion has accepted as the new normal."""

from monitoring.domain.findings import Severity, Signal
from monitoring.domain.record import Moment, Record


class Accepted(Record):
    """A kind of finding that is now expected."""

    signal: Signal
    column: str | None = None
    """Null stands for any."""
    data_fault: bool = False
    """Whether it may look like a data fault."""
    severity: Severity = Severity.CRITICAL
    """The worst that it may be."""


class NewNormal(Record):
    id: int
    cause: str
    """Such as "incident 7" or "release 3"."""
    since: Moment
    accepted: tuple[Accepted, ...]


class Rest(Record):
    """A time in which an alarm cannot sound, because its reference is still to be learned."""

    cause: str
    since: Moment
