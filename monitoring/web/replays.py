"""What a report shows of a replay, gathered one window at a time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import reduce
from typing import Any

import numpy as np

from monitoring.domain.columns import ReferenceColumn
from monitoring.domain.findings import Finding, Signal
from monitoring.domain.readings import Traces
from monitoring.domain.results import WindowResult
from monitoring.web import levels
from monitoring.web.charts import Shade
from monitoring.web.distributions import Distribution, input_of
from monitoring.web.periods import Period
from monitoring.web.signals import Peaks

_DRAWN: Any = {
    "rows": True,
    "late_rows": True,
    "classifier": {"auc"},
    "service": True,
    "outputs": True,
}


@dataclass
class Episode:
    """A finding through the unbroken run of windows that had it."""

    finding: Finding
    """As it was first worded."""
    raised_at: datetime
    last_seen_at: datetime


class Replay:
    def __init__(self, period: Period, reference: Mapping[str, ReferenceColumn]) -> None:
        self._shades: list[Shade] = []
        self._period, self._reference = replace(period, shades=self._shades), reference
        self._peaks = Peaks(self._period)
        self._starts: list[float] = []
        self._figures: list[dict[str, Any]] = []
        self._pressure: list[list[float]] = []
        self._paths = dict.fromkeys(levels.paths_to_draw(None))
        self._episodes: list[Episode] = []
        self._active: dict[tuple[Signal, str | None], Episode] = {}
        self._alarming_windows = 0
        self._changed: dict[str, Distribution] = {}
        self._notes: dict[str, None] = {}

    def add(self, result: WindowResult, traces: Traces) -> None:
        self._peaks.add(result.start, traces)
        self._starts.append(result.start.timestamp())
        quality = result.quality.model_dump(exclude={"segments", "intervals"}) if result.quality else None
        self._figures.append(result.model_dump(include=_DRAWN) | {"quality": quality})
        measured = result.pressure if result.rows else {}
        self._pressure.append([measured.get(name, np.nan) for name in self._reference])
        self._paths |= dict.fromkeys(levels.paths_to_draw(result))
        self._notes |= dict.fromkeys(result.notes)
        self._follow_findings(result)

    def view(self) -> dict[str, Any]:
        findings = [episode.finding for episode in self._episodes]
        return {
            "period": self._period,
            "windows": len(self._starts),
            "alarming_windows": self._alarming_windows,
            "episodes": self._episodes,
            "columns": list(self._changed.values()),
            "levels": levels.draw(self._history(), self._period),
            "signals": self._peaks.charts(self._peaks.behind(findings) or self._peaks.ranked()[:3], findings),
            "notes": list(self._notes),
        }

    def _follow_findings(self, result: WindowResult) -> None:
        active = {}
        for finding in result.findings:
            subject = finding.signal, finding.column
            if not (episode := self._active.get(subject)):
                episode = Episode(finding, result.end, result.end)
                self._episodes.append(episode)
            episode.last_seen_at = result.end
            active[subject] = episode
            if (name := input_of(finding)) and name in result.columns and name not in self._changed:
                self._changed[name] = Distribution(
                    name, self._reference.get(name), result.columns[name], [finding]
                )
        if result.findings:
            start = self._shades.pop()[0] if self._active else result.start.timestamp()
            self._shades.append((start, result.end.timestamp()))
            self._alarming_windows += 1
        self._active = active

    def _history(self) -> levels.History:
        figures = {path: np.array([_at(path, one) for one in self._figures], float) for path in self._paths}
        pressure = np.array(self._pressure).reshape(len(self._starts), len(self._reference))
        return levels.History(np.array(self._starts), figures, list(self._reference), pressure)


def _at(path: levels.Path, figures: Any) -> Any:
    return reduce(lambda inner, key: (inner or {}).get(key), path, figures)
