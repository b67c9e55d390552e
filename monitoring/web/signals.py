"""Control charts: each watched statistic against its expected band, and its CUSUM against the limit."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple

import numpy as np

from monitoring.domain.arrays import Floats, Ints
from monitoring.domain.findings import Finding
from monitoring.domain.readings import Key, Traces
from monitoring.web.charts import Chart, Series, plotted
from monitoring.web.periods import Period
from monitoring.web.wording import words

_PLAIN_NAMES = {
    "auc": "Classifier AUC",
    "high_tail": "Share of very high values",
    "location": "Position among the reference's values",
    "log_latency": "Mean log latency",
    "low_tail": "Share of very low values",
    "ranking": "Calibration slope",
    "repeat_rate": "Share of repeated values",
    "slow_share": "Share of slow requests",
}
_MOST_BEHIND = 12
_PARTS = 5
_CUSUM = -1


class ControlChart(NamedTuple):
    key: Key
    peak: float
    """The highest CUSUM of the period, as a share of its limit."""
    reading: Chart
    cusum: Chart


class Peaks:
    """Keeps, for each statistic and each step of a period, the window in which its CUSUM stood highest."""

    def __init__(self, period: Period) -> None:
        self._period = period
        self._places: dict[Key, int] = {}
        self._keys: tuple[Key, ...] = ()
        self._rows: Ints = np.empty(0, np.int64)
        self._points: Floats = np.empty((0, len(period.x), _PARTS))

    def add(self, start: datetime, traces: Traces) -> None:
        if traces.keys != self._keys:
            self._make_room(traces.keys)
        (step,) = self._period.steps_of(np.array([start.timestamp()]))
        kept = self._points[self._rows, step]
        higher = np.isnan(kept[:, 0]) | (traces.cusum > kept[:, _CUSUM])
        points = np.column_stack((traces.value, traces.expected, traces.low, traces.high, traces.cusum))
        self._points[self._rows[higher], step] = points[higher]

    def ranked(self) -> list[tuple[Key, float]]:
        """The statistics that were read, each with its peak. The longest in alarm come first."""
        sums = np.nan_to_num(self._points[:, :, _CUSUM])
        peaks, alarming = sums.max(axis=1), (sums >= 1).sum(axis=1)
        readings, keys = np.isfinite(self._points[:, :, 0]).sum(axis=1), list(self._places)
        return [(keys[row], float(peaks[row])) for row in np.lexsort((-peaks, -alarming)) if readings[row]]

    def behind(self, findings: Sequence[Finding]) -> list[tuple[Key, float]]:
        """For each finding, the statistic that shows it best: one of its own signal, if that has alarmed."""
        ranked, chosen = self.ranked(), []
        for finding in findings:
            its = [(key, peak) for key, peak in ranked if _stands_behind(key, finding)]
            its.sort(key=partial(_remoteness, finding))
            chosen += its[:1]
        return list(dict.fromkeys(chosen))[:_MOST_BEHIND]

    def charts(self, ranked: Iterable[tuple[Key, float]], findings: Sequence[Finding]) -> list[ControlChart]:
        """`findings` give the change points."""
        return [self._chart(key, peak, findings) for key, peak in ranked]

    def _make_room(self, keys: tuple[Key, ...]) -> None:
        self._keys = keys
        self._rows = np.array([self._places.setdefault(key, len(self._places)) for key in keys], np.int64)
        if added := len(self._places) - len(self._points):
            self._points = np.pad(self._points, ((0, added), (0, 0), (0, 0)), constant_values=np.nan)

    def _chart(self, key: Key, peak: float, findings: Sequence[Finding]) -> ControlChart:
        value, expected, low, high, cusum = map(plotted, self._points[self._places[key]].T.tolist())
        changes = {
            (finding.since.timestamp(), "change")
            for finding in findings
            if finding.since and _stands_behind(key, finding)
        }
        reading = self._period.chart(
            _title(key),
            Series("Measured", value),
            Series("Expected, with its band", expected, "expected", "dashed"),
            band=(low, high),
            percent=key.statistic.endswith(("rate", "share", "tail")),
        )
        limit = Series("Limit", [1.0] * len(cusum), "red", "dashed")
        sums = self._period.chart("CUSUM", Series("Sum", cusum), limit, marks=list(changes), from_zero=True)
        return ControlChart(key, peak, reading, sums)


def _stands_behind(key: Key, finding: Finding) -> bool:
    return key.statistic in finding.statistics and finding.column in (None, key.column)


def _remoteness(finding: Finding, statistic: tuple[Key, float]) -> tuple[bool, bool, bool]:
    key, peak = statistic
    return peak < 1, key.signal is not finding.signal, key.column != finding.column


def _title(key: Key) -> str:
    name = _PLAIN_NAMES.get(key.statistic) or words(key.statistic)
    subject = " · ".join(filter(None, (key.column, key.detail)))
    return f"{subject}: {name}" if subject else name
