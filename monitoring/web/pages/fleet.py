"""The fleet: every monitor that the visitor may read, worst first."""

from zoneinfo import ZoneInfo

from fastapi import APIRouter, Response
from sqlalchemy import Connection

from monitoring.policy.releases.stages import stage_name
from monitoring.sources.monitor_files import load_monitors
from monitoring.store import releases
from monitoring.web.visits import CurrentVisit, Visit
from monitoring.workflows.status import MonitorStatus, statuses

router = APIRouter()


@router.get("/")
def fleet(visit: CurrentVisit) -> Response:
    with visit.engine.connect() as connection:
        shown = visible_statuses(visit, connection)
        under_way = {release.monitor: release for release in releases.open_releases(connection)}
    zones = {status.monitor: ZoneInfo(status.timezone) for status in shown}
    return visit.page("fleet", statuses=shown, releases=under_way, zones=zones, stage_name=stage_name)


def visible_statuses(visit: Visit, connection: Connection) -> list[MonitorStatus]:
    """Where this server has the monitor files, also those that are broken or have never run."""
    everything = statuses(connection, visit.now, load_monitors())
    readable = visit.visitor.readable([status.monitor for status in everything])
    return [status for status in everything if status.monitor in readable]
