import signal
import socket
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from monitoring.store import embedded
from tests.support.stack import SPIA, free_port


def spia(*arguments):
    return subprocess.run([SPIA, *map(str, arguments)], capture_output=True, text=True)


def processes_of(stack):
    postgres = psutil.Process(int((stack.postgres.data / "postmaster.pid").read_text().split()[0]))
    return [postgres, *psutil.Process(stack.process.pid).children(recursive=True)]


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def test_a_busy_port_is_refused_before_anything_starts(spia_home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ended = spia("up", "--port", taken.getsockname()[1])

    assert ended.returncode == 2
    assert "choose another with --port" in ended.stderr
    assert not (spia_home / "postgres").exists()


def test_without_airflow_the_error_says_how_to_get_it():
    script = "import sys; sys.modules['airflow'] = None; from monitoring.cli.app import main; main()"

    ended = subprocess.run([sys.executable, "-c", script, "up"], capture_output=True, text=True)

    assert ended.returncode == 2
    assert "pip install '.[airflow]'" in ended.stderr


def test_a_second_ctrl_c_does_not_cut_short_what_the_first_set_off():
    script = f"""
from signal import SIGINT, raise_signal
from monitoring.cli.stack.local import local_stack

with local_stack({free_port()}):
    try:
        raise_signal(SIGINT)
    finally:
        raise_signal(SIGINT)
        print("the last rows are written")
"""

    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert (ended.returncode, ended.stdout) == (0, "the last rows are written\n")
    assert not embedded.server().is_running


def test_down_stops_the_postgres_that_a_command_left_running():
    embedded.ensure_running()

    assert spia("down").stdout == "Stopped.\n"
    assert not embedded.server().is_running
    assert spia("down").stdout == "Nothing was running.\n"


@pytest.mark.airflow
def test_the_stack_is_private_prints_its_login_and_starts_only_once(stack):
    listening = set()
    for process in processes_of(stack):
        with suppress(psutil.NoSuchProcess):
            listening |= {c.laddr.ip for c in process.net_connections() if c.status == psutil.CONN_LISTEN}
    second = stack.spia("up", "--port", free_port(), check=False)

    assert listening == {"127.0.0.1"}
    assert stack.url in stack.output.read_text()
    assert stack.password() in stack.output.read_text()
    assert (stack.home / "airflow/logins.json").stat().st_mode & 0o777 == 0o600
    assert (second.returncode, "already up" in second.stderr) == (2, True)
    assert not stack.api("GET", f"dags/{stack.wait_for_dag('spia_dispatch')}")["is_paused"]


@pytest.mark.airflow
def test_the_stack_comes_back_after_sigkill_and_sigint_then_stops_everything(stack):
    _, *orphans = processes_of(stack)
    stack.stop(signal.SIGKILL)
    stack.start()
    assert alive(orphans) == []

    processes = processes_of(stack)
    code = stack.stop(signal.SIGINT)
    left = alive(processes)
    stack.start()

    assert (code, left) == (0, [])


@pytest.mark.airflow
def test_the_death_of_a_component_stops_the_rest_and_is_named(stack):
    processes = processes_of(stack)
    (scheduler,) = [
        p for p in psutil.Process(stack.process.pid).children() if "scheduler" in " ".join(p.cmdline())
    ]

    scheduler.kill()
    code, output, left = stack.process.wait(60), stack.output.read_text(), alive(processes)
    stack.start()

    assert (code, left) == (2, [])
    assert "`airflow scheduler` ended" in output
