"""The Router over HTTP."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic_core import from_json, to_json

from monitoring.domain.errors import InputError
from monitoring.serving.router import Router

MAX_BODY_BYTES = 8 * 2**20
MAX_REQUESTS = 10_000
MAX_TEXT_LENGTH = 10_000

_JSON = "application/json"
_logger = logging.getLogger(__name__)


def scoring_service(router: Router) -> FastAPI:
    """It closes the Router when the server stops, so that the last rows are logged."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with router:
            yield

    # FastAPI's documentation pages load scripts from another host.
    app = FastAPI(lifespan=lifespan, openapi_url=None)

    @app.post("/score")
    async def score(request: Request) -> Response:
        # A page on another site can post a form to a local port, but not JSON.
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != _JSON:
            raise HTTPException(415, f"send the header Content-Type: {_JSON}")
        return Response(await run_in_threadpool(_answer, router, await _body_of(request)), media_type=_JSON)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        """200 while it can score: a load balancer must not drop it because Postgres is away."""
        return router.status().to_dict()

    return app


async def _body_of(request: Request) -> bytes:
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"the body is above the limit of {MAX_BODY_BYTES >> 20} MiB; split it")
    return bytes(body)


def _answer(router: Router, body: bytes) -> bytes:
    try:
        given = from_json(body)
    except ValueError as error:
        raise HTTPException(400, f"the body is not JSON: {error}") from None
    requests = given if isinstance(given, list) else [given]
    if len(requests) > MAX_REQUESTS:
        raise HTTPException(
            413, f"{len(requests):,} requests are above the limit of {MAX_REQUESTS:,}; split them"
        )
    try:
        _require_flat(requests)
        answers = router.predict_many(requests)
    except InputError as error:
        raise HTTPException(422, str(error)) from None
    except Exception as error:
        # Only the type: the text may quote a sensitive value.
        _logger.error("the champion raised %s", type(error).__name__)
        raise HTTPException(500, f"the model failed with {type(error).__name__}") from None
    return to_json(answers if isinstance(given, list) else answers[0], inf_nan_mode="null")


def _require_flat(requests: list[Any]) -> None:
    """Rows wait in memory while Postgres is away, so their size is bounded too."""
    for number, request in enumerate(requests, 1):
        for name, value in request.items() if isinstance(request, dict) else ():
            if type(value) in (list, dict) or (type(value) is str and len(value) > MAX_TEXT_LENGTH):
                raise InputError(
                    f"{name[:100]!r} of request {number} must be a number, true, false, null, "
                    f"or text of at most {MAX_TEXT_LENGTH:,} characters"
                )
