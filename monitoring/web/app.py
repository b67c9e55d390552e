"""The dashboard as an ASGI app. One guard stands before every route, so a new one cannot be left open."""

from collections.abc import Awaitable, Callable
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from sqlalchemy import Engine
from starlette.exceptions import HTTPException

from monitoring.domain.errors import RefusedError, SpiaError, UnavailableError
from monitoring.web import actions, metrics
from monitoring.web.access import Host, Scraper, holds_metrics_token, is_deliberate
from monitoring.web.pages import fleet, incident, model, releases
from monitoring.web.rendering import CONTENT_POLICY
from monitoring.web.visits import Visit

ROUTERS = [module.router for module in (fleet, model, incident, releases, actions, metrics)]
LARGEST_FORM = 200_000
_HEADERS = {
    # Airflow's own page frames the dashboard. No other may.
    "Content-Security-Policy": f"{CONTENT_POLICY}; frame-ancestors 'self'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(host: Host, database: Callable[[], Engine]) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.database = database
    for router in ROUTERS:
        app.include_router(router)
    for kind in (SpiaError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)

    @app.middleware("http")
    async def guard(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
        response = await _refusal(request, host) or await respond(request)
        response.headers.update(_HEADERS)
        return response

    return app


async def _refusal(request: Request, host: Host) -> Response | None:
    """None lets the request in, with its visitor known."""
    wants_metrics = request.scope["path"] == f"{request.scope['root_path']}/metrics"
    scraping = wants_metrics and holds_metrics_token(request)
    if not (visitor := Scraper() if scraping else await host.identify(request)):
        if request.method == "GET" and _wants_a_page(request):
            return RedirectResponse(host.login_url(request), 303)
        detail = "You are not logged in to Airflow, so nothing was done. Open the page again."
        return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
    request.state.visitor = visitor
    if request.method != "GET" and not is_deliberate(request):
        return await _problem(
            request, 403, "Only the dashboard's own forms may act, or a script with a token."
        )
    if int(request.headers.get("content-length", 0)) > LARGEST_FORM:
        return await _problem(request, 413, f"A form holds at most {LARGEST_FORM:,} bytes. Shorten the note.")
    return None


async def _explain(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return await _problem(request, error.status_code, error.detail)
        case RequestValidationError():
            problem = error.errors()[0]
            return await _problem(request, 400, f"`{problem['loc'][-1]}`: {problem['msg']}.")
    status = 503 if isinstance(error, UnavailableError) else 409 if isinstance(error, RefusedError) else 400
    return await _problem(request, status, str(error))


async def _problem(request: Request, status: int, detail: str) -> Response:
    if not _wants_a_page(request):
        return JSONResponse({"detail": detail}, status)
    visit = await Visit.of(request)
    title = "Nothing was done" if request.method == "POST" else HTTPStatus(status).phrase
    return visit.page("problem", status, title=title, detail=detail)


def _wants_a_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")
