"""Quality by segment against scikit-learn, on one thread: `python -m benchmarks.quality [--rows N]`."""

import argparse
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import expit
from sklearn import metrics
from threadpoolctl import threadpool_limits

from monitoring.domain.rows import Rows
from monitoring.domain.settings.monitor import Monitor
from monitoring.policy.labels import infer_target
from monitoring.policy.quality.measures import measure_quality

SEGMENTS = 20
MONITOR = {
    "name": "benchmark",
    "source": {"file": "unread.parquet"},
    "columns": {
        "timestamp": "ts",
        "features": ["x"],
        "score": "score",
        "label": "label",
        "segments": ["shop"],
    },
    "reference": {"file": "unread.parquet"},
}


def with_scikit_learn(truth: np.ndarray, score: np.ndarray) -> dict[str, float]:
    """As few calls as give the measures. They give no intervals or curves, which Spia's time includes."""
    predicted = (score >= 0.5).astype(int)
    fallout, recall, _ = metrics.roc_curve(truth, score)
    decisions = metrics.precision_recall_fscore_support(truth, predicted, average="binary")
    return dict(zip(("precision", "recall", "f1"), decisions, strict=False)) | {
        "auc": metrics.auc(fallout, recall),
        "ks": (recall - fallout).max(),
        "auc_pr": metrics.average_precision_score(truth, score),
        "accuracy": metrics.accuracy_score(truth, predicted),
        "brier": metrics.brier_score_loss(truth, score),
        "log_loss": metrics.log_loss(truth, score),
    }


def fastest(work: Callable[[], Any]) -> tuple[float, Any]:
    times = []
    for _ in range(3):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    count = parser.parse_args().rows
    rng = np.random.default_rng(0)
    truth, shop = (rng.random(count) < 0.1).astype(int), rng.integers(SEGMENTS, size=count)
    score = expit(rng.normal(size=count) + 1.2 * truth - 1)
    labels, shops = pa.chunked_array([truth.astype(float)]), pa.table({"shop": shop.astype(str)})
    rows = Rows(count, pa.table({}), segments=shops, score=score, label=labels)
    monitor = Monitor.model_validate(MONITOR)

    ours, quality = fastest(
        lambda: measure_quality(rows, monitor, infer_target(rows, monitor), datetime.now(UTC), full=True)
    )
    parts = [slice(None), *(shop == number for number in range(SEGMENTS))]
    theirs, expected = fastest(lambda: [with_scikit_learn(truth[part], score[part]) for part in parts])
    measured = [quality, *(quality.segments["shop"][str(number)] for number in range(SEGMENTS))]
    pairs = zip(measured, expected, strict=True)
    gap = max(abs(getattr(one, name) - value) for one, values in pairs for name, value in values.items())
    print("| Rows | Segments | scikit-learn (CPU) | Spia (CPU) | Share of the time | Largest difference |")
    print("|---|---|---|---|---|---|")
    print(f"| {count:,} | {SEGMENTS} | {theirs:.2f} s | {ours:.2f} s | {ours / theirs:.2f} | {gap:.0e} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
