"""Serving a monitor's models: choose the version for each request, score it, log it."""

import atexit
import logging
import os
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from secrets import token_hex
from typing import Any, Self

from monitoring.domain.errors import InputError, RefusedError
from monitoring.domain.settings.monitor import Monitor
from monitoring.serving.answers import Answer, RouterStatus
from monitoring.serving.assignment import Assignment, assign
from monitoring.serving.follower import Follower, Routing
from monitoring.serving.log_rows import Attempt, Ticket, log_rows
from monitoring.serving.log_table import LogTable
from monitoring.serving.log_writer import LogWriter
from monitoring.serving.scorers import Request, Scored, Scorer, ScoringFunction
from monitoring.sources.addresses import ConnectionResolver, address_of
from monitoring.sources.features import as_table
from monitoring.sources.monitor_files import load_monitor
from monitoring.sources.names import no_such_column
from monitoring.sources.values import text_of
from monitoring.store.database import connect

_logger = logging.getLogger(__name__)
_NO_ANSWER = Scored(None, None)


class Router:
    """Follows Spia's routing within about a second, and goes on serving while Postgres is away.

    A request is a mapping with the log's column names: the features, and maybe the id, the unit and segments.
    Threads may share a Router; each process needs its own.

    Parameters
    ----------
    monitor
        A monitor file, a name in SPIA_MONITORS, or a loaded monitor.
    database_url
        Spia's own Postgres; by default SPIA_DATABASE_URL, else the embedded one.
    functions
        By version, your own way to score it: from a list of requests to a (score, prediction) for each.
    log
        True logs to the monitor's table. Name another table of its database if the monitor reads a query.
    buffer_rows
        How many log rows may wait for Postgres. Any more are lost, and counted.
    resolve_connection
        Gives the URL of an Airflow connection, for a monitor that names one.
    """

    def __init__(
        self,
        monitor: Monitor | str | Path,
        *,
        database_url: str | None = None,
        functions: Mapping[str, ScoringFunction] | None = None,
        log: bool | str = True,
        buffer_rows: int = 100_000,
        resolve_connection: ConnectionResolver | None = None,
    ) -> None:
        self.monitor = monitor = monitor if isinstance(monitor, Monitor) else load_monitor(monitor)
        table = log if isinstance(log, str) else monitor.source.table
        if log and (monitor.source.file or not table):
            raise InputError(
                f"{monitor.name} reads a file or a query, so there is no table to log to; "
                "set source.table, name the table behind the query, or turn logging off"
            )
        self._process, self._failing = os.getpid(), set[tuple[str, type]]()
        self._follower = Follower(connect(database_url), monitor.name, functions or {})
        self._writer = None
        try:
            if log and table:
                routing, address = self._follower.routing, address_of(monitor.source, resolve_connection)
                card = routing.scorers[routing.route.champion].card
                self._writer = LogWriter(LogTable(monitor, address, table, card), max(buffer_rows, 1))
        except BaseException:
            self._follower.close()
            raise
        atexit.register(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def choose(self, unit: object) -> Assignment:
        """The version for a unit, such as a customer, and whether it is in the control slice."""
        return _assign(self._routing(), unit)

    def predict(self, request: Request) -> Answer:
        return self.predict_many([request])[0]

    def predict_many(self, requests: Any) -> list[Answer]:
        """Answers in the order of the requests: a list of mappings, or a DataFrame."""
        routing = self._routing()
        requests = requests if isinstance(requests, list | tuple) else as_table(requests).to_pylist()
        _check(requests, routing.scorers[routing.route.champion])
        tickets = [self._ticket(routing, request) for request in requests]
        groups = defaultdict(list)
        for ticket in tickets:
            groups[ticket.assignment.version].append(ticket)
        answers = {version: iter(self._serve(routing, version, group)) for version, group in groups.items()}
        return [next(answers[ticket.assignment.version]) for ticket in tickets]

    def status(self) -> RouterStatus:
        follower, writer = self._follower, self._writer
        routing = follower.routing
        faults = [scorer.fault for scorer in routing.scorers.values()]
        return RouterStatus(
            **routing.route.model_dump(include={"monitor", "champion", "challenger", "share", "revision"}),
            routing_age_seconds=round(time.monotonic() - follower.refreshed_at, 1),
            logged=writer.logged if writer else 0,
            waiting=writer.waiting if writer else 0,
            lost=writer.lost if writer else 0,
            problems=tuple(filter(None, [follower.problem, writer.problem if writer else None, *faults])),
        )

    def close(self) -> None:
        """Write the log rows that wait, and stop following the routing."""
        atexit.unregister(self.close)
        if os.getpid() == self._process:
            self._process = 0
            self._follower.close()
            if self._writer:
                self._writer.close()

    def _routing(self) -> Routing:
        if os.getpid() != self._process:
            # Threads do not survive a fork, so it would never hear of a rollback.
            raise RefusedError("this Router is closed, or was made before a fork; make one in each process")
        return self._follower.routing

    def _ticket(self, routing: Routing, request: Request) -> Ticket:
        columns = self.monitor.columns
        key = request.get(columns.id) if columns.id else None
        unit = request.get(columns.unit) if columns.unit else None
        if key is None and self._writer:
            key = self._writer.table.new_id()
        return Ticket(request, key, unit, _assign(routing, key if unit is None else unit))

    def _serve(self, routing: Routing, version: str, tickets: list[Ticket]) -> list[Answer]:
        """The log names the version that was chosen, so that a fallback counts as its error."""
        requests, champion = [ticket.request for ticket in tickets], routing.route.champion
        arrived, started = datetime.now(self.monitor.timezone), time.perf_counter()
        answered_by, scored, failed = version, [_NO_ANSWER] * len(tickets), True
        try:
            scored, failed = routing.scorers[version].score(requests), False
        except Exception as error:
            if version == champion:
                raise
            self._warn_once(version, error)
            answered_by, scored = champion, routing.scorers[champion].score(requests)
        finally:
            if self._writer:
                attempt = Attempt(arrived, (time.perf_counter() - started) * 1000, version, failed)
                card = routing.scorers[answered_by].card
                self._writer.add(log_rows(self.monitor, card, attempt, tickets, scored))
        return [
            Answer(ticket.id, answered_by, *answer, ticket.assignment.control)
            for ticket, answer in zip(tickets, scored, strict=True)
        ]

    def _warn_once(self, version: str, error: Exception) -> None:
        if (version, type(error)) not in self._failing:
            self._failing.add((version, type(error)))
            # Only the type: the text may quote a sensitive value.
            _logger.warning(
                "the challenger %s raised %s; the champion answers for it", version, type(error).__name__
            )


def _check(requests: Sequence[Any], champion: Scorer) -> None:
    """Before any version is chosen, so that a bad request counts against none."""
    needed = champion.card.kinds if champion.card else {}
    for number, request in enumerate(requests, 1):
        if not isinstance(request, Mapping):
            raise InputError(f"request {number} must map feature names to values")
        if not needed.keys() <= request.keys():
            missing = [name for name in needed if name not in request]
            raise no_such_column(missing, list(map(str, request)), f"request {number}")


def _assign(routing: Routing, unit: object) -> Assignment:
    """A request that names no unit is assigned at random."""
    return assign(routing.route, text_of(unit) or token_hex(8))
