"""Spia installed outside the checkout, as a user installs it."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.support.stack import QUICKER, Stack, wait_for

PROJECT = Path(__file__).parents[2]


def run(*command, **options):
    ended = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def uv(*arguments, **options):
    return run(sys.executable, "-m", "uv", *arguments, **options)


def find_python(version, user=None):
    """An installed interpreter that `user` may run."""
    # Without the variable, pyenv's shims refuse a version that is installed but not selected.
    selected = os.environ | {"PYENV_VERSION": version}
    for found in json.loads(
        uv("python", "list", version, "--only-installed", "--output-format=json", env=selected)
    ):
        with suppress(PermissionError):
            return run(
                found["path"], "-c", "import sys; print(sys.executable)", env=selected, user=user
            ).strip()
    pytest.skip(f"needs Python {version}, such as that of `uv python install {version}`")


class Environment:
    def __init__(self, folder, python):
        self.folder, self.bin = folder, folder / "bin"
        uv("venv", "--python", python, folder)

    def pip(self, *arguments):
        return uv("pip", *arguments, "--python", self.folder, cwd=self.folder)

    def run(self, program, *arguments, **options):
        return run(self.bin / program, *arguments, cwd=self.folder, **options)


class InstalledStack(Stack):
    """The helpers of `Stack`, for processes of another environment, and maybe of another user."""

    def __init__(self, installed, home, user=None):
        super().__init__(home, settings=QUICKER)
        self.installed, self.user = installed, user
        self.environment |= {"HOME": str(home.parent), "PATH": f"{installed.bin}{os.pathsep}{os.defpath}"}

    @contextmanager
    def running(self, program, *arguments):
        with self.output.open("a") as output:
            self.process = process = subprocess.Popen(
                [self.installed.bin / program, *map(str, arguments)],
                cwd=self.home.parent,
                env=self.environment,
                user=self.user,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            yield
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(60)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    @contextmanager
    def as_plain_airflow(self, database_url):
        """Airflow's own commands and settings, with nothing of `spia up`."""
        self.monitors.mkdir(parents=True)
        self.environment |= {
            "AIRFLOW_HOME": str(self.home / "airflow"),
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": database_url.replace("://", "+psycopg2://"),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__CORE__PARALLELISM": "2",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(self.home / "airflow/logins.json"),
            "AIRFLOW__API__HOST": "127.0.0.1",
            "AIRFLOW__API__PORT": str(self.port),
            "AIRFLOW__API__BASE_URL": self.url,
        }
        self.installed.run("airflow", "db", "migrate", env=self.environment)
        (self.home / "airflow/dags").mkdir(exist_ok=True)
        with ExitStack() as parts:
            parts.enter_context(self.running("airflow", "api-server"))
            wait_for(self._answers, "Airflow's API server")
            parts.enter_context(self.running("airflow", "dag-processor"))
            parts.enter_context(self.running("airflow", "scheduler", "--skip-serve-logs"))
            yield

    def _answers(self):
        assert self.process.poll() is None, self.output.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/api/v2/version", trust_env=False).is_success
