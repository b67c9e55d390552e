"""One model's whole life: it loses its touch, is retrained, and its successor is released.

Its windows are days that are over, so the same life always leaves the same record.
"""

import re
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import yaml
from typer.testing import CliRunner

from monitoring.cli.app import app
from monitoring.store import incidents, registry, releases, windows
from monitoring.store.database import connect
from monitoring.workflows.versions.scoring import load_model
from tests.support.postgres import execute, load_table
from tests.support.stack_monitors import DAY

NAME, FEATURES = "payments", ["amount", "age"]
REFERENCE_DAYS, LIVE_DAYS, HEALTHY_DAYS, ROWS_A_DAY = 8, 12, 2, 250
_SERIAL = re.compile(r"(incident|release|retraining) \d+")


def requests(random, start, end, count, shifted_from):
    """The first version heeds `amount`, but after the shift fraud follows `age`."""
    rows = pd.DataFrame(random.normal(size=(count, 2)), columns=FEATURES)
    rows["ts"] = pd.date_range(start, end, count + 1, inclusive="left").floor("us")
    cause = rows.amount.where(rows.ts < shifted_from, rows.age)
    return rows.assign(
        score=1 / (1 + np.exp(2 - 4 * rows.amount)),
        prediction=(rows.amount > 0.5).astype(int),
        label=(cause + 0.4 * random.normal(size=count) > 0.5).astype(int),
        model_version="v1",
    )


class Life:
    """The log and Spia's tables share the database at `url`. The monitor file is written to `folder`."""

    def __init__(self, url, folder, webhook, today=None):
        self.url, self.folder, self.webhook, self.engine = url, folder, webhook, connect(url)
        today = today or datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        self.days = [today - age * DAY for age in range(LIVE_DAYS, 0, -1)]
        start, count = self.days[0] - REFERENCE_DAYS * DAY, (REFERENCE_DAYS + LIVE_DAYS) * ROWS_A_DAY
        self._random, self._served_until = np.random.default_rng(0), today
        self._log(requests(self._random, start, today, count, self.days[HEALTHY_DAYS]))
        roles = {role: role for role in ("score", "prediction", "label", "model_version")}
        settings = {
            "name": NAME,
            "source": {"url": "${SPIA_DATABASE_URL}", "table": NAME},
            "columns": {"timestamp": "ts", "features": FEATURES, **roles},
            "reference": {"start": start, "end": self.days[0]},
            "start_at": self.days[0],
            "window": "1d",
            "settle": "0s",
            "notify": [f"json://{webhook.host}/people"],
            "retrain": {"family": "logistic_regression"},
            "release": {"steps": [0.5], "step": "0.2s", "webhook": f"http://{webhook.host}/routing"},
        }
        (folder / f"{NAME}.yaml").write_text(yaml.safe_dump(settings))

    def environment(self, url=None):
        return {"SPIA_DATABASE_URL": url or self.url, "SPIA_MONITORS": str(self.folder)}

    def spia(self, *arguments):
        """Run a command in this process."""
        ended = CliRunner().invoke(
            app, list(map(str, arguments)), env=self.environment(), catch_exceptions=False
        )
        assert ended.exit_code == 0, ended.output
        return ended

    def read(self, query, *arguments):
        with self.engine.connect() as connection:
            return query(connection, NAME, *arguments)

    @property
    def release(self):
        return next(iter(self.read(releases.list_releases)), None)

    @property
    def is_over(self):
        release, route = self.release, self.read(releases.find_route)
        undelivered = execute(self.url, "SELECT 1 FROM spia.outbox WHERE done_at IS NULL")
        return release and not (release.is_open or (route and route.confirm_by) or undelivered)

    def serve(self):
        """Log the requests that a service would have answered since the last call, by the routing."""
        route, now = self.read(releases.find_route), datetime.now(UTC)
        start = max(self._served_until, route.changed_at if route else self.release.since)
        rows = requests(self._random, start, now, 500, self.days[0])
        share = route and (route.share if route.champion == "v1" else 1)
        if share:
            tried = self._random.random(len(rows)) < share
            scores = self.read(load_model, "spia-1").score(pa.table(rows[FEATURES]).filter(tried))
            rows.loc[tried, "score"], rows.loc[tried, "prediction"] = scores.score, scores.prediction
            rows.loc[tried, "model_version"] = "spia-1"
        self._log(rows)
        self._served_until = now

    def _log(self, rows):
        # The role `spia` would put it in the schema `spia`, and so in every dump.
        load_table(f"{self.url}?options=-csearch_path%3Dpublic", NAME, rows, index="ts")

    def live_by_commands(self, days, spia=None):
        """As a patient operator would. `spia(command, *arguments)` says whether it got through."""
        spia = spia or self.spia
        for day in days:
            while not spia("run", NAME, "--window", day.isoformat()):
                pass
        while not self.release:
            spia("retrain", NAME)
        while not self.is_over:
            self.serve()
            waits = self.release.stage == "approval"
            spia("release", *(("approve", self.release.id) if waits else ("advance", NAME)))

    def record(self):
        """All that the life has left, less clock times, and serial numbers, which a crash may skip."""
        actions = "SELECT action || ' ' || subject FROM spia.audit WHERE subject != 'monitor' ORDER BY id"
        return {
            "history": [r.to_dict() for r in self.read(lambda *args: list(windows.read_results(*args)))],
            "incidents": [each.model_dump(exclude={"id"}) for each in self.read(incidents.list_incidents)],
            "versions": [(v.version, v.card, v.lineage.rows) for v in self.read(registry.list_versions)],
            "retrainings": execute(self.url, "SELECT cause, state, version FROM spia.retrainings"),
            "releases": [(r.champion, r.challenger, r.stage) for r in self.read(releases.list_releases)],
            "routing": execute(self.url, "SELECT champion, challenger, share FROM spia.routing"),
            "audit": [_SERIAL.sub(r"\1", action) for (action,) in execute(self.url, actions)],
            "heard": self._heard(),
            "left failing": execute(self.url, "SELECT error FROM spia.monitors WHERE error IS NOT NULL"),
            "never heard": set(execute(self.url, "SELECT key FROM spia.outbox")) - set(zip(self._by_key())),
        }

    def _by_key(self):
        """A receiver tells a repeated delivery by its key."""
        received = self.webhook.received
        return {each.get("key") or each["message"].rpartition(f"key: {NAME}/")[2]: each for each in received}

    def _heard(self):
        """In order, less news of the failures themselves. Where a long title is cut depends on its serial."""
        titles = (each.get("event") or each["title"] for each in self._by_key().values())
        return [_SERIAL.sub(r"\1", title)[:150] for title in titles if "the monitor " not in title]
