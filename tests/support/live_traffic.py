"""Scoring services on the real stack, with HTTP traffic that never stops."""

import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import httpx
import numpy as np
import pandas as pd
import uvicorn
import yaml
from sklearn.linear_model import LogisticRegression

from monitoring import Router
from monitoring.domain.settings.monitor import Monitor
from monitoring.serving.service import scoring_service
from monitoring.workflows.releases.starting import promote
from monitoring.workflows.versions.registry import add_model
from tests.support.postgres import load_table
from tests.support.stack import SPIA, free_port, wait_for

FEATURES = ["amount", "age"]
ROLES = ("score", "prediction", "label", "latency_ms", "error", "model_version")
BATCH, PAUSE = 50, 0.5
# On a busy machine any request may stall, which says nothing of the model.
RULES = {"steps": [0.25, 0.5], "step": "5s", "latency_slack_ms": 5_000, "confirm_within": "60s"}


def requests(random, count):
    return pd.DataFrame(random.normal(size=(count, 2)), columns=FEATURES)


def model(distraction):
    """Only `amount` matters, so the less it heeds `age` the better."""
    rows = requests(np.random.default_rng(0), 1_000)
    return LogisticRegression().fit(rows, (rows.amount + distraction * rows.age > 1).astype(int))


def history(start, end, version="v1", errors=0.0):
    random, champion = np.random.default_rng(1), model(0.7)
    count = int((end - start).total_seconds() * BATCH / PAUSE)
    rows = requests(random, count)
    return rows.assign(
        ts=pd.date_range(start, end, count + 1, inclusive="left").floor("us"),
        score=champion.predict_proba(rows)[:, 1],
        prediction=champion.predict(rows),
        label=(rows.amount > 1).astype(int),
        latency_ms=random.lognormal(1, 0.3, count),
        error=random.random(count) < errors,
        model_version=version,
    )


def deploy(stack, name, start, end, **settings):
    """A monitor whose champion v1 served from `start` to `end`."""
    load_table(stack.database_url, name, history(start, end), index="ts")
    settings = {
        "name": name,
        "source": {"url": stack.database_url, "table": name},
        "columns": {"timestamp": "ts", "features": FEATURES, **{role: role for role in ROLES}},
        "reference": {"start": start, "end": end},
        "window": "1m",
        "release": RULES,
        **settings,
    }
    monitor = Monitor.model_validate(settings)
    add_model(stack.engine, monitor, model(0.7), "v1", "ada", trained_until=start)
    promote(stack.engine, monitor, "v1", "ada")
    (stack.monitors / f"{name}.draft").write_text(yaml.safe_dump(settings))
    (stack.monitors / f"{name}.draft").replace(stack.monitors / f"{name}.yaml")
    return monitor


@contextmanager
def spia_serve(stack, name):
    port = free_port()
    with subprocess.Popen([SPIA, "serve", name, "--port", str(port)], env=stack.environment) as process:
        try:
            yield _when_up(port)
        finally:
            process.terminate()


@contextmanager
def own_service(stack, monitor, **functions):
    """A team's own service around a Router, in which some versions run the given code."""
    port, router = free_port(), Router(monitor, database_url=stack.database_url, functions=functions)
    server = uvicorn.Server(uvicorn.Config(scoring_service(router), port=port, log_level="error"))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        yield _when_up(port)
    finally:
        server.should_exit = True
        thread.join()


def _when_up(port):
    def is_up():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

    wait_for(is_up, "the scoring service")
    return f"http://127.0.0.1:{port}"


class Traffic(threading.Thread):
    """Posts to the services in turn. `answered` holds each post's time, its address and its versions."""

    def __init__(self, *urls):
        super().__init__()
        self.urls, self.answered, self.failures, self._done = urls, [], [], threading.Event()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self._done.set()
        self.join()

    def run(self):
        random, due = np.random.default_rng(2), time.monotonic()
        with httpx.Client(trust_env=False, timeout=30) as client:
            while not self._done.wait(max(0, (due := due + PAUSE) - time.monotonic())):
                url, sent = self.urls[len(self.answered) % len(self.urls)], time.time()
                try:
                    reply = client.post(f"{url}/score", json=requests(random, BATCH).to_dict("records"))
                    versions = {answer["version"] for answer in reply.raise_for_status().json()}
                    self.answered.append((sent, url, versions))
                except httpx.HTTPError as error:
                    self.failures.append(error)
