"""Train, register, inspect and score with versions of a model."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from monitoring.cli.options import (
    Json,
    MonitorArgument,
    Note,
    OptionalMonitor,
    actor,
    monitor_name,
    open_monitor,
    time_option,
)

if TYPE_CHECKING:
    from monitoring.domain.versions import Version


class _ListsByDefault(TyperGroup):
    """`spia models MONITOR` is short for `spia models list MONITOR`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = args and args[0] in (*self.commands, "--help")
        return super().parse_args(ctx, args if named else ["list", *args])


app = typer.Typer()
models = typer.Typer(
    cls=_ListsByDefault,
    help="The registry of model versions. Without a command, it lists them.",
    epilog="Example: spia models card_fraud",
)
app.add_typer(models, name="models")

VersionArgument = Annotated[
    str, typer.Argument(metavar="VERSION", help="Such as spia-1.", show_default=False)
]


@app.command(epilog="Example: spia retrain card_fraud --until 2026-03-01")
def retrain(
    monitor: MonitorArgument,
    since: Annotated[
        datetime | None, time_option("The oldest row to use; by default retrain.look_back.")
    ] = None,
    until: Annotated[datetime | None, time_option("Use rows before this time; by default all.")] = None,
    as_json: Json = False,
) -> None:
    """Train on the labelled rows of the log, and register the best model as a candidate."""
    from monitoring.cli import output
    from monitoring.store.database import connect
    from monitoring.workflows.versions import retraining

    with open_monitor(monitor) as (settings, log):
        since, until = (moment and settings.utc(moment) for moment in (since, until))
        version = retraining.retrain(connect(), settings, log, actor(), since, until, output.progress)
    _show_new(version, as_json)


@app.command(epilog="Example: spia score card_fraud today.csv --version spia-1 --out scored.parquet")
def score(
    monitor: MonitorArgument,
    file: Annotated[Path, typer.Argument(help="Parquet or CSV, with the features.", show_default=False)],
    version: Annotated[str, typer.Option(help="A registered version.", show_default=False)],
    out: Annotated[Path, typer.Option(help="Parquet or CSV, by its extension.", show_default=False)],
    as_json: Json = False,
) -> None:
    """Write the rows of a file, in order, with a `score` and a `prediction` for each."""
    from monitoring.cli import output
    from monitoring.sources.features import as_features
    from monitoring.sources.files import read_table, write_table
    from monitoring.store.database import connect
    from monitoring.workflows.versions.scoring import load_model, unreadable, with_scores

    with connect().connect() as connection:
        model = load_model(connection, monitor_name(connection, monitor), version)
    table = read_table(file)
    features = as_features(table, kinds=model.card.kinds)
    scores, unread = model.score(features), unreadable(table, features)
    write_table(with_scores(table, model, scores), out)
    if as_json:
        output.print_json(
            {"version": version, "rows": len(table), "unseen": scores.unseen, "unreadable": unread}
        )
        return
    for column, rows in scores.unseen.items():
        output.warn(f"{rows:,} rows have a level of {column} that is unseen or was too rare in training")
    for column, rows in unread.items():
        output.warn(f"{rows:,} values of {column} are no number, and were scored as missing")
    output.say(f"Scored {len(table):,} rows with {version} into {out}.")


@models.command("list", epilog="Example: spia models list card_fraud")
def list_versions(monitor: OptionalMonitor = None, as_json: Json = False) -> None:
    """List versions, oldest first, and which of them serve."""
    from monitoring.cli import versions
    from monitoring.store import registry, releases
    from monitoring.store.database import connect

    with connect().connect() as connection:
        name = monitor and monitor_name(connection, monitor)
        known, routes = registry.list_versions(connection, name), releases.list_routes(connection)
        versions.show_all(known, routes, releases.open_releases(connection), as_json)


@models.command(epilog="Example: spia models show card_fraud spia-1")
def show(monitor: MonitorArgument, version: VersionArgument, as_json: Json = False) -> None:
    """Show a version, its lineage and how it compared with the other families."""
    from monitoring.cli import versions

    versions.show(_version(monitor, version), as_json)


@models.command(epilog="Example: spia models report card_fraud spia-1 --html report.html")
def report(
    monitor: MonitorArgument,
    version: VersionArgument,
    html: Annotated[Path | None, typer.Option(help="Write one page with the curves.")] = None,
    as_json: Json = False,
) -> None:
    """Show how good a candidate is, why it errs and what would help."""
    from monitoring.cli import output, versions
    from monitoring.domain.errors import InputError

    found = _version(monitor, version)
    if not found.report:
        raise InputError(f"{version} has no report, since Spia did not train it; see `spia models show`")
    if html:
        from monitoring.web.reports import candidate_report

        output.write_page(html, lambda: candidate_report(found))
    if as_json:
        output.print_json(found.report)
    else:
        versions.show_report(found.report)


@models.command(epilog="Example: spia models add card_fraud model.ubj --version 2026-03 --threshold 0.3")
def add(
    monitor: MonitorArgument,
    version: Annotated[
        str, typer.Option(help="Its name, as in the log's model_version.", show_default=False)
    ],
    file: Annotated[
        Path | None,
        typer.Argument(help="XGBoost .json or .ubj; scikit-learn .skops, or a .joblib you trust."),
    ] = None,
    external: Annotated[bool, typer.Option("--external", help="It is served elsewhere: no file.")] = False,
    threshold: Annotated[float, typer.Option(help="A binary model's decision threshold.")] = 0.5,
    sample: Annotated[
        Path | None, typer.Option(help="Rows of the features, if the log has none yet.")
    ] = None,
    trained_until: Annotated[
        datetime | None, time_option("The shadow gate may use rows from then on.")
    ] = None,
    note: Note = "",
    as_json: Json = False,
) -> None:
    """Register a model that you trained yourself."""
    from monitoring.domain.errors import InputError
    from monitoring.sources.files import read_table
    from monitoring.store.database import connect
    from monitoring.workflows.versions.registry import add_external, add_model, newest_features

    if external == bool(file):
        raise InputError("give either a model file, or --external for a version that is served elsewhere")
    with open_monitor(monitor) as (settings, log):
        until = trained_until and settings.utc(trained_until)
        if file:
            rows = read_table(sample) if sample else newest_features(log)
            added = add_model(connect(), settings, file, version, actor(), threshold, rows, until, note)
        else:
            added = add_external(connect(), settings, version, actor(), until, note)
    _show_new(added, as_json)


@models.command(epilog="Example: spia models export card_fraud spia-1")
def export(
    monitor: MonitorArgument,
    version: VersionArgument,
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("best_model.joblib"),
) -> None:
    """Write a version for joblib.load, with predict and predict_proba. Loading it needs Spia installed."""
    from monitoring.cli import output
    from monitoring.store.database import connect
    from monitoring.workflows.versions.scoring import export_model

    with connect().connect() as connection:
        export_model(connection, monitor_name(connection, monitor), version, out)
    output.say(f"Wrote {version} to {out}.")


def _show_new(version: "Version", as_json: bool) -> None:
    from monitoring.cli import releases, versions
    from monitoring.store.database import connect
    from monitoring.store.releases import open_release

    versions.show(version, as_json)
    with connect().connect() as connection:
        release = open_release(connection, version.monitor)
    if release and release.challenger == version.version and not as_json:
        releases.point_to(release)


def _version(monitor: str, version: str) -> "Version":
    from monitoring.store.database import connect
    from monitoring.store.registry import get_version

    with connect().connect() as connection:
        return get_version(connection, monitor_name(connection, monitor), version)
