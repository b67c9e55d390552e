"""The Postgres in SPIA_HOME, for users who have not given Spia a database of their own.

The first command that needs it starts it and leaves it running, so that the next one finds it
ready. It stops with `spia down`, or when `spia up` ends.
"""

from monitoring.domain.environment import home
from monitoring.store.embedded.server import Server


def server() -> Server:
    return Server(home() / "postgres")


def ensure_running() -> str:
    """The URL of Spia's database, password included."""
    return server().ensure_running()
