"""A model that is scored in one batch a day, and so runs on an Airflow asset instead of the clock."""

from monitoring.domain.settings.base import Section


class BatchSettings(Section):
    pass
