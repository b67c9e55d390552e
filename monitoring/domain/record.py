"""The base of everything that Spia prints or stores as JSON."""

import json
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AwareDatetime, BaseModel, ConfigDict, PlainSerializer


def _iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat()


Moment = Annotated[AwareDatetime, PlainSerializer(_iso, when_used="json")]
"""Written as 2026-02-02T10:00:00+00:00."""


class Record(BaseModel):
    """Immutable, and strict JSON when written: what is not finite becomes null."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="null", defer_build=True)

    def to_dict(self) -> dict[str, Any]:
        return json.loads(self.model_dump_json())
