"""The real stack, started by `spia up` and driven as a user would: by files, commands and Airflow's API."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

import httpx
import yaml

from monitoring.store.embedded.server import Server
from tests.support.postgres import skip_disk_syncs

SPIA = str(Path(sys.executable).with_name("spia"))
QUICKER = {
    "SPIA_POLL_INTERVAL": "10s",
    "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3",
    "AIRFLOW__DAG_PROCESSOR__REFRESH_INTERVAL": "3",
    "AIRFLOW__SCHEDULER__TRIGGER_TIMEOUT_CHECK_INTERVAL": "3",
}
USERS = {"AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin,ursula:user,vera:viewer"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, what, seconds=180):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.5)
    return value


class Stack:
    def __init__(self, home, command=("up",), settings=QUICKER):
        self.home, self.command, self.port = home, command, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.postgres = Server(home / "postgres")
        self.monitors = home / "monitors"
        self.output = home.with_suffix(".txt")
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith(("SPIA_", "AIRFLOW_"))
        }
        self.environment = {**inherited, **settings, **USERS, "SPIA_HOME": str(home)}
        self._for_commands = {}

    def start(self):
        with self.output.open("w") as output:
            command = [SPIA, *self.command, "--port", str(self.port)]
            self.process = subprocess.Popen(command, env=self.environment, stdout=output, stderr=output)
        self.wait_for_output("Spia is up", 300)
        skip_disk_syncs(self.postgres)
        self._for_commands = {"SPIA_DATABASE_URL": self.database_url}

    def wait_for_output(self, text, seconds=180):
        wait_for(
            lambda: self.process.poll() is not None or text in self.output.read_text(), repr(text), seconds
        )
        assert text in self.output.read_text(), self.output.read_text()

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(120)

    @property
    def database_url(self):
        """Spia's own database. Tests may keep their prediction logs in its `public` schema."""
        return self.postgres.url()

    @cached_property
    def engine(self):
        from monitoring.store.database import connect

        return connect(self.database_url)

    def spia(self, *arguments, check=True):
        """Run a command on this stack. With --json among the arguments, return its objects."""
        ended = subprocess.run(
            [SPIA, *map(str, arguments)],
            env=self.environment | self._for_commands,
            capture_output=True,
            text=True,
        )
        assert not (check and ended.returncode), ended.stderr
        return [json.loads(line) for line in ended.stdout.splitlines()] if "--json" in arguments else ended

    def password(self, user="admin"):
        return json.loads((self.home / "airflow/logins.json").read_text())[user]

    def client(self, user="admin"):
        """An HTTP client for Airflow's address, logged in as admin, ursula (a user) or vera (a viewer)."""
        client = httpx.Client(base_url=self.url, timeout=60, trust_env=False, headers={"Connection": "close"})
        login = client.post("/auth/token", json={"username": user, "password": self.password(user)})
        client.headers["Authorization"] = f"Bearer {login.raise_for_status().json()['access_token']}"
        return client

    @cached_property
    def _admin(self):
        return self.client()

    def api(self, method, path, body=None, **query):
        response = self._admin.request(method, f"/api/v2/{path}", json=body, params=query)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def add_monitor(self, settings):
        """Drop in a monitor file, and return its DAG's id once Airflow has it."""
        draft = self.monitors / ".draft"
        draft.write_text(yaml.safe_dump(json.loads(json.dumps(settings, default=str))))
        draft.replace(self.monitors / f"{settings['name']}.yaml")
        return self.wait_for_dag(f"spia_monitor_{settings['name']}")

    def add_dag(self, dag_id, source):
        """Drop in a DAG file of the user's own."""
        (self.home / "airflow/dags" / f"{dag_id}.py").write_text(source)
        return self.wait_for_dag(dag_id)

    def wait_for_dag(self, dag_id):
        def is_parsed():
            assert not (errors := self.api("GET", "importErrors")["import_errors"]), errors[0]["stack_trace"]
            return self._admin.get(f"/api/v2/dags/{dag_id}").is_success

        wait_for(is_parsed, f"the DAG {dag_id}")
        return dag_id

    def trigger(self, dag_id, logical_date=None, **conf):
        body = {"logical_date": logical_date and logical_date.isoformat(), "conf": conf}
        return self.api("POST", f"dags/{dag_id}/dagRuns", body)

    def runs(self, dag_id, monitor=None, **fields):
        """Oldest first; `fields` are those of Airflow's API, such as state or run_type."""
        runs = self.api("GET", f"dags/{dag_id}/dagRuns", order_by="-id", limit=100)["dag_runs"]
        return [
            run
            for run in reversed(runs)
            if fields.items() <= run.items() and monitor in (None, (run["conf"] or {}).get("monitor"))
        ]

    def wait_for_run(self, dag_id, monitor=None, expect="success", seconds=180, **fields):
        """The newest matching run, once it has ended. An unexpected end shows the failed tasks' logs."""

        def ended():
            newest = self.runs(dag_id, monitor, **fields)[-1:]
            return next((run for run in newest if run["state"] in ("success", "failed")), None)

        run = wait_for(ended, f"a run of {dag_id} to end", seconds)
        assert run["state"] == expect, "\n".join(self.log(run, task) for task in self.tasks(run, "failed"))
        return run

    def finish(self, run, expect="success"):
        return self.wait_for_run(run["dag_id"], expect=expect, dag_run_id=run["dag_run_id"])

    def tasks(self, run, state="success"):
        """The ids of the run's tasks that are in `state`."""
        instances = self.api("GET", f"{_path(run)}/taskInstances")["task_instances"]
        return {instance["task_id"] for instance in instances if instance["state"] == state}

    def task(self, run, task):
        return self.api("GET", f"{_path(run)}/taskInstances/{task}")

    def log(self, run, task):
        """What the task's newest try logged."""
        attempt = self.task(run, task)["try_number"]
        events = self.api("GET", f"{_path(run)}/taskInstances/{task}/logs/{attempt}")["content"]
        return "\n".join(
            f"{event['event']} {event.get('exc') or ''} {event.get('error_detail') or ''}" for event in events
        )

    def clear(self, run, *tasks):
        """Run the tasks again, or all of them."""
        body = {"dry_run": False, "only_failed": False, "dag_run_id": run["dag_run_id"]}
        self.api("POST", f"dags/{run['dag_id']}/clearTaskInstances", body | {"task_ids": list(tasks) or None})

    def wait_for_question(self, dag_id, monitor, seconds=180):
        """The human-in-the-loop request of this monitor, with its `subject`, `body` and `options`."""

        def waiting():
            for run in self.runs(dag_id, monitor, state="running"):
                for question in self.api("GET", f"{_path(run)}/hitlDetails")["hitl_details"]:
                    if question["task_instance"]["state"] == "awaiting_input":
                        return question | {"run": run}
            return None

        return wait_for(waiting, f"a question in {dag_id}", seconds)

    def answer(self, question, option, note=""):
        task = question["task_instance"]["task_id"]
        path = f"/api/v2/{_path(question['run'])}/taskInstances/{task}/-1/hitlDetails"
        body = {"chosen_options": [option], "params_input": {"note": note}}
        # Airflow refuses an answer during the moment in which the task looks at Spia's tables.
        wait_for(lambda: self._admin.patch(path, json=body).is_success, "Airflow to take the answer", 60)


def _path(run):
    return f"dags/{run['dag_id']}/dagRuns/{quote(run['dag_run_id'], safe='')}"
