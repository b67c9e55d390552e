"""Ways to break a run at a chosen point: a wire to Postgres that can be held and cut, and SIGKILL."""

import multiprocessing
import os
import socket
import sys
from contextlib import suppress
from importlib import import_module
from queue import SimpleQueue
from threading import Thread

import psutil
from sqlalchemy import make_url

_HEAVY = (
    *("cli.app", "cli.results", "cli.releases", "cli.versions", "sources.postgres_reader", "store.database"),
    *("workflows.runs.measuring", "workflows.runs.advancing"),
    *("workflows.versions.retraining", "workflows.releases.advancing"),
)
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        __name__,
        "apprise",
        "xgboost",
        "sqlalchemy.dialects.postgresql.psycopg2",
        *(f"monitoring.{name}" for name in _HEAVY),
    ]
)


class Wire:
    """Relays connections to a Postgres, and asks `holds(client_port, reply)` about each piece of a reply.

    A reply that is held is work that the server has done, and that the client will never hear of. Its
    connection goes into `held`, and stays silent until the test cuts it.
    """

    def __init__(self, url):
        self._server = make_url(url)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = self._server.set(port=self._listener.getsockname()[1]).render_as_string(
            hide_password=False
        )
        self.holds, self.held = lambda client_port, reply: False, SimpleQueue()

    def __enter__(self):
        Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *error):
        cut(self._listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                Thread(target=self._relay, args=self._listener.accept(), daemon=True).start()

    def _relay(self, client, address):
        with suppress(OSError):
            server = socket.create_connection((self._server.host, self._server.port))
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            Thread(target=_forward, args=(client, server), daemon=True).start()
            while reply := server.recv(2**16):
                if self.holds(address[1], reply):
                    self.held.put(client)
                    return
                client.sendall(reply)
        cut(client)


def _forward(client, server):
    with suppress(OSError):
        while request := client.recv(2**16):
            server.sendall(request)
    cut(server)


def cut(connection):
    with connection, suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def kill_postgres(server):
    """SIGKILL every process of an embedded server."""
    postmaster = psutil.Process(int((server.data / "postmaster.pid").read_text().split()[0]))
    postmaster.suspend()
    for process in (*postmaster.children(), postmaster):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def start_command(arguments, environment, output):
    """`spia` in a process of its own. It is forked with its imports done, so all its time is work."""
    process = _FORKS.Process(target=_spia, args=(list(map(str, arguments)), environment, output))
    process.start()
    return process


def _spia(arguments, environment, output):
    os.environ.update(environment)
    sys.argv[1:] = arguments
    sys.stdout = sys.stderr = output.open("w", buffering=1)
    import_module("monitoring.cli.app").main()
