"""`spia release` and `spia rollback`. They act on Spia's database, so they work while Airflow is down."""

from typing import TYPE_CHECKING, Annotated

import typer

from monitoring.cli.options import Json, MonitorArgument, Note, OptionalMonitor, actor, open_monitor

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from monitoring.domain.releases import Release
    from monitoring.domain.settings.monitor import Monitor

app = typer.Typer()
release_app = typer.Typer(
    help="Take a version through shadow, approval and canary to promotion.",
    epilog="Example: spia release start card_fraud spia-3",
    no_args_is_help=True,
)
app.add_typer(release_app, name="release")

ReleaseId = Annotated[int, typer.Argument(metavar="RELEASE", help="Its number.", show_default=False)]
_VERSION = typer.Argument(metavar="VERSION", help="As `spia models` lists it.", show_default=False)


@release_app.command(epilog="Example: spia release start card_fraud spia-3")
def start(
    monitor: MonitorArgument,
    version: Annotated[str | None, _VERSION] = None,
    note: Note = "",
    as_json: Json = False,
) -> None:
    """Start the release of a version, by default the newest, and take a first look at it."""
    from monitoring.sources.monitor_files import load_monitor
    from monitoring.store.database import connect
    from monitoring.workflows.releases.starting import start_release

    start_release(connect(), load_monitor(monitor), version, actor(), note)
    advance(monitor, as_json)


@release_app.command(epilog="Example: spia release advance card_fraud")
def advance(monitor: MonitorArgument, as_json: Json = False) -> None:
    """Read the gate now, as the `spia_release` DAG does. Without Airflow, run this every minute."""
    from datetime import UTC, datetime

    from monitoring.cli.output import say
    from monitoring.domain.releases import Stage
    from monitoring.store import releases
    from monitoring.store.database import connect
    from monitoring.workflows.releases.advancing import advance_release
    from monitoring.workflows.releases.confirming import confirm_routing

    with open_monitor(monitor) as (loaded, log):
        engine = connect()
        with engine.connect() as connection:
            release = releases.open_release(connection, loaded.name)
        if release and release.stage is Stage.PLANNING:
            release = advance_release(engine, loaded, log, release.id, datetime.now(UTC))
        if release:
            release = advance_release(engine, loaded, log, release.id, datetime.now(UTC))
            _report(engine, release, as_json, loaded)
            return
        confirmed = confirm_routing(engine, loaded, log, datetime.now(UTC))
    _deliver(engine, loaded)
    if not as_json:
        say(f"{loaded.name} has no open release; {confirmed.reason}")


@release_app.command("list", epilog="Example: spia release list card_fraud")
def list_releases(monitor: OptionalMonitor = None, as_json: Json = False) -> None:
    """List releases, oldest first."""
    from monitoring.cli.output import print_json
    from monitoring.cli.releases import show_releases
    from monitoring.sources.monitor_files import load_monitor
    from monitoring.store import releases
    from monitoring.store.database import connect

    name = load_monitor(monitor).name if monitor else None
    with connect().connect() as connection:
        found = releases.list_releases(connection, name)
    if not as_json:
        show_releases(found)
        return
    for release in found:
        print_json(release)


@release_app.command(epilog="Example: spia release show 7")
def show(release: ReleaseId, as_json: Json = False) -> None:
    """Show a release's plan, its evidence and what it waits for."""
    from monitoring.cli.output import print_json
    from monitoring.cli.releases import show_release
    from monitoring.store.database import connect
    from monitoring.store.releases import get_release

    with connect().connect() as connection:
        (print_json if as_json else show_release)(get_release(connection, release))


@release_app.command(epilog='Example: spia release approve 7 --note "checked the segments"')
def approve(
    release: ReleaseId,
    despite_shadow: Annotated[
        bool, typer.Option("--despite-shadow", help="Go on to canary though shadow cannot reach a verdict.")
    ] = False,
    note: Note = "",
    as_json: Json = False,
) -> None:
    """Let a challenger that has passed shadow serve."""
    from monitoring.store.database import connect
    from monitoring.workflows.releases import deciding

    engine = connect()
    _report(engine, deciding.approve(engine, release, actor(), note, despite_shadow=despite_shadow), as_json)


@release_app.command(epilog='Example: spia release reject 7 --note "worse on small merchants"')
def reject(release: ReleaseId, note: Note = "", as_json: Json = False) -> None:
    """End a release at any stage. The champion keeps all the traffic."""
    from monitoring.store.database import connect
    from monitoring.workflows.releases import deciding

    engine = connect()
    _report(engine, deciding.reject(engine, release, actor(), note), as_json)


@release_app.command(epilog='Example: spia release promote card_fraud spia-1 --note "the first version"')
def promote(
    monitor: MonitorArgument, version: Annotated[str, _VERSION], note: Note = "", as_json: Json = False
) -> None:
    """Make a version the champion at once, with no gate: the first one, or an emergency fix."""
    from datetime import UTC, datetime

    from monitoring.store.database import connect
    from monitoring.store.releases import find_route
    from monitoring.workflows.releases import starting
    from monitoring.workflows.releases.advancing import advance_release

    with open_monitor(monitor) as (loaded, log):
        engine = connect()
        release = starting.start_release(engine, loaded, version, actor(), note)
        with engine.connect() as connection:
            route = find_route(connection, loaded.name)
        # Planning finds in the log what serves today, which a rollback would bring back.
        if not route:
            release = advance_release(engine, loaded, log, release.id, datetime.now(UTC))
    if release.is_open:
        release = starting.promote(engine, loaded, version, actor(), note)
    _report(engine, release, as_json, loaded)


@app.command(epilog='Example: spia rollback card_fraud --note "declines too many cards"')
def rollback(
    monitor: MonitorArgument,
    to: Annotated[str | None, typer.Option(metavar="VERSION", help="An earlier champion.")] = None,
    note: Note = "",
    as_json: Json = False,
) -> None:
    """Stop a challenger that is serving, or else bring back the previous champion."""
    from pathlib import Path

    from monitoring.cli.output import print_json, say
    from monitoring.sources.monitor_files import load_monitor
    from monitoring.store.database import connect
    from monitoring.workflows.releases.rollback import roll_back

    # A name needs no monitor file, so that a missing or broken one cannot stand in the way.
    loaded = load_monitor(monitor) if Path(monitor).suffix else None
    engine = connect()
    route = roll_back(engine, loaded.name if loaded else monitor, actor(), note, to)
    if as_json:
        print_json(route)
    else:
        say(f"{route.monitor} now routes all requests to {route.champion}.", "bold")
        say("Spia will alert if the log does not confirm it.")
    _deliver(engine, loaded or monitor)


def _report(engine: "Engine", release: "Release", as_json: bool, monitor: "Monitor | None" = None) -> None:
    from monitoring.cli.output import print_json
    from monitoring.cli.releases import show_release

    (print_json if as_json else show_release)(release)
    _deliver(engine, monitor or release.monitor)


def _deliver(engine: "Engine", monitor: "Monitor | str") -> None:
    """Send the news and the webhook now. What cannot be sent stays queued."""
    from monitoring.cli.output import warn
    from monitoring.domain.errors import InputError
    from monitoring.sources.monitor_files import load_monitor
    from monitoring.workflows.on_call.delivery import deliver

    try:
        problems = deliver(engine, load_monitor(monitor) if isinstance(monitor, str) else monitor)
    except InputError as error:
        problems = [f"the change is made, but its notifications stay queued: {error}"]
    for problem in problems:
        warn(problem)
