"""Airflow's processes: starting them, noticing their death, and leaving none behind."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from monitoring.domain.errors import UnavailableError

GRACE_SECONDS = 5


@dataclass
class Components:
    folder: Path
    _running: dict[str, subprocess.Popen[bytes]] = field(default_factory=dict)

    def start(self, environment: dict[str, str], name: str, *arguments: str) -> None:
        """Each gets a session of its own, so that Ctrl-C reaches only us and its children can be found."""
        self._log(name).parent.mkdir(exist_ok=True)
        with self._log(name).open("w") as log:
            self._running[name] = process = subprocess.Popen(
                [sys.executable, "-P", "-m", "airflow", name, *arguments],
                cwd=self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        with self._sessions_file.open("a") as sessions:
            print(process.pid, file=sessions)

    def run(self, environment: dict[str, str], name: str, *arguments: str) -> None:
        self.start(environment, name, *arguments)
        if self._running[name].wait():
            self.check()
        del self._running[name]

    def check(self) -> None:
        for name, process in self._running.items():
            if (code := process.poll()) is not None:
                raise UnavailableError(
                    f"`airflow {name}` ended with code {code}, so Spia has stopped; "
                    f"see {self._log(name)}, then start again"
                )

    def stop(self) -> None:
        """Also ends what an earlier `spia up` left behind when it was killed."""
        sessions = self._sessions_file.read_text().split() if self._sessions_file.exists() else []
        # The scheduler goes first, so that its tasks can still tell the API server that they were ended.
        for session in reversed(sessions):
            self._end(int(session))
        for child in self._running.values():
            child.wait()
        self._sessions_file.unlink(missing_ok=True)

    def _end(self, session: int) -> None:
        deadline = time.monotonic() + GRACE_SECONDS
        asked: set[psutil.Process] = set()
        while processes := set(filter(_is_alive, asked | self._members(session))):
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    if time.monotonic() > deadline:
                        process.kill()
                    elif process not in asked:
                        process.terminate()
            asked |= processes
            time.sleep(0.1)

    def _members(self, session: int) -> set[psutil.Process]:
        found: set[psutil.Process] = set()
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                # The folder tells our session from a later one that was given the same number.
                if os.getsid(process.pid) == session and self.folder.samefile(process.cwd()):
                    found.update([process, *process.children(recursive=True)])
        return found

    @property
    def _sessions_file(self) -> Path:
        return self.folder / "sessions"

    def _log(self, name: str) -> Path:
        return self.folder / "logs" / f"{name}.log"


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
