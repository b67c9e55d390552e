"""Who is told, and when a person is asked to look."""

from pydantic import SecretStr

from monitoring.domain.settings.base import Section

Recipient = SecretStr


class IncidentSettings(Section):
    pass
