"""Keeping a monitor's routing, and the models that it names, at hand."""

import logging
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, Engine

from monitoring.domain.errors import RefusedError, SpiaError, UnavailableError
from monitoring.domain.releases import Route
from monitoring.serving.scorers import Scorer, ScoringFunction
from monitoring.store.releases import find_route
from monitoring.workflows.versions.scoring import load_model

POLL_SECONDS = 1.0

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Routing:
    """Replaced whole, so that no request sees half of a change."""

    route: Route
    scorers: Mapping[str, Scorer]


class Follower:
    """Polls in a thread of its own. Whatever goes wrong there, the last good routing stays."""

    def __init__(self, engine: Engine, monitor: str, functions: Mapping[str, ScoringFunction]) -> None:
        self._engine, self._monitor = engine, monitor
        self._own = {version: Scorer.of_function(function) for version, function in functions.items()}
        self._loaded: dict[str, Scorer] = {}
        self._stopping = threading.Event()
        self.problem: str | None = None
        self._refresh()
        threading.Thread(target=self._follow, name="spia-routing", daemon=True).start()

    def close(self) -> None:
        self._stopping.set()

    def _follow(self) -> None:
        while not self._stopping.wait(POLL_SECONDS):
            try:
                self._refresh()
                self.problem = None
            except Exception as error:
                problem = str(error) if isinstance(error, SpiaError) else type(error).__name__
                if problem != self.problem:
                    _logger.warning("%s keeps its last routing: %s", self._monitor, problem)
                self.problem = problem
        self._engine.dispose()

    def _refresh(self) -> None:
        with self._engine.connect() as connection:
            if not (route := find_route(connection, self._monitor)):
                raise RefusedError(
                    f"{self._monitor} has no champion yet; "
                    f"choose one with `spia release promote {self._monitor} VERSION`"
                )
            serving = self._scorers(connection, route.champion, route.challenger if route.share else None)
            if fault := serving[route.champion].fault:
                raise RefusedError(
                    f"the champion {route.champion} cannot serve: {fault}. "
                    "A Router can score it with a function of yours, given in `functions`"
                )
            self.routing, self.refreshed_at = Routing(route, serving), time.monotonic()
            # Only now, so that loading what may be needed next never holds up a rollback.
            self._loaded = self._scorers(connection, route.champion, route.challenger, route.standby)

    def _scorers(self, connection: Connection, *versions: str | None) -> dict[str, Scorer]:
        for version in filter(None, versions):
            if version not in self._loaded:
                self._loaded[version] = self._own.get(version) or self._load(connection, version)
        return {version: self._loaded[version] for version in versions if version}

    def _load(self, connection: Connection, version: str) -> Scorer:
        try:
            return Scorer.of_model(load_model(connection, self._monitor, version))
        except UnavailableError:
            raise
        except SpiaError as error:
            return Scorer.broken(str(error))
