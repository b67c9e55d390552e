"""The time, memory and quality of a default `spia retrain` with its report, and the speed of scoring.

python -m benchmarks.retraining --rows 200000 --columns 12
"""

import os
import resource
import subprocess
import sys
from pathlib import Path
from statistics import median

import pandas as pd
import yaml
from sklearn.metrics import average_precision_score

from benchmarks.fraud_log import day, features, fraud_log, plain_xgboost
from benchmarks.harness import (
    SPIA,
    TARGET,
    Table,
    at_least,
    at_most,
    duration,
    parser_of,
    seconds,
    throwaway_postgres,
    timings,
)
from monitoring.models.model import Model
from monitoring.sources.features import as_features
from monitoring.store.database import connect
from monitoring.workflows.versions.scoring import load_model

DAYS, SHIFT_DAY, LATER_ROWS = 63, 56, 200_000
SCORING_MS = {"logistic_regression": 1, "random_forest": 50, "xgboost": 20}


def retrain(
    url: str, folder: Path, log: pd.DataFrame, columns: int, family: str | None, table: Table
) -> Model:
    log.to_parquet(folder / "log.parquet")
    settings = {
        "name": "card_fraud",
        "source": {"file": "log.parquet"},
        "columns": {"timestamp": "ts", "features": features(columns), "label": "label"},
        "reference": {"start": day(0), "end": day(28)},
        "retrain": {"family": family},
    }
    (folder / "monitor.yaml").write_text(yaml.safe_dump(settings))
    engine, environment = connect(url), os.environ | {"SPIA_DATABASE_URL": url}
    command = [SPIA, "retrain", folder / "monitor.yaml"]
    took = seconds(lambda: subprocess.run(command, check=True, env=environment, stdout=subprocess.DEVNULL))
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    table.row("Time", duration(took), *at_most(took, 180 if len(log) <= 200_000 else 900, " s"))
    table.row("CPU time", duration(usage.ru_utime + usage.ru_stime))
    table.row("Memory", f"{gigabytes:.1f} GB", *at_most(gigabytes, 8, " GB"))
    with engine.connect() as connection:
        return load_model(connection, "card_fraud", "spia-1")


def compare(model: Model, log: pd.DataFrame, columns: int, shift: bool, table: Table) -> None:
    later = fraud_log(LATER_ROWS, DAYS, columns, 0 if shift else None, seed=1)
    rows = as_features(later, kinds=model.card.kinds)
    scores = model.score(rows).score
    ours = average_precision_score(later.label, scores)
    table.row(f"AUC-PR on later rows ({model.card.family})", f"{ours:.3f}")
    if shift:
        stable = fraud_log(LATER_ROWS, DAYS, columns, seed=2)
        old = plain_xgboost(log[log.ts < day(SHIFT_DAY)], pd.concat([stable, later])).reshape(2, -1)
        before, after = map(average_precision_score, (stable.label, later.label), old)
        share = 100 * (ours - after) / (before - after)
        table.row("Of the lost AUC-PR, recovered", f"{share:.0f}%", *at_least(share, 80, "%"))
    else:
        share = 100 * ours / average_precision_score(later.label, plain_xgboost(log, later))
        table.row("Of a plain XGBoost's AUC-PR", f"{share:.1f}%", *at_least(share, 98, "%"))
    off = 100 * abs(scores.mean() / later.label.mean() - 1)
    table.row("Mean score off the true rate", f"{off:.1f}%", *at_most(off, 15, "%"))
    one, many = (median(timings(30, model.score, rows[:count])) for count in (1, 1_000))
    table.row("Score 1 row", duration(one))
    table.row("Score 1,000 rows", duration(many), *at_most(1e3 * many, SCORING_MS[model.card.family], " ms"))


def main() -> None:
    parser = parser_of(__doc__, rows=200_000, columns=12)
    parser.add_argument("--shift", action="store_true", help="change the rule a week before the end")
    parser.add_argument("--family", choices=SCORING_MS, help="force one, as retrain.family does")
    options = parser.parse_args()
    log = fraud_log(options.rows, DAYS, options.columns, SHIFT_DAY if options.shift else None)
    table = Table(f"Retraining on {options.rows:,} × {options.columns}", "Measured", *TARGET)
    with throwaway_postgres() as (url, folder):
        model = retrain(url, folder, log, options.columns, options.family, table)
    compare(model, log, options.columns, options.shift, table)


if __name__ == "__main__":
    main()
