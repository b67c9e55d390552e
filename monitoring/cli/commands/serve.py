"""`spia serve`."""

import os
import socket
from typing import Annotated

import typer

from monitoring.cli.options import MonitorArgument, resolve_connection

app = typer.Typer()


@app.command()
def serve(
    monitor: MonitorArgument,
    host: Annotated[
        str, typer.Option(help="There is no login: put a gateway before any other.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes a free one.")] = 8000,
    log: Annotated[bool, typer.Option(help="Write each request to the monitor's table.")] = True,
    log_table: Annotated[
        str | None, typer.Option(help="The table to log to, if the monitor reads a query.")
    ] = None,
) -> None:
    """Score requests over HTTP with the versions that the routing names, and log them.

    Example: spia serve card_fraud --port 8000
    """
    # One request is too little work to share out, and idle threads would spin.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    import uvicorn

    from monitoring.cli.output import say
    from monitoring.domain.errors import UnavailableError
    from monitoring.serving.router import Router
    from monitoring.serving.service import scoring_service

    router = Router(monitor, log=log and (log_table or True), resolve_connection=resolve_connection)
    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UnavailableError(
            f"cannot listen on {host}:{port} ({error.strerror}); choose another --port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"http://{shown}:{listener.getsockname()[1]}"
    say(f"{router.monitor.name} is served by {router.status().champion}: POST JSON to {address}/score")
    config = uvicorn.Config(scoring_service(router), log_level="warning", timeout_graceful_shutdown=10)
    uvicorn.Server(config).run([listener])
