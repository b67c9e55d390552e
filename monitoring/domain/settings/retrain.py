"""When and how a new version is trained."""

from monitoring.domain.settings.base import Section


class RetrainSettings(Section):
    pass
