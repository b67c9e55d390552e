"""Readings of the service: traffic, errors and latency."""

from collections.abc import Iterator

import numpy as np

from monitoring.domain.arrays import Floats
from monitoring.domain.readings import Reading
from monitoring.domain.rows import Rows
from monitoring.policy.alarms import catalogue

_SLOWER_THAN_P99 = 1.25
_SLOWER_THAN_MEDIAN = 4
_RESOLUTION_MS = 1.0
"""Added before the logarithm, so that 0.1 ms becoming 0.3 ms is no tripling."""


def slow_threshold(reference: Rows) -> float | None:
    """The latency past which a request counts as slow: clearly beyond the reference's 99th percentile."""
    latencies = _latencies(reference)
    return _SLOWER_THAN_P99 * float(np.quantile(latencies, 0.99)) + _RESOLUTION_MS if len(latencies) else None


def volume_reading(rows: Rows) -> Reading:
    return Reading(catalogue.ROWS, None, len(rows), 1)


def service_readings(rows: Rows, slow_ms: float | None) -> Iterator[Reading]:
    if rows.error is not None and len(rows):
        yield Reading(catalogue.ERROR_RATE, None, float(rows.error.mean()), len(rows))
    if len(latencies := _latencies(rows)):
        log_latency = float(np.log(latencies + _RESOLUTION_MS).mean())
        # Log latencies seldom spread wider than 0.5, which makes a row worth four.
        yield Reading(catalogue.LOG_LATENCY, None, log_latency, 4 * len(latencies))
        slow_ms = slow_ms or _SLOWER_THAN_MEDIAN * float(np.median(latencies)) + _RESOLUTION_MS
        yield Reading(catalogue.SLOW_SHARE, None, float((latencies > slow_ms).mean()), len(latencies))


def typical_latency(log_latency: float) -> float:
    return max(float(np.exp(log_latency)) - _RESOLUTION_MS, 0)


def _latencies(rows: Rows) -> Floats:
    if rows.latency_ms is None:
        return np.zeros(0)
    return rows.latency_ms[np.isfinite(rows.latency_ms) & (rows.latency_ms >= 0)]
