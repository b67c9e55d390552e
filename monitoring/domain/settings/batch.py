"""A model that is scored in one batch a day, and so runs on an Airflow asset instead of the clock."""

from datetime import timedelta
from typing import Annotated

from pydantic import Field

from monitoring.domain.settings.base import Duration, Section


class BatchSettings(Section):
    asset: Annotated[str, Field(min_length=1, max_length=1500)]
    """The name of the Airflow asset that the scoring job updates once the day's rows are in the log."""
    deadline: Annotated[Duration, Field(gt=timedelta(0), le=timedelta(days=7))] = timedelta(days=1)
    """When a day's batch counts as missing, from that day's start in UTC. 30h is 06:00 on the day after."""
    uri: Annotated[str, Field(min_length=1, max_length=1500)] | None = None
    """The asset's URI, if the scoring job gives it one that differs from its name."""
