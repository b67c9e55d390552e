"""A model served elsewhere: it reads the routing view and writes a prediction log, on a simulated clock."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.sources.log import open_log
from monitoring.store import releases
from monitoring.workflows.releases import deciding, rollback, starting
from monitoring.workflows.releases.advancing import advance_release
from monitoring.workflows.releases.confirming import confirm_routing
from monitoring.workflows.releases.watching import watch_release
from monitoring.workflows.versions.registry import add_external
from tests.support.postgres import execute, load_table

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
ROLES = ("id", "score", "prediction", "label", "latency_ms", "error", "model_version", "shadow", "outcome")


@dataclass
class Served:
    """How a version behaves. Fraud depends on `amount`, which it sees through `noise`."""

    noise: float = 0.3
    errors: float = 0.002
    slowdown: float = 1
    bias: float = 0
    conversion: float = 0.3

    def scores(self, amount, random):
        return 1 / (1 + np.exp(4 - 4 * (amount + self.noise * random.normal(size=len(amount))) - self.bias))


class Shop:
    def __init__(self, engine, url, monkeypatch, release=None, columns=None, **settings):
        self.engine, self.url, self.now = engine, url, datetime(2026, 3, 2, tzinfo=UTC)
        self.random, self.next_id = np.random.default_rng(0), 0
        self.versions = {"v1": Served(noise=1)}
        declared = {role: role for role in ROLES} | (columns or {})
        self.settings = {
            "name": "shop",
            "source": {"url": url, "table": "log"},
            "columns": {
                "timestamp": "ts",
                "features": ["amount"],
                **{k: v for k, v in declared.items() if v},
            },
            "reference": {"start": "2026-03-02", "end": "2026-03-03"},
            "release": {"steps": [0.25, 0.5], **(release or {})},
            **settings,
        }
        self.monitor = Monitor.model_validate(self.settings)
        clock = type("Clock", (datetime,), {"now": lambda zone: self.now})
        for module in (deciding, rollback, starting):
            monkeypatch.setattr(module, "datetime", clock)

    def routing(self):
        found = execute(
            self.url, "SELECT champion, challenger, share FROM spia.routing WHERE monitor = 'shop'"
        )
        return found[0] if found else ("v1", None, 0)

    def serve(self, rows=6_000, time=1.05 * HOUR, routing=None, change=lambda log: log):
        """Serve requests as the view says. A challenger with no share scores them all in shadow."""
        champion, challenger, share = routing or self.routing()
        amount = self.random.normal(size=rows)
        requests = pd.DataFrame(
            {
                "id": self.next_id + np.arange(rows),
                "ts": pd.date_range(self.now, self.now + time, rows + 1, inclusive="left").floor("us"),
                "amount": amount,
                "label": (amount + 0.2 * self.random.normal(size=rows) > 1).astype(float),
                "control": self.random.random(rows) < 0.2,
            }
        )
        tried = self.random.random(rows) < share
        parts = [self._answer(requests[~tried], champion, shadow=False)]
        if challenger in self.versions:
            parts.append(self._answer(requests[tried] if share else requests, challenger, shadow=not share))
        load_table(self.url, "log", change(pd.concat(parts, ignore_index=True)))
        self.now, self.next_id = self.now + time, self.next_id + rows

    def _answer(self, requests, version, shadow):
        served, count = self.versions[version], len(requests)
        score = served.scores(requests.amount.to_numpy(), self.random)
        return requests.assign(
            score=score,
            prediction=(score >= 0.5).astype(int),
            blocked=(score >= 0.5) & ~requests.control & (not shadow),
            latency_ms=served.slowdown * self.random.lognormal(3, 0.3, count),
            error=self.random.random(count) < served.errors,
            outcome=(self.random.random(count) < served.conversion).astype(float),
            model_version=version,
            shadow=shadow,
        )

    def offer(self, version="v2", **behaviour):
        """Register an external version, and plan its release."""
        if not self.next_id:
            self.serve()
        self.versions[version] = Served(**behaviour)
        add_external(self.engine, self.monitor, version, "ada", trained_until=self.now)
        return self.look()

    def release(self, number=None):
        with self.engine.connect() as connection:
            return (
                releases.get_release(connection, number) if number else releases.list_releases(connection)[-1]
            )

    def look(self):
        with open_log(self.monitor) as log:
            return advance_release(self.engine, self.monitor, log, self.release().id, self.now)

    def step(self, **traffic):
        """Approve if that is what it waits for; else serve for an hour and look."""
        if self.release().stage == "approval":
            return deciding.approve(self.engine, self.release().id, "grace")
        self.serve(**traffic)
        return self.look()

    def reach(self, stage, version="v2", **behaviour):
        release = self.offer(version, **behaviour)
        while release.stage != stage:
            assert release.is_open, release.reason
            release = self.step()
        return release

    def confirm(self):
        with open_log(self.monitor) as log:
            return confirm_routing(self.engine, self.monitor, log, self.now)

    def watch(self, data_fault=False):
        with open_log(self.monitor) as log:
            return watch_release(
                self.engine, self.monitor, log, Span(self.now - HOUR, self.now), self.now, data_fault
            )

    def messages(self):
        """What people are told."""
        rows = execute(self.url, "SELECT message FROM spia.outbox ORDER BY id")
        return [message for (message,) in rows if not message.get("routing")]
