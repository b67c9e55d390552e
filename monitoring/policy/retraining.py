"""When a retraining may start."""

from datetime import datetime

from monitoring.domain.settings.retrain import RetrainSettings
from monitoring.domain.versions import Cause, Retraining


def may_start(cause: Cause, settings: RetrainSettings | None, last: Retraining | None, now: datetime) -> bool:
    """One at a time. A person needs no `retrain` section, and does not wait for the cool-down."""
    if last and not last.finished_at:
        return False
    if cause in (Cause.MANUAL, Cause.VERDICT):
        return True
    if not settings or (cause is Cause.LOSS and not settings.on_loss):
        return False
    return not (last and last.finished_at) or now >= last.finished_at + settings.cool_down


def period_is_due(settings: RetrainSettings | None, last_trained: datetime, now: datetime) -> bool:
    return settings is not None and settings.every is not None and now >= last_trained + settings.every
