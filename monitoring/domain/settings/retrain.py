"""When and how a new version is trained."""

from datetime import timedelta
from enum import StrEnum
from typing import Annotated

from pydantic import Field

from monitoring.domain.settings.base import Duration, Section


class Family(StrEnum):
    LOGISTIC = "logistic_regression"
    RIDGE = "ridge_regression"
    FOREST = "random_forest"
    XGBOOST = "xgboost"


class Imbalance(StrEnum):
    WEIGHTS = "weights"
    SMOTE = "smote"


class RetrainSettings(Section):
    """Without this section only a person starts a retraining, and it runs with these defaults."""

    on_loss: bool = True
    """Retrain when labels confirm a loss and no data fault is open."""
    every: Duration | None = None
    cool_down: Duration = timedelta(days=1)
    """The least time from one retraining to the next that no person asked for."""
    dag: Annotated[str, Field(pattern=r"^[\w.-]+$", max_length=250)] | None = None
    """The team's own training DAG, triggered in place of Spia's training."""

    look_back: Duration = timedelta(days=365)
    """How far before the newest mature row the training rows may reach."""
    max_rows: Annotated[int, Field(ge=1_000)] = 2_000_000
    """Older days are left out once the newer ones hold this many rows."""
    hold_back: Duration = timedelta(days=1)
    """The newest mature rows, a tenth of all at most, are kept unseen for the shadow gate."""
    min_labels: Annotated[int, Field(ge=50)] = 200
    family: Family | None = None
    """Unset, all are compared."""
    imbalance: Imbalance = Imbalance.WEIGHTS
