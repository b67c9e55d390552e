"""Each monitor's present state, for Prometheus. What was not measured has no sample, and never a zero."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import Row

from monitoring.domain.findings import Severity
from monitoring.domain.releases import Release
from monitoring.store import dashboard, releases
from monitoring.web.pages.fleet import visible_statuses
from monitoring.web.visits import CurrentVisit
from monitoring.workflows.on_call.status import Health, MonitorStatus

router = APIRouter()
Sample = tuple[str, float | None, *tuple[str, ...]]
"""A metric's name, its value, and the values of its labels after `monitor`."""

METRICS: dict[str, tuple[str, tuple[str, ...]]] = {
    "health": ("1 for the state that the monitor is in, 0 for the others.", ("state",)),
    "last_window_end_timestamp_seconds": ("The end of the newest judged window.", ()),
    "incident_open": ("1 while an incident of this severity is open.", ("severity",)),
    "undelivered_messages": ("Notifications that wait to be sent.", ()),
    "quality_alarm_resting": ("1 while a loss of quality would raise no finding.", ()),
    "window_rows": ("Rows in the newest window.", ()),
    "window_findings": ("Findings in the newest window.", ()),
    "latency_p50_seconds": ("The median latency in the newest window.", ()),
    "latency_p99_seconds": ("The 99th percentile of latency in the newest window.", ()),
    "error_ratio": ("The share of the newest window's requests that failed.", ()),
    "classifier_auc": ("How well the newest window can be told from the reference.", ()),
    "estimated_auc": ("The model's AUC in the newest window, estimated without labels.", ()),
    "column_pressure_ratio": ("The column's highest CUSUM as a share of its limit.", ("column",)),
    "release_traffic_ratio": ("The share of traffic that an open release's challenger serves.", ("stage",)),
}


@router.get("/metrics")
def metrics(visit: CurrentVisit) -> Response:
    with visit.engine.connect() as connection:
        snapshot = _Snapshot(
            visible_statuses(visit, connection),
            {row.monitor: row for row in dashboard.newest_windows(connection)},
            {release.monitor: release for release in releases.open_releases(connection)},
        )
    return Response(generate_latest(snapshot), media_type=CONTENT_TYPE_LATEST)


@dataclass
class _Snapshot(Collector):
    statuses: list[MonitorStatus]
    windows: dict[str, Row[Any]]
    releases: dict[str, Release]

    def collect(self) -> Iterable[GaugeMetricFamily]:
        gauges = {
            name: GaugeMetricFamily(f"spia_{name}", meaning, labels=("monitor", *labels))
            for name, (meaning, labels) in METRICS.items()
        }
        for status in self.statuses:
            for name, value, *labels in self._samples(status):
                if value is not None:
                    gauges[name].add_metric((status.monitor, *labels), value)
        return gauges.values()

    def _samples(self, status: MonitorStatus) -> Iterator[Sample]:
        for health in Health:
            yield "health", status.health is health, health
        for severity in Severity:
            yield "incident_open", bool(status.incident and status.incident.severity is severity), severity
        yield "last_window_end_timestamp_seconds", status.watermark.timestamp() if status.watermark else None
        yield "undelivered_messages", status.undelivered
        yield "quality_alarm_resting", status.quality_rest is not None
        if release := self.releases.get(status.monitor):
            yield "release_traffic_ratio", release.share, release.stage
        window = self.windows.get(status.monitor)
        # An old window's figures would pass for the present.
        if window and status.health not in (Health.STALE, Health.FAILING):
            yield from _of_window(window)


def _of_window(window: Row[Any]) -> Iterator[Sample]:
    service = window.summary["service"] or {}
    yield "window_rows", window.rows
    yield "window_findings", len(window.findings)
    for quantile in ("p50", "p99"):
        milliseconds = service.get(f"{quantile}_ms")
        yield f"latency_{quantile}_seconds", milliseconds and milliseconds / 1000
    yield "error_ratio", service.get("error_rate")
    yield "classifier_auc", window.summary["classifier"]["auc"]
    yield "estimated_auc", window.quality and window.quality["estimated"]["auc"]
    if window.rows:
        for column, percent in zip(window.features, window.pressure, strict=True):
            yield "column_pressure_ratio", percent / 100, column
