"""One Postgres server in a folder, shared by every process that names that folder.

The server inherits a lock on its data folder. The kernel thus says whether it is alive, and
neither SIGKILL, a reboot nor a reused process id can leave a wrong answer behind.
"""

import fcntl
import os
import shutil
import signal
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from monitoring.domain.errors import UnavailableError
from monitoring.store.embedded.files import is_locked, kept_secret, opened, turn_at, write_private
from monitoring.store.embedded.programs import find_programs, run, stand_in

HOST, ROLE = "127.0.0.1", "spia"
PATIENCE_SECONDS = 120
# No Unix socket: a long SPIA_HOME would not fit in its address.
# The default search path starts at the role's name, which would put a user's tables among Spia's.
_SETTINGS = f"""
listen_addresses = '{HOST}'
unix_socket_directories = ''
max_connections = 200
timezone = 'UTC'
search_path = 'public'
"""


@dataclass(frozen=True)
class Server:
    folder: Path

    @property
    def data(self) -> Path:
        return self.folder / "data"

    @property
    def log(self) -> Path:
        return self.folder / "server.log"

    @property
    def is_running(self) -> bool:
        return self._has_processes() and self._answers()

    def url(self, database: str = "spia") -> str:
        return f"postgresql://{ROLE}:{self._password()}@{HOST}:{self._port()}/{database}"

    def ensure_running(self) -> str:
        """Create and start the server where needed, and return the URL of Spia's database."""
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with turn_at(self.folder):
                if not self.data.exists():
                    self._create()
                for _ in self._patiently("answer"):
                    if not is_locked(self.data):
                        self._start()
                    if self._answers():
                        break
        except OSError as error:
            raise UnavailableError(
                f"cannot keep Postgres in {self.folder}: {error.strerror}; "
                f"set SPIA_HOME to a folder that you can write to"
            ) from error
        return self.url()

    def stop(self) -> bool:
        """Whether there was anything to stop."""
        if not self._has_processes():
            return False
        with turn_at(self.folder):
            with suppress(FileNotFoundError, ProcessLookupError):
                # SIGINT is Postgres's fast shutdown: it ends the sessions and writes a checkpoint.
                os.kill(int(self._pid_file.read_text().split()[0]), signal.SIGINT)
            for _ in self._patiently("stop"):
                if not is_locked(self.data):
                    break
        return True

    def _create(self) -> None:
        """Made aside and moved into place, so that an interrupted start leaves no half of a database."""
        programs, draft = find_programs(), self.folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        if user := stand_in():
            os.chown(draft, user.pw_uid, user.pw_gid)
        access = ("--auth-local=reject", "--auth-host=scram-sha-256", f"--username={ROLE}")
        setup = [
            f"ALTER ROLE {ROLE} PASSWORD '{self._password()}'",
            "CREATE DATABASE spia",
            "CREATE DATABASE airflow",
        ]
        self._run(draft, programs / "initdb", *access, "--encoding=UTF8", "--locale=C")
        self._run(
            draft, programs / "postgres", "--single", "-c", "exit_on_error=on", "postgres", statements=setup
        )
        with (draft / "postgresql.conf").open("a") as settings:
            settings.write(_SETTINGS)
        draft.rename(self.data)

    def _start(self) -> None:
        programs = find_programs(int((self.data / "PG_VERSION").read_text()))
        # Nothing holds the lock, so this file is stale even if its process id is in use again.
        self._pid_file.unlink(missing_ok=True)
        write_private(self.folder / "port", str(_free_port(self._port())))
        options = (f"--options=-p {self._port()}", f"--timeout={PATIENCE_SECONDS}")
        self._run(self.data, programs / "pg_ctl", "start", *options)

    def _run(self, data: Path, *command: str | Path, statements: Sequence[str] = ()) -> None:
        """Run one of Postgres's programs on `data`, and hand it the lock."""
        with opened(data) as descriptor, self.log.open("a") as log:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            # `nobody` cannot walk through a 0700 folder such as /root, but can enter one left open for it.
            path = f"/proc/self/fd/{descriptor}" if stand_in() else str(data)
            text = "".join(f"{statement}\n" for statement in statements)
            ended = run(*command, data=path, input=text, stdout=log, pass_fds=[descriptor])
        if ended.returncode:
            raise UnavailableError(f"the embedded Postgres did not start; the end of {self.log} says why")

    def _has_processes(self) -> bool:
        if not self.data.exists():
            return False
        with turn_at(self.folder):
            return is_locked(self.data)

    def _answers(self) -> bool:
        try:
            if "ready" not in self._pid_file.read_text().split():
                return False
            socket.create_connection((HOST, self._port()), timeout=5).close()
        except OSError:
            return False
        return True

    def _patiently(self, verb: str) -> Iterator[None]:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            yield
            time.sleep(0.05)
        raise UnavailableError(
            f"the embedded Postgres did not {verb} in {PATIENCE_SECONDS} s; see {self.log}"
        )

    @property
    def _pid_file(self) -> Path:
        return self.data / "postmaster.pid"

    def _password(self) -> str:
        return kept_secret(self.folder / "password")

    def _port(self) -> int:
        file = self.folder / "port"
        return int(file.read_text()) if file.exists() else 0


def _free_port(last_used: int) -> int:
    """The same port as last time where possible, so that addresses handed out earlier stay good."""
    try:
        listener = socket.create_server((HOST, last_used))
    except OSError:
        listener = socket.create_server((HOST, 0))
    with listener:
        return listener.getsockname()[1]
