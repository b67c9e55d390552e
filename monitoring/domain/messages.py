"""What Spia tells people."""

from monitoring.domain.findings import Severity
from monitoring.domain.record import Record
from monitoring.domain.releases import Route


class Message(Record):
    """Plain text, with no secret and no value of a sensitive column."""

    key: str
    """Names the event within its monitor, such as "release-7-promoted". One key is queued only once."""
    title: str
    body: str
    severity: Severity = Severity.WARNING
    """Decides who gets it. Good news keeps the severity of the trouble that it ends."""
    good_news: bool = False
    topic: str = ""
    """Messages on one topic share an alert at a pager, and good news closes it."""
    page: str = ""
    """Where the link leads, under the dashboard's address, such as "incidents/7"."""
    routing: Route | None = None
    """A message that has one goes to `release.webhook` as JSON, and to no person."""
