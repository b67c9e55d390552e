"""Which rows show what normal looks like."""

from datetime import datetime
from pathlib import Path
from typing import Self

from pydantic import model_validator

from monitoring.domain.settings.base import Section


class Period(Section):
    """Times without a zone are in the monitor's."""

    start: datetime
    end: datetime


class ReferenceSettings(Section):
    start: datetime | None = None
    end: datetime | None = None
    file: Path | None = None
    exclude: tuple[Period, ...] = ()
    """Known faults, to leave out."""

    @model_validator(mode="after")
    def _period_or_file(self) -> Self:
        given = (self.start is not None, self.end is not None, self.file is not None)
        if given not in {(True, True, False), (False, False, True)}:
            raise ValueError("give either start and end, or file")
        return self
