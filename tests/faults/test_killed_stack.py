"""Tasks, the scheduler, Postgres and `spia up` itself are killed while Airflow takes a model through life."""

import signal
import time
from collections import Counter
from contextlib import suppress
from random import Random

import psutil
import psycopg2
import pytest

from tests.support.faults import Wire, cut, kill_postgres
from tests.support.life import Life
from tests.support.postgres import execute
from tests.support.spine import Webhook
from tests.support.stack import QUICKER, Stack, wait_for
from tests.support.stack_monitors import settings

pytestmark = [pytest.mark.soak, pytest.mark.airflow]

# For each task: about how many replies it gets from Postgres, and what dies at a random one of them.
# No task loses its last try, which would rightly fail its run.
PLAN = {
    "measure": (100, ["the scheduler", "the task"]),
    "update_cusum": (60, ["Postgres", "the task"]),
    "find_work": (20, ["the task", "the task"]),
    "train": (60, ["the task", "the scheduler"]),
    "registered": (10, ["the task"]),
    "shadow": (60, ["the task", "spia up", "the task"]),
    "canary": (60, ["the task", "the scheduler", "Postgres"]),
    "confirm_in_log": (20, ["the task"]),
}
QUICK_TO_RECOVER = {
    "SPIA_POLL_INTERVAL": "5s",
    "AIRFLOW__SCHEDULER__ORPHANED_TASKS_CHECK_INTERVAL": "3",
    "AIRFLOW__SCHEDULER__SCHEDULER_HEALTH_CHECK_THRESHOLD": "15",
    "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "10",
}
RUNNING = (
    "SELECT task_id, pid, max_tries > 0 AND try_number > max_tries FROM task_instance WHERE state = 'running'"
)


class Saboteur:
    def __init__(self, stack, wire, plan, spares_last_tries=True):
        self.stack, self.wire, self.spares_last_tries, random = stack, wire, spares_last_tries, Random(0)
        self.traps = {
            task: [(random.randrange(replies), victim) for victim in victims]
            for task, (replies, victims) in plan.items()
        }
        self.replies, self.struck, self.sprung, self._tasks = Counter(), Counter(), None, {}
        wire.holds = self._holds

    def _holds(self, client_port, reply):
        if client_port not in self._tasks:
            self._tasks[client_port] = self._task_at(client_port)
        task, process = self._tasks[client_port]
        if self.sprung or not self.traps.get(task):
            return False
        self.replies[task] += 1
        if self.replies[task] <= self.traps[task][0][0]:
            return False
        if self.spares_last_tries and any(is_last for *_, is_last in self._running()):
            return False
        self.sprung, self.replies[task] = (task, process, self.traps[task].pop(0)[1]), 0
        return True

    def _running(self):
        with suppress(psycopg2.Error):
            return execute(self.stack.postgres.url("airflow"), RUNNING)
        return []

    def _task_at(self, client_port):
        """Only a process that descends from this stack's `spia up` can be found."""
        tasks = {pid: task for task, pid, _ in self._running()}
        with suppress(psutil.Error):
            for process in psutil.Process(self.stack.process.pid).children(recursive=True) if tasks else ():
                if process.pid in tasks and client_port in {c.laddr.port for c in process.net_connections()}:
                    return tasks[process.pid], process
        return None, None

    def strike(self):
        """Kill what is due, and start `spia up` again if it has ended, as a service manager would."""
        connection, stack = self.wire.held.get(), self.stack
        task, process, victim = self.sprung
        if victim == "the task":
            process.kill()
        else:
            if victim == "the scheduler":
                parts = psutil.Process(stack.process.pid).children()
                next(part for part in parts if "scheduler" in " ".join(part.cmdline())).kill()
            elif victim == "Postgres":
                kill_postgres(stack.postgres)
            else:
                stack.process.kill()
            assert stack.process.wait(120) == (-signal.SIGKILL if victim == "spia up" else 2)
            stack.start()
        cut(connection)
        self.struck[task, victim] += 1
        self.sprung = None


def undisturbed_record(url, folder):
    with Webhook() as webhook:
        life = Life(url, folder, webhook)
        life.live_by_commands(life.days[-1:])
        return life.record()


def attend(life, saboteur):
    """Serve traffic and approve the release. Nobody clears a task or repairs anything."""
    deadline = time.monotonic() + 900
    while not life.is_over:
        assert time.monotonic() < deadline, (saboteur.struck, life.release)
        if saboteur.sprung:
            saboteur.strike()
        elif release := life.release:
            life.serve()
            if release.stage == "approval":
                life.spia("release", "approve", release.id)
        time.sleep(1)


@pytest.fixture(scope="module")
def wired(tmp_path_factory):
    """A stack of its own, whose tasks reach Spia's tables and the log through a wire."""
    stack = Stack(tmp_path_factory.mktemp("stack"), settings=QUICKER | QUICK_TO_RECOVER)
    try:
        with Wire(stack.postgres.ensure_running()) as wire:
            stack.environment["SPIA_DATABASE_URL"] = wire.url
            stack.start()
            yield stack, wire
    finally:
        stack.spia("down")


@pytest.mark.timeout(1200)
def test_a_life_on_a_stack_that_keeps_dying_leaves_the_record_of_an_undisturbed_one(
    wired, database_url, tmp_path
):
    stack, wire = wired
    undisturbed = undisturbed_record(database_url, tmp_path)

    with Webhook() as webhook:
        saboteur, life = Saboteur(stack, wire, PLAN), Life(stack.database_url, stack.monitors, webhook)
        attend(life, saboteur)

    for (task, victim), times in saboteur.struck.items():
        print(f"during {task}: SIGKILL of {victim}, {times} times")
    assert life.record() == undisturbed
    assert {victim for _, victim in saboteur.struck} == {"the task", "the scheduler", "Postgres", "spia up"}
    assert {"measure", "update_cusum", "train", "shadow", "canary"} <= {task for task, _ in saboteur.struck}


def test_a_task_that_is_killed_at_every_try_is_announced(wired):
    stack, wire = wired
    saboteur = Saboteur(stack, wire, {"measure": (5, ["the task"] * 3)}, spares_last_tries=False)

    with Webhook() as webhook:
        dag = stack.add_monitor(settings("doomed", settle="0s", notify=[f"json://{webhook.host}"]))
        for _ in range(3):
            wait_for(lambda: saboteur.sprung, "the next try")
            saboteur.strike()
        stack.wait_for_run(dag, expect="failed")

    (received,) = webhook.received
    assert received["title"] == "doomed: the monitor cannot run"
    assert "its task was killed" in received["message"]
