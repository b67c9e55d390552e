"""A monitor with a champion, and ways to steer and watch its Routers."""

import time

import pandas as pd
from sklearn.linear_model import LogisticRegression

from monitoring.store import releases
from monitoring.workflows.releases.starting import promote
from monitoring.workflows.versions.registry import add_model

MONITOR = """\
name: shop
source: {{url: "{url}", table: Served}}
columns: {{timestamp: ts, features: [amount, merchant], categorical: [merchant], segments: [country], id: id,
  unit: customer, score: score, prediction: decision, label: fraud, latency_ms: ms, error: failed,
  model_version: version, treated: blocked, control: control}}
reference: {{start: 2026-01-05, end: 2026-02-02}}
release: {{automatic: false}}
"""


def add_version(engine, monitor, version, limit=50):
    """A model that flags amounts above `limit`."""
    rows = pd.DataFrame({"amount": [limit - 10.0, limit + 10.0]})
    add_model(engine, monitor, LogisticRegression().fit(rows, [0, 1]), version, "ana")


def make_champion(engine, monitor, version, limit=50):
    add_version(engine, monitor, version, limit)
    promote(engine, monitor, version, "ana")


def set_route(engine, **changes):
    with engine.begin() as connection:
        route = releases.find_route(connection, "shop")
        releases.save_route(connection, route.model_copy(update={"revision": route.revision + 1, **changes}))


def request(amount=10.0, **more):
    return {"amount": amount, "merchant": 7, **more}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.01)
