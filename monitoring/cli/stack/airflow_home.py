"""The folder and the settings of the local Airflow."""

import json
import os
import secrets
import sys
from dataclasses import dataclass
from pathlib import Path

from monitoring.domain.environment import home, monitors_folder
from monitoring.store.embedded.files import kept_secret, write_private
from monitoring.store.embedded.server import HOST

USER = "admin"
_DAG_FILE = """\
# Written by `spia up` at every start.
from monitoring.orchestration.catalog import airflow_dags

globals().update(airflow_dags())
"""
# The user's own AIRFLOW__ variables override these.
_TUNING = {
    "CORE__EXECUTOR": "LocalExecutor",
    "CORE__PARALLELISM": "4",
    "CORE__SIMPLE_AUTH_MANAGER_USERS": f"{USER}:admin",
    "CORE__LOAD_EXAMPLES": "False",
    "DAG_PROCESSOR__PARSING_PROCESSES": "1",
    "DAG_PROCESSOR__REFRESH_INTERVAL": "15",
    "DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "15",
    "DAG_PROCESSOR__STALE_DAG_THRESHOLD": "10",
    "SCHEDULER__PARSING_CLEANUP_INTERVAL": "5",
    # Airflow's own progress notes would fill tens of megabytes a day, and bury Spia's lines in a task's log.
    "LOGGING__NAMESPACE_LEVELS": "airflow=WARNING airflow.task=INFO http.access=WARNING supervisor=WARNING",
    "SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.3",
    # A task that was running when the stack was killed holds up its monitor until this finds it.
    "SCHEDULER__ORPHANED_TASKS_CHECK_INTERVAL": "30",
}


@dataclass(frozen=True)
class AirflowHome:
    folder: Path
    port: int

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    @property
    def password(self) -> str:
        return json.loads(self._logins.read_text())[USER]

    @property
    def _logins(self) -> Path:
        """Airflow adds a password here for each further user that it is told of."""
        return self.folder / "logins.json"

    def write(self) -> None:
        (self.folder / "dags").mkdir(exist_ok=True)
        (self.folder / "dags/spia_dags.py").write_text(_DAG_FILE)
        if not self._logins.exists():
            write_private(self._logins, json.dumps({USER: secrets.token_hex(12)}))
        monitors_folder().mkdir(parents=True, exist_ok=True)

    def environment(self, airflow_database: str, spia_database: str) -> dict[str, str]:
        # These override the user's variables, which may be meant for another Airflow.
        fixed = {
            "DATABASE__SQL_ALCHEMY_CONN": airflow_database,
            "CORE__DAGS_FOLDER": str(self.folder / "dags"),
            "CORE__PLUGINS_FOLDER": str(self.folder / "plugins"),
            "CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
            "CORE__EXECUTION_API_SERVER_URL": f"{self.url}/execution/",
            "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(self._logins),
            "LOGGING__BASE_LOG_FOLDER": str(self.folder / "logs"),
            "LOGGING__DAG_PROCESSOR_CHILD_PROCESS_LOG_DIRECTORY": str(self.folder / "logs/dag_processor"),
            "API__HOST": HOST,
            "API__PORT": str(self.port),
            "API__BASE_URL": self.url,
            "API_AUTH__JWT_SECRET": kept_secret(self.folder / "jwt_secret"),
        }
        return {
            **_as_variables(_TUNING),
            **os.environ,
            **_as_variables(fixed),
            "AIRFLOW_HOME": str(self.folder),
            "AIRFLOW_CONFIG": str(self.folder / "airflow.cfg"),
            "SPIA_HOME": str(home()),
            "SPIA_MONITORS": str(monitors_folder()),
            "SPIA_DATABASE_URL": spia_database,
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
            "no_proxy": f"{HOST},{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}",
        }


def _as_variables(settings: dict[str, str]) -> dict[str, str]:
    return {f"AIRFLOW__{name}": value for name, value in settings.items()}
