"""`spia quality`."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

import typer

from monitoring.cli.options import End, Json, MonitorArgument, Start, open_monitor

if TYPE_CHECKING:
    from monitoring.domain.quality import Measures, Quality

app = typer.Typer()

_NAMES = {
    "positive_rate": "Positive rate",
    "auc": "ROC AUC",
    "gini": "Gini",
    "ks": "Class KS",
    "auc_pr": "AUC-PR",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "brier": "Brier",
    "log_loss": "Log loss",
    "calibration_error": "Calibration error",
    "mae": "MAE",
    "rmse": "RMSE",
    "r2": "R²",
}
_BY_SEGMENT = ("auc", "accuracy", "recall", "mae", "r2")
_SHOWN_VALUES = 25


@app.command()
def quality(monitor: MonitorArgument, start: Start, end: End, as_json: Json = False) -> None:
    """Measure how good a period's predictions were, straight from the source.

    It uses every label that is usable now, and stores nothing.

    Example: spia quality card_fraud.yaml --start 2026-02-02 --end 2026-02-09
    """
    from monitoring.cli.output import print_json
    from monitoring.domain.windows import Span
    from monitoring.workflows.quality.report import period_quality

    with open_monitor(monitor) as (settings, log):
        period = Span(settings.utc(start), settings.utc(end))
        measured = period_quality(settings, log, period, datetime.now(UTC))
    if as_json:
        print_json(measured)
    else:
        _show(settings.name, measured)


def _show(name: str, measured: "Quality") -> None:
    from monitoring.cli.output import print_table, say

    coverage = f"{measured.labelled:,} of {measured.rows:,} rows have a usable label"
    say(f"{name} ({measured.task}): {coverage}", "bold")
    estimated = measured.estimated
    lines = [
        (title, getattr(measured, key), _interval(measured, key), getattr(estimated, key, None))
        for key, title in _NAMES.items()
    ]
    if estimated.positive_rate is None:
        lines += [(f"Rate of {value}", None, None, rate) for value, rate in estimated.class_rates.items()]
    if lines := [line for line in lines if line[1] is not None or line[3] is not None]:
        headers = ["Measure", "Value", "95% interval"]
        headers += ["Estimated without labels"] if any(line[3] is not None for line in lines) else []
        print_table(headers, [line[: len(headers)] for line in lines])
    keys = [key for key in _BY_SEGMENT if getattr(measured, key) is not None]
    for column, segments in measured.segments.items() if measured.labelled else ():
        rows = [(value, one.labelled, *(_cell(one, key) for key in keys)) for value, one in segments.items()]
        say()
        print_table((column, "Labelled", *(_NAMES[key] for key in keys)), rows[:_SHOWN_VALUES])
        if rest := len(rows[_SHOWN_VALUES:]):
            say(f"and {rest:,} rarer values, which --json prints")
    for note in filter(None, (*measured.notes, estimated.note)):
        say(f"note: {note}", "yellow")


def _interval(measures: "Measures", key: str) -> str | None:
    return "{:.4g} to {:.4g}".format(*measures.intervals[key]) if key in measures.intervals else None


def _cell(measures: "Measures", key: str) -> str | None:
    if key not in measures.intervals:
        return None
    return "{:.3g} ({:.3g} to {:.3g})".format(getattr(measures, key), *measures.intervals[key])
