"""One request by a known visitor: what every page and action starts from."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

from fastapi import Depends, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from sqlalchemy import Connection, Engine

from monitoring.domain.errors import InputError
from monitoring.domain.incidents import Incident
from monitoring.domain.releases import Release
from monitoring.domain.settings.monitor import HOUR
from monitoring.store import dashboard, incidents, releases
from monitoring.web.access import Visitor
from monitoring.web.rendering import render

T = TypeVar("T", Incident, Release)
# One wording for both, so that nobody learns what exists from being refused.
_UNSEEN = "It does not exist, or you may not read its monitor's DAG."


@dataclass(frozen=True)
class Visit:
    request: Request
    now: datetime

    @classmethod
    async def of(cls, request: Request) -> "Visit":
        return cls(request, datetime.now(UTC))

    @property
    def visitor(self) -> Visitor:
        return self.request.state.visitor

    @property
    def engine(self) -> Engine:
        return self.request.app.state.database()

    def clock(self, connection: Connection, monitor: str) -> dashboard.Clock:
        """Of a monitor that the visitor may read. One that has yet to run has no history."""
        self.require_reader(monitor)
        return dashboard.clock(connection, monitor) or dashboard.Clock(ZoneInfo("UTC"), HOUR, None)

    def incident(self, number: int) -> Incident:
        return self._find(incidents.get, number)

    def release(self, number: int) -> Release:
        return self._find(releases.get_release, number)

    def require_reader(self, monitor: str) -> None:
        if not (monitor.isprintable() and self.visitor.readable([monitor])):
            raise self.unseen()

    def actor(self, monitor: str) -> str:
        """The visitor's name, if they may act on this monitor."""
        self.require_reader(monitor)
        if not self.visitor.may_act(monitor):
            raise HTTPException(
                403, f"To act on {monitor} you need the right to trigger its DAG. Ask an administrator."
            )
        return self.visitor.name

    def unseen(self) -> HTTPException:
        return HTTPException(404, _UNSEEN)

    def url(self, *path: object, **query: object) -> str:
        given = urlencode({name: value for name, value in query.items() if value is not None})
        parts = "/".join(quote(str(part), safe="") for part in path)
        return f"{self.request.scope.get('root_path', '')}/{parts}{given and '?'}{given}"

    def page(self, template: str, status_code: int = 200, **context: Any) -> HTMLResponse:
        return HTMLResponse(render(f"pages/{template}", url=self.url, now=self.now, **context), status_code)

    def go_to(self, *path: object) -> RedirectResponse:
        return RedirectResponse(self.url(*path), 303)

    def _find(self, get: Callable[[Connection, int], T], number: int) -> T:
        with self.engine.connect() as connection:
            try:
                found = get(connection, number)
            except InputError:
                raise self.unseen() from None
        self.require_reader(found.monitor)
        return found


CurrentVisit = Annotated[Visit, Depends(Visit.of)]
