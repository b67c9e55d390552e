"""Judge windows, live or in replay, and look at the results."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from monitoring.cli.options import (
    End,
    Json,
    MonitorArgument,
    Note,
    OptionalMonitor,
    Start,
    actor,
    monitor_name,
    open_monitor,
    resolve_connection,
    time_option,
)

app = typer.Typer()


@app.command()
def run(
    monitor: MonitorArgument,
    window: Annotated[
        datetime | None, time_option("When the window starts. Default: the newest that is over.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Judge a window, after any missed ones before it, as the DAG does. Safe to repeat.

    Example: spia run card_fraud --window 2026-02-02T10:00
    """
    from monitoring.cli import output, results
    from monitoring.policy.schedule import require_over, window_starting
    from monitoring.sources.log import open_log
    from monitoring.sources.monitor_files import load_monitor
    from monitoring.store.database import connect
    from monitoring.workflows.on_call.delivery import deliver, send_heartbeat
    from monitoring.workflows.runs.advancing import advance
    from monitoring.workflows.runs.failures import reporting_failure
    from monitoring.workflows.runs.measuring import measure_windows

    settings, now = load_monitor(monitor), datetime.now(UTC)
    span = window_starting(settings, window) if window else settings.last_settled_window(now)
    require_over(settings, span, now)
    engine = connect()
    with reporting_failure(engine, settings, now), open_log(settings, resolve_connection) as log:
        warnings = measure_windows(engine, settings, log, span, now, output.progress)
        outcome = advance(engine, settings, span, now)
    for warning in (*warnings, *deliver(engine, settings), *send_heartbeat(settings)):
        output.warn(warning)
    if as_json:
        output.print_json(outcome.result)
    else:
        results.show_window(outcome.result, settings.timezone)


@app.command()
def replay(
    monitor: MonitorArgument,
    start: Start,
    end: End,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Also write a report with charts.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show what the monitor would have said about the past. Stores and sends nothing.

    Example: spia replay card_fraud.yaml --start 2026-02-02 --end 2026-03-02
    """
    from monitoring.cli.replaying import show_replay
    from monitoring.domain.windows import Span

    with open_monitor(monitor) as (settings, log):
        show_replay(settings, log, Span(settings.utc(start), settings.utc(end)), html, as_json)


@app.command()
def history(
    monitor: MonitorArgument,
    last: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=10**9, help="Only the newest N windows.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List a monitor's stored results, oldest first.

    Example: spia history card_fraud --last 24
    """
    from monitoring.cli import output, results
    from monitoring.store import monitors, windows
    from monitoring.store.database import connect

    with connect().connect() as connection:
        name = monitor_name(connection, monitor)
        stored = windows.read_results(connection, name, last=last)
        if as_json:
            for result in stored:
                output.print_json(result)
        else:
            results.show_history(name, stored, monitors.zones(connection).get(name, UTC))


@app.command()
def status(monitor: OptionalMonitor = None, as_json: Json = False) -> None:
    """Show how each monitor stands, worst first.

    Example: spia status
    """
    from monitoring.cli import output, results
    from monitoring.sources.monitor_files import load_monitors
    from monitoring.store.database import connect
    from monitoring.workflows.on_call.status import Health, MonitorStatus, statuses

    with connect().connect() as connection:
        found = statuses(connection, datetime.now(UTC), load_monitors())
        if monitor:
            by_name = {each.monitor: each for each in found}
            name = monitor if monitor in by_name else monitor_name(connection, monitor)
            found = [by_name.get(name) or MonitorStatus(monitor=name, health=Health.NEVER_RUN)]
    if as_json:
        for each in found:
            output.print_json(each)
    else:
        results.show_statuses(found)


@app.command()
def retire(monitor: MonitorArgument, note: Note = "") -> None:
    """Stop showing a monitor as stale once its file is gone. Its history stays, and a run brings it back.

    Example: spia retire old_fraud --note "the model is switched off"
    """
    from monitoring.cli import output
    from monitoring.store.database import connect
    from monitoring.workflows.on_call.incidents import retire_monitor

    engine = connect()
    with engine.connect() as connection:
        name = monitor_name(connection, monitor)
    retire_monitor(engine, name, actor(), note)
    output.say(f"{name} is retired. Remove its file from SPIA_MONITORS, or the next run brings it back.")
