"""A replay, as JSON lines or as a summary for a person."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from monitoring.cli import output
from monitoring.cli.results import show_incidents
from monitoring.domain.readings import Traces
from monitoring.domain.results import WindowResult
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.sources.log import Log
from monitoring.workflows.runs.replay import Replay


def show_replay(monitor: Monitor, log: Log, span: Span, html: Path | None, as_json: bool) -> None:
    replay = Replay(monitor, log, span, datetime.now(UTC), output.progress)
    for note in replay.reference.notes:
        output.warn(note)

    def judged() -> Iterator[tuple[WindowResult, Traces]]:
        for result, traces in replay:
            if as_json:
                output.print_json(result)
            yield result, traces

    if html:
        from monitoring.web.reports import replay_report

        columns = {name: column.summary for name, column in replay.reference.profile.columns.items()}
        inputs = (monitor.source.file, monitor.reference.file)
        output.write_page(html, lambda: replay_report(monitor, replay.span, columns, judged()), inputs)
    else:
        for _ in judged():
            pass
    if not as_json:
        _summarise(monitor, replay)


def _summarise(monitor: Monitor, replay: Replay) -> None:
    windows, incidents, zone = replay.windows, replay.incidents, monitor.timezone
    start, end = output.local_time(replay.span.start, zone), output.local_time(replay.span.end, zone)
    output.say(f"{monitor.name}, from {start} to {end}", "bold")
    output.say(
        f"Windows: {len(windows):,}. Rows: {replay.rows:,}. Reference rows: {replay.reference.rows:,}."
    )
    if not replay.rows:
        output.warn("the log has no rows in this period; check the dates and `timezone`")
    if not incidents:
        output.say("It would have opened no incident.", "green" if replay.rows else "")
        return
    share = replay.alarming / len(windows)
    output.say(f"Windows with findings: {replay.alarming:,} ({share:.1%}). Incidents: {len(incidents):,}.\n")
    show_incidents(incidents, {monitor.name: zone})
