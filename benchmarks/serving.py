"""What the Router adds to a request, and how soon a rollback reaches it."""

import time
from contextlib import ExitStack
from statistics import median

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

from benchmarks.harness import TARGET, Table, at_most, duration, parser_of, throwaway_postgres, timings
from monitoring import Router
from monitoring.store.database import connect
from monitoring.workflows.releases.rollback import roll_back
from monitoring.workflows.releases.starting import promote
from monitoring.workflows.versions.registry import add_model
from monitoring.workflows.versions.scoring import load_model, score_rows
from tests.support.serving import set_route, wait_until
from tests.support.sources import monitor_of

FEATURES = [f"x{n}" for n in range(30)]


def report(url, repeats):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(5_000, 30)), columns=FEATURES)
    truth, requests = frame.x0 * frame.x1 + frame.x2 > 1, frame[:1_000].to_dict("records")
    roles = {"id": "id", "score": "score", "prediction": "decision", "model_version": "version"}
    monitor = monitor_of({"url": url, "table": "log"}, FEATURES, {"release": {"automatic": False}}, **roles)
    engine = connect(url)
    table = Table("Step, with 30 features", "Median", *TARGET)
    models = (("logistic", LogisticRegression(), 1), ("xgboost", XGBClassifier(n_estimators=300), 20))
    for version, model, most_ms in models:
        add_model(engine, monitor, model.fit(frame, truth), version, "benchmark")
        promote(engine, monitor, version, "benchmark")
        with Router(monitor, database_url=url) as router:
            one = median(timings(repeats * 10, router.predict, requests[0]))
            many = median(timings(repeats, router.predict_many, requests))
        with engine.connect() as connection:
            loaded = load_model(connection, monitor.name, version)
        alone = median(timings(repeats, score_rows, loaded, pa.table(frame[:1_000])))
        table.row(
            f"Score 1,000 rows, imported {version}", duration(alone), *at_most(alone * 1e3, most_ms, " ms")
        )
        table.row(f"Predict and log one request, {version}", duration(one))
        table.row(f"Predict and log 1,000 requests, {version}", duration(many))

    with ExitStack() as stack:
        routers = [stack.enter_context(Router(monitor, database_url=url)) for _ in range(4)]
        started = time.perf_counter()
        roll_back(engine, monitor.name, "benchmark")
        wait_until(lambda: all(router.predict(requests[0]).version == "logistic" for router in routers))
        taken = time.perf_counter() - started
        table.row("A rollback reaches four Routers (one trial)", duration(taken), *at_most(taken, 5, " s"))
    set_route(engine, challenger="xgboost", share=0.25, control_share=0.05)
    with Router(monitor, database_url=url) as router:
        choosing = median(timings(repeats, lambda: list(map(router.choose, range(1_000))))) / 1_000
    table.row("Choose the version, in a canary", duration(choosing), *at_most(choosing * 1e6, 50, " µs"))


def main() -> None:
    repeats = parser_of(__doc__, repeats=30).parse_args().repeats
    with throwaway_postgres() as (url, _):
        report(url, repeats)


if __name__ == "__main__":
    main()
