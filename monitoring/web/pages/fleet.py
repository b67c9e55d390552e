"""The fleet: every monitor that the visitor may read, worst first."""

from functools import lru_cache
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Response
from sqlalchemy import Connection

from monitoring.domain.environment import monitors_folder
from monitoring.policy.releases.stages import stage_name
from monitoring.sources.monitor_files import MonitorFolder, load_monitors
from monitoring.store import releases
from monitoring.web.visits import CurrentVisit, Visit
from monitoring.workflows.on_call.status import MonitorStatus, statuses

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
    everything = statuses(connection, visit.now, monitor_files())
    readable = visit.visitor.readable([status.monitor for status in everything])
    return [status for status in everything if status.monitor in readable]


def monitor_files() -> MonitorFolder:
    """Read again only when one has changed, since hundreds take longer than all the rest of a page."""
    files = (path for path in monitors_folder().glob("*") if path.exists())
    return _read_files(frozenset((path, path.stat().st_ctime_ns) for path in files))


@lru_cache(maxsize=1)
def _read_files(changed_at: object) -> MonitorFolder:
    return load_monitors()
