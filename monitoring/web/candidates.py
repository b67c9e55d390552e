"""The charts of a candidate's training report."""

from collections.abc import Sequence

from monitoring.domain.training import Capacity, Point, TrainingReport
from monitoring.web.charts import Chart, Series, plotted


def training_charts(report: TrainingReport) -> list[Chart]:
    """Each with the report's own reading of it. A regression has only the last."""
    recalls, precisions = _ascending(report.precision_recall)
    scores, rates = _ascending(report.reliability)
    charts = [
        Chart(
            "Precision against recall",
            recalls,
            [Series("Precision", plotted(precisions))],
            note=report.readings.precision_recall or "",
            x_label="Recall",
            from_zero=True,
        ),
        Chart(
            "Reliability",
            scores,
            [
                Series("Observed rate", plotted(rates), style="dots"),
                Series("Perfect", plotted(scores), "expected", "dashed"),
            ],
            note=report.readings.reliability or "",
            x_label="Calibrated score",
            from_zero=True,
        ),
        _capacity(report.capacity, report.readings.capacity),
    ]
    return [chart for chart in charts if chart.has_values]


def _capacity(capacity: Capacity, reading: str) -> Chart:
    sizes = capacity.sizes
    return Chart(
        "Error against model size",
        sizes,
        [
            Series("Validation", plotted(capacity.validation), style="dots"),
            Series("Training", plotted(capacity.training), "amber-mark", "dashed"),
        ],
        note=reading,
        x_label=capacity.measure,
        log_x=bool(sizes) and 0 < 30 * sizes[0] < sizes[-1],
        from_zero=True,
        marks=[] if capacity.interpolates_at is None else [(capacity.interpolates_at, "fits every row")],
    )


def _ascending(points: Sequence[Point]) -> tuple[list[float], list[float]]:
    ordered = sorted(points, key=lambda point: (point.x, -point.y))
    return [point.x for point in ordered], [point.y for point in ordered]
