"""On-call work: look at incidents, take them up and say what they were."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from monitoring.cli.options import Json, Note, OptionalMonitor, actor, monitor_name

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from monitoring.domain.incidents import Incident

app = typer.Typer()

IncidentArgument = Annotated[
    str,
    typer.Argument(metavar="INCIDENT", help="Its number, or a monitor for its open one.", show_default=False),
]


@app.command()
def incidents(
    monitor: OptionalMonitor = None,
    open_only: Annotated[bool, typer.Option("--open", help="Leave out those that are resolved.")] = False,
    as_json: Json = False,
) -> None:
    """List incidents, oldest first.

    Example: spia incidents card_fraud --open
    """
    from monitoring.cli import output, results
    from monitoring.store import monitors
    from monitoring.store.database import connect
    from monitoring.store.incidents import list_incidents

    with connect().connect() as connection:
        found = list_incidents(connection, monitor and monitor_name(connection, monitor), open_only=open_only)
        zones = monitors.zones(connection)
    if as_json:
        for incident in found:
            output.print_json(incident)
    elif found:
        results.show_incidents(found, zones)
    else:
        output.say("No incidents. `spia status` shows whether the monitors are running.")


@app.command()
def ack(incident: IncidentArgument, note: Note = "", as_json: Json = False) -> None:
    """Say that you are on an incident. It notifies again only if it gets worse, or recovers.

    Example: spia ack 7 --note "asking the payments team"
    """
    from monitoring.workflows.on_call.incidents import acknowledge

    done = acknowledge(*_find(incident), actor(), note)
    _report(done, as_json, "is acknowledged. It notifies again only if it gets worse, or recovers.")


@app.command()
def silence(
    target: Annotated[
        str, typer.Argument(metavar="INCIDENT|MONITOR", help="An incident's number, or a whole monitor.")
    ],
    duration: Annotated[
        str,
        typer.Option("--for", metavar="DURATION", help="Such as 30m or 2d, up to 90d. 0s ends a silence."),
    ] = "4h",
    note: Note = "",
    as_json: Json = False,
) -> None:
    """Hold back notifications for a time. Windows are still judged.

    Example: spia silence card_fraud --for 2h --note "planned migration"
    """
    from monitoring.cli import output
    from monitoring.domain.settings.base import parse_duration
    from monitoring.store.database import connect
    from monitoring.workflows.on_call import incidents

    until = incidents.silence_end(parse_duration(duration), datetime.now(UTC))
    said = f"is silenced until {output.local_time(until, UTC)}."
    if target.isdecimal():
        _report(incidents.silence(*_find(target), until, actor(), note), as_json, said)
        return
    engine = connect()
    with engine.connect() as connection:
        name = monitor_name(connection, target)
    incidents.silence_monitor(engine, name, until, actor(), note)
    if as_json:
        output.print_json({"monitor": name, "silenced_until": until.isoformat()})
    else:
        output.say(f"{name} {said}")


@app.command()
def resolve(incident: IncidentArgument, note: Note = "", as_json: Json = False) -> None:
    """End an incident without waiting for it to recover.

    Example: spia resolve 7 --note "fixed in the feature job"
    """
    from monitoring.workflows.on_call import incidents

    done = incidents.resolve(*_find(incident), actor(), note)
    _report(done, as_json, "is resolved. If the next window still alarms, that opens another.")


@app.command()
def verdict(
    incident: IncidentArgument,
    verdict: Annotated[
        str,
        typer.Argument(
            metavar="VERDICT", help="pipeline_bug, benign, concept_shift or false_alarm.", show_default=False
        ),
    ],
    note: Note = "",
    overrule: Annotated[bool, typer.Option("--overrule", help="Replace an earlier verdict.")] = False,
    as_json: Json = False,
) -> None:
    """Say what was behind an incident.

    pipeline_bug   keeps its windows out of training and references
    benign         accepts the new normal
    concept_shift  requests a retraining
    false_alarm    is recorded; its windows count as sound data

    Example: spia verdict 7 pipeline_bug --note "amounts were sent in cents"
    """
    from monitoring.domain.incidents import Verdict
    from monitoring.workflows.on_call.verdicts import give_verdict

    if (word := verdict.replace("-", "_")) not in list(Verdict):
        raise typer.BadParameter(f"{verdict!r} is not one of {', '.join(Verdict)}", param_hint="VERDICT")
    done = give_verdict(*_find(incident), Verdict(word), actor(), note, overrule=overrule)
    _report(done, as_json, f"has the verdict {word}: {Verdict(word).effect}.")


def _find(incident: str) -> tuple["Engine", int]:
    from monitoring.store.database import connect
    from monitoring.workflows.on_call.incidents import require_open_incident

    engine = connect()
    if incident.isdecimal():
        return engine, int(incident[:20])
    with engine.connect() as connection:
        found = require_open_incident(connection, monitor_name(connection, incident))
    assert found.id
    return engine, found.id


def _report(incident: "Incident", as_json: bool, outcome: str) -> None:
    from monitoring.cli import output

    if as_json:
        output.print_json(incident)
    else:
        output.say(f"Incident {incident.id} of {incident.monitor} {outcome}")
