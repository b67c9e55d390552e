"""`spia compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from monitoring.cli.options import Json

if TYPE_CHECKING:
    from monitoring.domain.comparison import Comparison

app = typer.Typer()

SHOWN_COLUMNS = 40


def _columns(help: str) -> Any:
    return typer.Option(metavar="COLUMN", help=f"{help} May be repeated.", show_default=False)


@app.command(epilog="Example: spia compare january.parquet february.csv --ignore id --html report.html")
def compare(
    reference: Annotated[Path, typer.Argument(metavar="REF", help="Parquet or CSV: what normal looks like.")],
    current: Annotated[Path, typer.Argument(metavar="CUR", help="The rows to check against it.")],
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a report page.")] = None,
    fail_on_drift: Annotated[bool, typer.Option("--fail-on-drift", help="Exit 1 on any finding.")] = False,
    ignore: Annotated[list[str] | None, _columns("Leave out a column, such as an id.")] = None,
    categorical: Annotated[list[str] | None, _columns("Read a column's numbers as codes.")] = None,
    sensitive: Annotated[list[str] | None, _columns("Show none of a column's values.")] = None,
    mmd: Annotated[bool, typer.Option("--mmd", help="Also run the MMD test.")] = False,
    permutations: Annotated[int, typer.Option(help="Give the classifier a p-value from so many refits.")] = 0,
    as_json: Json = False,
) -> None:
    """Compare two files, every shared column. Needs no database."""
    from monitoring.cli.output import print_json, write_page
    from monitoring.sources.files import read_table
    from monitoring.workflows import compare as workflow

    result = workflow.compare(
        read_table(reference),
        read_table(current),
        categorical=categorical or (),
        sensitive=sensitive or (),
        ignore=ignore or (),
        mmd=mmd,
        permutations=permutations,
    )
    if html:
        from monitoring.web.reports import comparison_report

        write_page(html, lambda: comparison_report(result), (reference, current))
    (print_json if as_json else _show)(result)
    if fail_on_drift and result.findings:
        raise typer.Exit(1)


def _show(result: "Comparison") -> None:
    from monitoring.cli.output import print_table, say, text

    found = {finding.column: finding.signal for finding in result.findings}
    ranked = sorted(result.columns.items(), key=lambda item: (item[0] not in found, -(item[1].psi or 0)))
    print_table(
        ["column", "kind", "KS", "PSI", "W / sd", "missing", "status"],
        (
            [
                name,
                column.kind,
                *(_figure(value, ".3f") for value in (column.ks, column.psi, column.wasserstein_normed)),
                _figure(column.missing_rate, ".1%"),
                text(found[name], "red") if name in found and column.status == "ok" else column.status,
            ]
            for name, column in ranked[:SHOWN_COLUMNS]
        ),
        title=f"{result.rows:,} rows against {result.reference_rows:,} in the reference",
    )
    if rest := len(ranked[SHOWN_COLUMNS:]):
        say(f"and {rest:,} more columns, which --json lists")
    say()
    classifier = result.classifier
    if classifier.auc is not None:
        say(f"Classifier AUC {classifier.auc:.3f}{_p(classifier.p_value)}; 0.5 is no difference.")
    if result.mmd and result.mmd.mmd is not None:
        say(f"MMD² {result.mmd.mmd:.4f}{_p(result.mmd.p_value)}; 0 is no difference.")
    for note in result.notes:
        say(note, "dim")
    say()
    count = len(result.findings)
    say(f"{count} finding{'s' * (count > 1)}:" if count else "No findings.", "bold")
    for finding in result.findings:
        say(f"- {finding.message}")


def _figure(value: float | None, style: str) -> str | None:
    return None if value is None else format(value, style if value < 1e4 else ".2g")


def _p(p_value: float | None) -> str:
    return "" if p_value is None else f" (p = {p_value:.2g})"
