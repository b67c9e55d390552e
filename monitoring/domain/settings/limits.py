"""Plain limits on one column, for teams that have agreed on a number."""

from pydantic import NonNegativeFloat

from monitoring.domain.settings.base import Section


class ColumnLimits(Section):
    """Any window above one of these is a finding, whatever the baseline expects."""

    ks: NonNegativeFloat | None = None
    psi: NonNegativeFloat | None = None
    wasserstein: NonNegativeFloat | None = None
    wasserstein_normed: NonNegativeFloat | None = None
    missing_rate: NonNegativeFloat | None = None
