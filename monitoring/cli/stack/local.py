"""Starting and stopping the whole stack."""

import os
import shutil
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import httpx

from monitoring.cli.stack.airflow_home import USER, AirflowHome
from monitoring.cli.stack.components import Components
from monitoring.domain.environment import database_url, home, monitors_folder
from monitoring.domain.errors import InputError, RefusedError, UnavailableError
from monitoring.store import embedded
from monitoring.store.database import connect
from monitoring.store.embedded.files import is_locked, opened, try_lock, turn_at
from monitoring.store.embedded.server import HOST

START_SECONDS = 300
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass(frozen=True)
class Stack:
    airflow: AirflowHome
    components: Components

    def start_airflow(self) -> None:
        print("Starting Airflow.", file=sys.stderr)
        postgres = embedded.server()
        environment = self.airflow.environment(postgres.url("airflow"), database_url() or postgres.url())
        self.airflow.write()
        self.components.run(environment, "db", "migrate")
        self.components.start(environment, "api-server")
        self.components.start(environment, "dag-processor")
        # A scheduler would hand out tasks that fail while the API server is still starting.
        self._wait_for("metadatabase")
        self.components.start(environment, "scheduler", "--skip-serve-logs")
        self._wait_for("scheduler", "dag_processor")
        print(
            f"Spia is up. Ctrl-C stops it.\n"
            f"  Airflow    {self.airflow.url}\n"
            f"  Dashboard  {self.airflow.url}/spia/\n"
            f"  Login      {USER}\n"
            f"  Password   {self.airflow.password}\n"
            f"  Monitors   {monitors_folder()}",
            flush=True,
        )

    def watch(self, seconds: float = float("inf")) -> None:
        """Let time pass, and raise if a part of the stack dies meanwhile."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, 1))
            if not (postgres := embedded.server()).is_running:
                raise UnavailableError(
                    f"Postgres ended, so Spia has stopped; see {postgres.log}, then start again"
                )
            self.components.check()

    def _wait_for(self, *parts: str) -> None:
        deadline = time.monotonic() + START_SECONDS
        with httpx.Client(base_url=self.airflow.url, trust_env=False) as client:
            while time.monotonic() < deadline:
                self.watch(0.3)
                with suppress(httpx.HTTPError):
                    health = client.get("/api/v2/monitor/health").raise_for_status().json()
                    if all(health[part]["status"] == "healthy" for part in parts):
                        return
        raise UnavailableError(
            f"Airflow was not ready after {START_SECONDS} s; see {self.airflow.folder / 'logs'}"
        )


@contextmanager
def local_stack(port: int, afresh: bool = False) -> Iterator[Stack]:
    """Postgres, and an Airflow that is ready to start. A signal ends the block, which stops them all.

    `afresh` first deletes the databases and the monitor files in SPIA_HOME.
    """
    if not find_spec("airflow"):
        raise InputError("Airflow is not installed; in Spia's folder, run: pip install '.[airflow]'")
    stack = Stack(AirflowHome(_folder(), port), Components(_folder()))
    for number in _STOP_SIGNALS:
        signal.signal(number, _interrupt)
    with suppress(KeyboardInterrupt), _sole_owner(), ExitStack() as cleanup:
        stack.components.stop()
        _require_free(port)
        if afresh:
            _delete_data()
        cleanup.callback(embedded.server().stop)
        cleanup.callback(stack.components.stop)
        cleanup.callback(print, "Stopping.", file=sys.stderr)
        cleanup.callback(_ignore_signals)
        print("Starting Postgres.", file=sys.stderr)
        embedded.ensure_running()
        connect().dispose()
        yield stack


def stop_stack() -> bool:
    """Whether anything was running."""
    if not _folder().exists():
        return embedded.server().stop()
    with turn_at(home()):
        if was_up := is_locked(_folder()):
            os.kill(int((_folder() / "pid").read_text()), signal.SIGTERM)
    with turn_at(_folder()):
        Components(_folder()).stop()
        return embedded.server().stop() or was_up


def _folder() -> Path:
    return home() / "airflow"


@contextmanager
def _sole_owner() -> Iterator[None]:
    try:
        _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot write to {home()}: {error.strerror}; set SPIA_HOME to another folder"
        ) from error
    with opened(_folder()) as descriptor:
        with turn_at(home()):
            if not try_lock(descriptor):
                raise RefusedError(f"Spia is already up in {home()}; stop it with `spia down`")
            (_folder() / "pid").write_text(str(os.getpid()))
        yield


def _delete_data() -> None:
    embedded.server().stop()
    for folder in (embedded.server().folder, home() / "monitors", _folder() / "logs"):
        shutil.rmtree(folder, ignore_errors=True)


def _require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise InputError(
            f"cannot listen on port {port}: {os.strerror(error.errno or 0)}; choose another with --port"
        ) from error


def _interrupt(*_: object) -> None:
    _ignore_signals()
    raise KeyboardInterrupt


def _ignore_signals() -> None:
    """A second Ctrl-C must not cut the cleanup short: rows would be lost, or processes left running."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
