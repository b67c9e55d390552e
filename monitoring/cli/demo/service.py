"""The simulated service: its first model, the past of its two logs, and the traffic that extends them."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
from adbc_driver_postgresql import dbapi
from sqlalchemy import Engine
from xgboost import XGBClassifier

from monitoring.cli.demo.monitors import HOURLY_PAST, LIVE_PAST
from monitoring.cli.demo.payments import FEATURES, World, daily_payments, payments, steady_times
from monitoring.domain.settings.monitor import HOUR, Monitor
from monitoring.domain.windows import Span
from monitoring.serving.router import Router
from monitoring.sources.features import as_table
from monitoring.workflows.releases.starting import promote
from monitoring.workflows.versions.registry import add_model

ACTOR, FIRST_VERSION = "demo", "v1"
HOURLY_PEAK, LIVE_PER_SECOND = 450, 80
FAULT_LASTED = 2 * HOUR
_TICK_SECONDS = 0.2


@dataclass
class Service:
    engine: Engine
    url: str
    hourly: Monitor
    live: Monitor
    world: World = field(default_factory=World)
    """What the live traffic meets. The story changes it."""
    _random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    _model: XGBClassifier = field(
        default_factory=lambda: XGBClassifier(n_estimators=40, max_depth=4, enable_categorical=True)
    )

    def write_past(self, now: datetime) -> None:
        """Train and promote the first model, and log what it has answered until `now`."""
        examples = payments(40_000, World(), self._random)
        self._model.fit(examples[FEATURES], examples.is_fraud)
        add_model(
            self.engine, self.live, self._model, FIRST_VERSION, ACTOR, sample=as_table(examples[FEATURES])
        )
        promote(self.engine, self.live, FIRST_VERSION, ACTOR)

        onset = self.hourly.last_settled_window(now).end - FAULT_LASTED
        span = Span(now - LIVE_PAST, now)
        times = steady_times(span, int(span.length.total_seconds() * LIVE_PER_SECOND), self._random)
        live = self._answered(payments(len(times), World(), self._random).assign(ts=times))
        with dbapi.connect(self.url, autocommit=True) as connection, connection.cursor() as cursor:
            self._log_hourly(cursor, Span(now - HOURLY_PAST, onset), World())
            self._log_hourly(cursor, Span(onset, now), World(amount_in_cents=True))
            _append(cursor, self.live.name, live.drop(columns="is_fraud"))
            _append(cursor, "outcomes", live[["id", "is_fraud"]])
            for index in (f"{self.hourly.name} (ts)", f"{self.live.name} (ts)", "outcomes (id)"):
                cursor.execute(f"CREATE INDEX ON {index}")
            cursor.execute("ANALYZE")

    @contextmanager
    def serving(self, since: datetime) -> Iterator[Future[None]]:
        """Send traffic in the background. The future ends early only with an error."""
        stopping = threading.Event()
        with Router(self.live, database_url=self.url) as router, ThreadPoolExecutor(1) as pool:
            try:
                yield pool.submit(self._serve, router, since, stopping)
            finally:
                stopping.set()

    def _serve(self, router: Router, since: datetime, stopping: threading.Event) -> None:
        sent, logged_until = 0, since
        with dbapi.connect(self.url, autocommit=True) as connection, connection.cursor() as cursor:
            while not stopping.wait(_TICK_SECONDS):
                now = datetime.now(UTC)
                # Paced by the clock, so that a busy machine does not look like lost traffic.
                count = min(int((now - since).total_seconds() * LIVE_PER_SECOND) - sent, 1_000)
                requests = payments(count, self.world, self._random)
                _append(cursor, "outcomes", requests[["id", "is_fraud"]])
                router.predict_many(requests.drop(columns="is_fraud"))
                sent += count
                if now - logged_until > timedelta(seconds=3):
                    self._log_hourly(cursor, Span(logged_until, now), World(amount_in_cents=True))
                    logged_until = now

    def _log_hourly(self, cursor: dbapi.Cursor, span: Span, world: World) -> None:
        if len(rows := daily_payments(span, HOURLY_PEAK, world, self._random)):
            _append(cursor, self.hourly.name, self._answered(rows))

    def _answered(self, rows: pd.DataFrame) -> pd.DataFrame:
        score = self._model.predict_proba(rows[FEATURES])[:, 1].astype(float)
        return rows.assign(
            score=score,
            declined=(score >= 0.5).astype(np.int64),
            latency_ms=self._random.lognormal(3, 0.8, len(rows)),
            failed=False,
            version=FIRST_VERSION,
        )


def _append(cursor: dbapi.Cursor, table: str, rows: pd.DataFrame) -> None:
    plain = rows.astype(dict.fromkeys(rows.select_dtypes("category"), str))
    cursor.adbc_ingest(table, pa.Table.from_pandas(plain, preserve_index=False), mode="create_append")
