"""When Spia retrains without being asked."""

from datetime import datetime

from monitoring.domain.settings.retrain import RetrainSettings
from monitoring.domain.versions import Retraining


def has_cooled_down(settings: RetrainSettings, last: Retraining | None, now: datetime) -> bool:
    """Whether the last request, if there was one, has ended long enough ago."""
    return last is None or (last.finished_at is not None and now >= last.finished_at + settings.cool_down)


def period_is_over(settings: RetrainSettings, last_trained: datetime, now: datetime) -> bool:
    return settings.every is not None and now >= last_trained + settings.every
