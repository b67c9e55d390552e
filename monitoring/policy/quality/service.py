"""Throughput, latency, errors and uptime."""

from collections import defaultdict
from datetime import tzinfo
from typing import Any

import numpy as np

from monitoring.domain.arrays import Array, Bools, Floats, Ints
from monitoring.domain.quality import Service, ServiceResult
from monitoring.domain.rows import Rows, as_time
from monitoring.domain.windows import EPOCH, Span
from monitoring.policy.quality.segments import MISSING, WATCHED_VALUES, groups, places
from monitoring.policy.quality.slots import SLOTS, slot_of
from monitoring.stats.quality.influence import commonest

HOUR = 60
_MICROSECONDS_A_MINUTE = 60_000_000
_NEVER_SILENT = 15 * HOUR
"""Below so many requests an hour, a silent minute may be chance although the reference shows none."""


def learn_silences(rows: Rows, zone: tzinfo) -> Floats:
    """For each slot, the longest run of minutes without a request that is no cause for concern."""
    silences = np.full(SLOTS, np.inf)
    if rows.timestamp is None or not len(dated := rows.timestamp[~np.isnat(rows.timestamp)]):
        return silences
    minutes = np.sort(dated.astype("datetime64[m]").astype(np.int64))
    hours, starts = np.unique(minutes // HOUR, return_index=True)
    busy = dict(zip(hours.tolist(), np.split(minutes % HOUR, starts[1:]), strict=True))
    longest = defaultdict(list)
    for hour in (np.unique(hours // 24)[:, None] * 24 + np.arange(24)).ravel().tolist():
        if hours[0] <= hour <= hours[-1]:
            requests = busy.get(hour, hours[:0])
            least = 0.5 * (len(requests) < _NEVER_SILENT)
            longest[slot_of(hour, zone)].append(max(_gaps(requests, HOUR).max(), least))
    # Not the longest of all, which an outage in the reference would set.
    usual = {slot: 2.0 * sorted(gaps)[len(gaps) * 4 // 5] for slot, gaps in longest.items()}
    return np.array([usual.get(slot, max(usual.values())) for slot in range(SLOTS)])


def measure_service(rows: Rows, window: Span, silences: Floats, zone: tzinfo) -> ServiceResult:
    minute = (np.asarray(rows.timestamp) - as_time(window.start)).view(np.int64)
    minute //= _MICROSECONDS_A_MINUTE
    failed = np.zeros(len(rows), bool) if rows.error is None else rows.error

    def facts(which: Ints | slice, down: int) -> dict[str, Any]:
        requests = len(minute[which])
        return {
            "requests": requests,
            "per_second": requests / window.length.total_seconds(),
            "error_rate": float(failed[which].mean()) if requests and rows.error is not None else None,
            "uptime": _uptime(minute[which], failed[which], down),
            **({} if rows.latency_ms is None else _latency(rows.latency_ms[which])),
        }

    versions = {}
    if rows.model_version is not None:
        names = commonest(rows.model_version.fill_null(MISSING), WATCHED_VALUES)
        # A version that gets no traffic is not down, so silence counts only against the whole service.
        parts = groups(places(rows.model_version, names), names)
        versions = {name: Service(**facts(which, 0)) for name, which in parts if len(which)}
    down = _silent_minutes(minute, window, silences, zone)
    return ServiceResult(**facts(slice(None), down), versions=versions)


def _latency(latency: Floats) -> dict[str, float]:
    if not len(latency := latency[np.isfinite(latency)]):
        return {}
    return dict(zip(("p50_ms", "p99_ms"), np.quantile(latency, [0.5, 0.99]).tolist(), strict=True))


def _uptime(minute: Ints, failed: Bools, down: int) -> float | None:
    requests = np.bincount(minute)
    failures = np.bincount(minute[failed], minlength=len(requests))
    expected = np.count_nonzero(requests) + down
    return np.count_nonzero(requests > failures) / expected if expected else None


def _silent_minutes(minute: Ints, window: Span, silences: Floats, zone: tzinfo) -> int:
    """The minutes that lie in silences too long for their hour."""
    length, first = (int(time.total_seconds()) // 60 for time in (window.length, window.start - EPOCH))
    busy, down = np.bincount(minute, minlength=length), 0
    for start in range(0, length, HOUR):
        part = busy[start : start + HOUR]
        gaps = _gaps(np.flatnonzero(part), len(part))
        down += int(gaps[gaps > silences[slot_of((first + start) // HOUR, zone)]].sum())
    return down


def _gaps(busy: Array, length: int) -> Array:
    return np.diff(np.concatenate([[-1], busy, [length]])) - 1
