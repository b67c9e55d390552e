"""What the Router adds to a request, and how soon a rollback reaches it."""

import argparse
import statistics
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

from monitoring import Router
from monitoring.store.database import connect
from monitoring.store.embedded.server import Server
from monitoring.workflows.registry import add_model
from monitoring.workflows.releases.rollback import roll_back
from monitoring.workflows.releases.starting import promote
from monitoring.workflows.scoring import load_model, score_rows
from tests.support.serving import set_route, wait_until
from tests.support.sources import monitor_of

FEATURES = [f"x{n}" for n in range(30)]


def median_seconds(job, repeats):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def report(url, repeats):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(5_000, 30)), columns=FEATURES)
    truth, requests = frame.x0 * frame.x1 + frame.x2 > 1, frame[:1_000].to_dict("records")
    roles = {"id": "id", "score": "score", "prediction": "decision", "model_version": "version"}
    monitor = monitor_of({"url": url, "table": "log"}, FEATURES, {"release": {"automatic": False}}, **roles)
    engine = connect(url)
    print("| Step, with 30 features | Median |\n|---|---|")
    for version, model in {
        "logistic": LogisticRegression(),
        "xgboost": XGBClassifier(n_estimators=300),
    }.items():
        add_model(engine, monitor, model.fit(frame, truth), version, "benchmark")
        promote(engine, monitor, version, "benchmark")
        with Router(monitor, database_url=url) as router:
            one = median_seconds(lambda: router.predict(requests[0]), repeats * 10)
            many = median_seconds(lambda: router.predict_many(requests), repeats)
        with engine.connect() as connection:
            loaded = load_model(connection, monitor.name, version)
        alone = median_seconds(partial(score_rows, loaded, pa.table(frame[:1_000])), repeats)
        print(f"| Score 1,000 rows of a table, {version} | {alone * 1e3:.1f} ms |")
        print(f"| Predict and log one request, {version} | {one * 1e3:.2f} ms |")
        print(f"| Predict and log 1,000 requests, {version} | {many * 1e3:.1f} ms |")

    with ExitStack() as stack:
        routers = [stack.enter_context(Router(monitor, database_url=url)) for _ in range(4)]
        started = time.perf_counter()
        roll_back(engine, monitor.name, "benchmark")
        wait_until(lambda: all(router.predict(requests[0]).version == "logistic" for router in routers))
        print(f"| A rollback reaches four Routers (one trial) | {time.perf_counter() - started:.2f} s |")
    set_route(engine, challenger="xgboost", share=0.25, control_share=0.05)
    with Router(monitor, database_url=url) as router:
        choosing = median_seconds(lambda: [router.choose(unit) for unit in range(1_000)], repeats)
    print(f"| Choose the version, in a canary | {choosing * 1e3:.1f} µs |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=30)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(Path(scratch))
        try:
            report(server.ensure_running(), repeats)
        finally:
            server.stop()
