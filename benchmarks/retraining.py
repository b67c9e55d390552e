"""The time, memory and quality of a default `spia retrain` with its report, and the speed of scoring.

python -m benchmarks.retraining --rows 200000 --columns 12
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import timeit
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from sklearn.metrics import average_precision_score

from benchmarks.fraud_log import day, features, fraud_log, plain_xgboost
from monitoring.sources.features import as_features
from monitoring.store.database import connect
from monitoring.store.embedded import server
from monitoring.workflows.scoring import load_model

DAYS = 63


def retrain(folder: Path, columns: int, family: str | None) -> dict:
    settings = {
        "name": "card_fraud",
        "source": {"file": "log.parquet"},
        "columns": {"timestamp": "ts", "features": features(columns), "label": "label"},
        "reference": {"start": day(0), "end": day(28)},
        "retrain": {"family": family},
    }
    (folder / "monitor.yaml").write_text(yaml.safe_dump(settings))
    command = [Path(sys.executable).with_name("spia"), "retrain", folder / "monitor.yaml", "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def milliseconds(model, rows) -> str:
    table = as_features(rows, kinds=model.card.kinds)
    return f"{1e3 * min(timeit.repeat(lambda: model.score(table), number=1, repeat=20)):.2f} ms"


def measure(folder: Path, rows: int, columns: int, shift: bool, family: str | None) -> dict[str, str]:
    log = fraud_log(rows, DAYS, columns, DAYS - 7 if shift else None)
    later = fraud_log(200_000, DAYS, columns, 0 if shift else None, seed=1)
    log.to_parquet(folder / "log.parquet")
    engine = connect()

    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), timeit.default_timer()
    trained = retrain(folder, columns, family)
    seconds, after = timeit.default_timer() - began, resource.getrusage(resource.RUSAGE_CHILDREN)

    with engine.connect() as connection:
        model = load_model(connection, "card_fraud", trained["version"])
    scores = model.score(as_features(later, kinds=model.card.kinds)).score
    plain = plain_xgboost(log[log.ts >= day(DAYS - 7)] if shift else log, later)
    return {
        "Rows × columns": f"{rows:,} × {columns}",
        "Wall": f"{seconds:.0f} s",
        "CPU": f"{sum(after[:2]) - sum(before[:2]):.0f} s",
        "Memory": f"{after.ru_maxrss / (1e9 if sys.platform == 'darwin' else 1e6):.1f} GB",
        "Winner": trained["family"],
        "AUC-PR": f"{average_precision_score(later.label, scores):.3f}",
        "Plain XGBoost": f"{average_precision_score(later.label, plain):.3f}",
        "Mean score / rate": f"{scores.mean() / later.label.mean():.2f}",
        "Score 1 row": milliseconds(model, later[:1]),
        "Score 1,000": milliseconds(model, later[:1_000]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--columns", type=int, default=12, help="10 or more")
    parser.add_argument("--shift", action="store_true", help="change the rule a week before the end")
    parser.add_argument("--family", help="force one, as retrain.family does")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        os.environ.update(SPIA_HOME=f"{folder}/home", SPIA_DATABASE_URL="")
        try:
            result = measure(Path(folder), options.rows, options.columns, options.shift, options.family)
        finally:
            server().stop()
    for cells in (result, ["---"] * len(result), result.values()):
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
