"""Mounts the dashboard in Airflow's API server. Every task imports this too, so it stays light."""

from asyncio import to_thread
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from airflow.sdk import conf
from airflow.sdk.plugins_manager import AirflowPlugin

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

PREFIX = "/spia"


class Dashboard:
    """Built at the first request, so that neither its imports nor its faults can hold up Airflow."""

    async def __call__(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        app = await to_thread(_app)
        await app(scope, receive, send)


@cache
def _app() -> "ASGIApp":
    from monitoring.orchestration.common import database
    from monitoring.orchestration.login import AirflowHost
    from monitoring.web.app import create_app

    return create_app(AirflowHost(), database)


def airflow_root() -> str:
    """The path under which a proxy serves Airflow, if any."""
    return urlsplit(conf.get("api", "base_url", fallback="") or "").path.rstrip("/")


class SpiaPlugin(AirflowPlugin):
    name = "spia"
    fastapi_apps = [{"name": "Spia", "app": Dashboard(), "url_prefix": PREFIX}]  # noqa: RUF012
    external_views = [  # noqa: RUF012
        {"name": "Spia", "href": f"{airflow_root()}{PREFIX}/", "destination": "nav", "url_route": "spia"}
    ]
