"""Who is told, and when a person is asked to look."""

from datetime import timedelta
from typing import Annotated, Any

from pydantic import Field, SecretStr, model_validator

from monitoring.domain.findings import Severity
from monitoring.domain.settings.base import Duration, Section


class Recipient(Section):
    """An Apprise address, alone or with the lowest severity that it wants."""

    url: SecretStr
    severity: Severity = Severity.WARNING

    @model_validator(mode="before")
    @classmethod
    def _address_alone(cls, given: Any) -> Any:
        return {"url": given} if isinstance(given, str) else given

    def wants(self, severity: Severity) -> bool:
        return self.severity in (Severity.WARNING, severity)


class IncidentSettings(Section):
    investigate_after: Duration = timedelta(hours=3)
    """A person is asked for a verdict on an incident that still alarms this long after it opened."""
    recover_after: Duration = timedelta(hours=3)
    """An incident ends after this long without a finding."""
    relearn_after: Annotated[Duration, Field(gt=timedelta(0), le=timedelta(days=365))] = timedelta(days=7)
    """How old a new normal must be before a reference is learned from it."""
