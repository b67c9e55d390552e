"""How a new version reaches production."""

from monitoring.domain.settings.base import Section


class ReleaseSettings(Section):
    pass
