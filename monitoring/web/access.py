"""Who is asking, and what they may do. The server that hosts the dashboard supplies the answers."""

import os
from collections.abc import Collection
from secrets import compare_digest
from typing import Protocol

from starlette.requests import Request


class Visitor(Protocol):
    @property
    def name(self) -> str:
        """As the audit trail records it."""

    def readable(self, monitors: Collection[str]) -> set[str]: ...

    def may_act(self, monitor: str) -> bool: ...


class Host(Protocol):
    async def identify(self, request: Request) -> Visitor | None:
        """None unless the request holds a valid login."""

    def login_url(self, request: Request) -> str:
        """A page that logs a person in, and then sends them back to what they asked for."""


class Scraper:
    """Whoever holds SPIA_METRICS_TOKEN. Airflow's own tokens expire, and Prometheus cannot renew them."""

    name = "scraper"

    def readable(self, monitors: Collection[str]) -> set[str]:
        return set(monitors)

    def may_act(self, monitor: str) -> bool:
        return False


def holds_metrics_token(request: Request) -> bool:
    token = os.environ.get("SPIA_METRICS_TOKEN", "").strip()
    return bool(token) and compare_digest(_bearer(request).encode(), token.encode())


def is_deliberate(request: Request) -> bool:
    """Whether it comes from one of our own pages or from a script, and not from another site's form.

    A browser adds its login cookie to any form, but also says where the form was. It never adds a token.
    """
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    if origin := request.headers.get("origin"):
        return origin.partition("://")[2] == request.headers.get("host")
    return bool(_bearer(request))


def _bearer(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else ""
