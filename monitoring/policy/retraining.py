"""When Spia retrains without being asked."""

from datetime import datetime

from monitoring.domain.settings.retrain import RetrainSettings
from monitoring.domain.versions import Cause, Retraining


def due_cause(
    settings: RetrainSettings, loss: bool, last_trained: datetime, last: Retraining | None, now: datetime
) -> Cause | None:
    """A confirmed loss or the period, once the last request has ended and cooled down."""
    if last and (last.finished_at is None or now < last.finished_at + settings.cool_down):
        return None
    if loss and settings.on_loss:
        return Cause.LOSS
    if settings.every is not None and now >= last_trained + settings.every:
        return Cause.PERIOD
    return None
