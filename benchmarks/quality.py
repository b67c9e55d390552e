"""Quality by segment against scikit-learn, on one thread."""

from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
from scipy.special import expit
from sklearn import metrics
from threadpoolctl import threadpool_limits

from benchmarks.harness import TARGET, Table, at_most, duration, parser_of, timings
from monitoring.domain.quality import Quality
from monitoring.domain.rows import Rows
from monitoring.domain.settings.monitor import Monitor
from monitoring.policy.quality.measures import measure_quality
from monitoring.policy.target import infer_target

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


def main() -> None:
    count = parser_of(__doc__, rows=1_000_000).parse_args().rows
    rng = np.random.default_rng(0)
    truth, shop = (rng.random(count) < 0.1).astype(int), rng.integers(SEGMENTS, size=count)
    score = expit(rng.normal(size=count) + 1.2 * truth - 1)
    labels, shops = pa.chunked_array([truth.astype(float)]), pa.table({"shop": shop.astype(str)})
    rows = Rows(count, pa.table({}), segments=shops, score=score, label=labels)
    monitor = Monitor.model_validate(MONITOR)

    parts = [slice(None), *(shop == number for number in range(SEGMENTS))]

    def ours() -> Quality:
        return measure_quality(rows, monitor, infer_target(rows, monitor), datetime.now(UTC), full=True)

    def theirs() -> list[dict[str, float]]:
        return [with_scikit_learn(truth[part], score[part]) for part in parts]

    quality = ours()
    measured = [quality, *(quality.segments["shop"][str(number)] for number in range(SEGMENTS))]
    pairs = zip(measured, theirs(), strict=True)
    gap = max(abs(getattr(one, name) - value) for one, values in pairs for name, value in values.items())
    slow, quick = (min(timings(3, work)) for work in (theirs, ours))
    table = Table(f"{count:,} rows, {SEGMENTS} segments", "Figure", *TARGET)
    table.row("scikit-learn", duration(slow))
    table.row("Spia", f"{duration(quick)}, {quick / slow:.2f}×", *at_most(quick / slow, 0.33, "×"))
    table.row("Largest difference", f"{gap:.0e}", *at_most(gap, 1e-9))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
