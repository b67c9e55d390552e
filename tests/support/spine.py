"""A small shop whose hourly log has faults on demand, and receivers for its notifications."""

import json
import socket
from datetime import UTC, datetime, timedelta
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pandas as pd
import yaml
from aiosmtpd.controller import Controller

from monitoring.domain.columns import ClassifierResult
from monitoring.domain.findings import Finding, Response
from monitoring.domain.results import WindowResult
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.sources.log import open_log
from monitoring.store import incidents, outbox, windows
from monitoring.workflows.runs.advancing import advance
from monitoring.workflows.runs.failures import reporting_failure
from monitoring.workflows.runs.measuring import measure_windows

LIVE = datetime(2026, 3, 2, tzinfo=UTC)
"""Hour 0: the end of the reference, and the first window."""
REFERENCE_HOURS = 24


def at(hour):
    return LIVE + timedelta(hours=hour)


def window(hour):
    return Span(at(hour), at(hour + 1))


def shop_log(hours=12, rows_an_hour=200):
    """Its column `hour` helps to place faults."""
    rng = np.random.default_rng(0)
    hour = np.repeat(np.arange(-REFERENCE_HOURS, hours), rows_an_hour)
    size = len(hour)
    ts = LIVE + pd.to_timedelta(hour * 3600 + rng.integers(0, 3600, size), unit="s")
    score = rng.beta(1, 2, size)
    return pd.DataFrame(
        {
            "hour": hour,
            "ts": ts,
            "amount": rng.lognormal(3, 0.5, size),
            "age": rng.normal(40, 10, size),
            "channel": rng.choice(["web", "app"], size),
            "score": score,
            "fraud": (rng.random(size) < score).astype(float),
            "labelled_at": ts + pd.to_timedelta(rng.integers(0, 3 * 3600, size), unit="s"),
        }
    )


def in_cents(log, first, last=10**6):
    """A unit bug in the hours from `first` through `last`."""
    return log.assign(amount=log.amount.where(~log.hour.between(first, last), log.amount * 100))


def older(log, first, last=10**6):
    """A plain shift."""
    return log.assign(age=log.age + 12 * log.hour.between(first, last))


def shop_settings(source, columns=None, **settings):
    return {
        "name": "shop",
        "source": source,
        "columns": {"timestamp": "ts", "features": ["amount", "age", "channel"], **(columns or {})},
        "reference": {"start": at(-REFERENCE_HOURS), "end": LIVE},
        "start_at": LIVE,
        **settings,
    }


def shop_monitor(**settings):
    """For tests that read no log."""
    return Monitor.model_validate(shop_settings({"file": "unread.parquet"}, **settings))


class Shop:
    """A monitor file over a Parquet log, and shortcuts to run it and to read what it stored."""

    def __init__(self, engine, folder, log=None, **settings):
        self.engine, self.log_file, self.file = engine, folder / "log.parquet", folder / "shop.yaml"
        self.write(shop_log() if log is None else log)
        self.settings = shop_settings({"file": str(self.log_file)}, **settings)
        self.edit()

    def write(self, log):
        log.to_parquet(self.log_file)

    def edit(self, **settings):
        self.settings |= settings
        self.file.write_text(yaml.safe_dump(self.settings))
        self.monitor = Monitor.model_validate(self.settings)

    def run(self, hour, now=None):
        now = now or at(hour + 1.1)
        with reporting_failure(self.engine, self.monitor, now), open_log(self.monitor) as log:
            self.warnings = measure_windows(self.engine, self.monitor, log, window(hour), now)
            return advance(self.engine, self.monitor, window(hour), now)

    def run_each(self, first, last):
        return [self.run(hour).result for hour in range(first, last + 1)]

    def read(self, query, *args, **kwargs):
        with self.engine.connect() as connection:
            return query(connection, self.monitor.name, *args, **kwargs)

    def history(self):
        return self.read(lambda *args: list(windows.read_results(*args)))

    def incidents(self):
        return self.read(incidents.list_incidents)

    def messages(self):
        return [pending.message for pending in self.read(outbox.pending)]


def finding(signal, column=None, since=0, **fields):
    return Finding(signal=signal, column=column, since=at(since), message=f"{signal} of {column}", **fields)


def result_of(hour, *findings, rows=100):
    return WindowResult(
        monitor="shop",
        start=at(hour),
        end=at(hour + 1),
        rows=rows,
        reference="r",
        columns={},
        classifier=ClassifierResult(),
        pressure={},
        findings=findings,
        response=Response.ALERT if findings else Response.NONE,
    )


class Webhook:
    """Keeps what it accepts. While `status` is not 200 it refuses everything."""

    def __init__(self):
        self.received, self.status = [], 200
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if webhook.status == 200:
                    webhook.received.append({"path": self.path, **json.loads(body or "{}")})
                self.send_response(webhook.status)
                self.end_headers()

            do_GET = do_POST  # noqa: N815

            def log_message(self, *args):
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()


class Mailbox:
    """An SMTP server that is down, with its port held, until it is entered."""

    def __init__(self):
        self.received = []
        self._held = socket.socket()
        self._held.bind(("127.0.0.1", 0))
        port = self._held.getsockname()[1]
        self.address = f"mailto://127.0.0.1:{port}?from=spia@example.com&to=oncall@example.com"
        self._controller = Controller(self, hostname="127.0.0.1", port=port)

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.received.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def __enter__(self):
        self._held.close()
        self._controller.start()
        return self

    def __exit__(self, *error):
        self._controller.stop()
