"""The three levels over a period: the service, the inputs and outputs, and the quality."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from monitoring.domain.arrays import Floats
from monitoring.domain.results import WindowResult
from monitoring.web.charts import Chart, HeatMap, Series, plotted
from monitoring.web.periods import Period
from monitoring.web.wording import words

Path = tuple[str, ...]
"""The keys that lead to one number in a window's result."""

ROWS, LATE_ROWS, CLASSIFIER = ("rows",), ("late_rows",), ("classifier", "auc")
P50, P99, ERRORS, UPTIME = (("service", name) for name in ("p50_ms", "p99_ms", "error_rate", "uptime"))
LABELLED, COVERAGE = ("quality", "labelled"), ("quality", "coverage")
_ESTIMATED, _REALISED_ONLY = ("auc", "accuracy", "positive_rate"), ("auc_pr", "brier", "mae", "rmse", "r2")
_QUALITY_STEPS = 31
_MOST_CLASSES = 6
_HEAT_ROWS_AT_FIRST, _HEAT_ROWS_ON_A_CANVAS = 20, 100
_HEAT_LEVELS = {"0": "Quiet", "1": "Stirring", "2": "Near the limit", "3": "Alarming", " ": "Not measured"}
_HEAT_EDGES = (0.4, 0.7, 1.0)


@dataclass(frozen=True)
class History:
    """A period's windows, oldest first. NaN stands for what was not measured."""

    starts: Floats
    figures: Mapping[Path, Floats]
    features: Sequence[str]
    pressure: Floats
    """A row for each window and a column for each feature."""


class Levels(NamedTuple):
    features: Sequence[str]
    heat: list[HeatMap]
    """The columns that matter most, then any others."""
    service: list[Chart]
    outputs: list[Chart]
    quality: list[Chart]
    quality_step: timedelta


def paths_to_draw(result: WindowResult | None) -> list[Path]:
    """`result` tells which scores and classes this model has."""
    outputs = result.outputs if result else None
    scores = list(outputs.scores if outputs else ())[:_MOST_CLASSES]
    classes = list(outputs.class_rates if outputs else ())
    # Of two classes, one rate tells both.
    classes = classes[1:] if len(classes) == 2 else classes[:_MOST_CLASSES]
    return [
        *(ROWS, LATE_ROWS, CLASSIFIER, P50, P99, ERRORS, UPTIME, LABELLED, COVERAGE),
        *(("quality", name) for name in (*_ESTIMATED, *_REALISED_ONLY)),
        *(("quality", "estimated", name) for name in _ESTIMATED),
        *(("outputs", "scores", name, "mean") for name in scores),
        *(("outputs", "class_rates", name) for name in classes),
    ]


def draw(history: History, period: Period) -> Levels:
    # One window seldom has the labels for a steady figure.
    longer = replace(period, most_steps=_QUALITY_STEPS)
    return Levels(
        features=history.features,
        heat=_heat_maps(history, period),
        service=_service(history, period),
        outputs=_outputs(history, period),
        quality=_quality(history, longer),
        quality_step=longer.step,
    )


def _service(history: History, period: Period) -> list[Chart]:
    def each_window(path: Path) -> list[float | None]:
        return plotted(period.mean(history.starts, history.figures[path], np.ones_like(history.starts)))

    rows = [Series("Rows", each_window(ROWS))]
    if history.figures[LATE_ROWS].any():
        rows.append(Series("Arrived late", each_window(LATE_ROWS), "amber-mark"))
    worst_p99 = plotted(period.peak(history.starts, history.figures[P99]))
    latency = Series("p50", _mean(history, period, P50)), Series("p99", worst_p99, "amber-mark")
    downtime = [None if up is None else 1 - up for up in each_window(UPTIME)]
    failures = [Series("Downtime", plotted(downtime), "amber-mark", "dashed")]
    # Under a legend that named them, errors that are not logged would pass for none.
    if logs_errors := np.isfinite(history.figures[ERRORS]).any():
        failures.insert(0, Series("Errors", _mean(history, period, ERRORS)))
    title = "Errors and downtime" if logs_errors else "Downtime"
    return _drawable(
        period.chart("Requests in a window", *rows, from_zero=True),
        period.chart("Latency, ms", *latency, from_zero=True),
        period.chart(title, *failures, percent=True, from_zero=True),
    )


def _outputs(history: History, period: Period) -> list[Chart]:
    charts = [
        period.chart(
            "Change in all inputs together",
            Series("Classifier AUC (0.5 is no change)", _mean(history, period, CLASSIFIER)),
        )
    ]
    for path in history.figures:
        match path:
            case ("outputs", "scores", name, _):
                title = f"Mean {name}" if name in ("score", "prediction") else f"Mean score of {name}"
                charts.append(period.chart(title, Series("Mean", _mean(history, period, path))))
            case ("outputs", "class_rates", name):
                share = Series("Share of rows", _mean(history, period, path))
                charts.append(period.chart(f"Predicted as {name}", share, percent=True, from_zero=True))
    return _drawable(*charts)


def _quality(history: History, period: Period) -> list[Chart]:
    def chart(name: str) -> Chart:
        series = [Series("Realised", _mean(history, period, ("quality", name), LABELLED), style="dots")]
        if name in _ESTIMATED:
            estimate = _mean(history, period, ("quality", "estimated", name))
            series.append(Series("Estimated without labels", estimate, "amber-mark", "dashed"))
        return period.chart(words(name), *series, percent=name in ("accuracy", "positive_rate"))

    coverage = Series("Rows with a label", _mean(history, period, COVERAGE), style="dots")
    charts = _drawable(*map(chart, (*_ESTIMATED, *_REALISED_ONLY)))
    return charts and [*charts, period.chart("Label coverage", coverage, percent=True, from_zero=True)]


def _heat_maps(history: History, period: Period) -> list[HeatMap]:
    """Columns that are alarming now come first, then those that came closest in the period."""
    peaks = period.peak(history.starts, history.pressure).T
    levels = np.where(np.isnan(peaks), " ", np.digitize(peaks, _HEAT_EDGES).astype(str))
    rows = {name: "".join(row) for name, row in zip(history.features, levels.tolist(), strict=True)}

    def urgency(name: str) -> tuple[int, ...]:
        return rows[name].rstrip().endswith("3"), *(rows[name].count(level) for level in "321")

    names, step = sorted(rows, key=urgency, reverse=True), period.step.total_seconds()
    cuts = [0, *range(_HEAT_ROWS_AT_FIRST, len(names), _HEAT_ROWS_ON_A_CANVAS), len(names)]
    return [
        HeatMap(
            period.x, step, period.zone.key, some, [rows[name] for name in some], _HEAT_LEVELS, period.marks
        )
        for some in (names[first:end] for first, end in pairwise(cuts))
        if some
    ]


def _mean(history: History, period: Period, path: Path, weight: Path = ROWS) -> list[float | None]:
    return plotted(period.mean(history.starts, history.figures[path], history.figures[weight]))


def _drawable(*charts: Chart) -> list[Chart]:
    return [chart for chart in charts if chart.has_values]
