"""Deliver the outbox: at least once, and in order for each recipient."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from hashlib import sha256
from typing import NamedTuple

from pydantic import SecretStr
from sqlalchemy import Engine

from monitoring.domain.errors import SpiaError
from monitoring.domain.messages import Message
from monitoring.domain.settings.base import reveal
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.settings.response import Recipient
from monitoring.notify import channels
from monitoring.store import outbox
from monitoring.store.locks import exclusively


class _Destination(NamedTuple):
    setting: str
    address: SecretStr
    send: Callable[[str], None]

    @property
    def digest(self) -> str:
        # Too short to confirm a guess at a password, and long enough to tell a few addresses apart.
        return sha256(self.address.get_secret_value().encode()).hexdigest()[:8]


def deliver(engine: Engine, monitor: Monitor, base_url: str | None = None) -> list[str]:
    """Send what is waiting, and return the problems. What could not be sent waits for the next call."""

    def destinations(message: Message) -> Iterable[_Destination]:
        if message.routing:
            return _webhook(monitor, message)
        return _people(monitor.name, monitor.notify, message, base_url)

    return _deliver(engine, monitor.name, destinations)


def deliver_to_people(
    engine: Engine, monitor: str, recipients: Sequence[Recipient], base_url: str | None = None
) -> list[str]:
    """For a monitor of which only the recipients are known. Changes of routing go on waiting."""

    def destinations(message: Message) -> Iterable[_Destination] | None:
        return None if message.routing else _people(monitor, recipients, message, base_url)

    return _deliver(engine, monitor, destinations)


def _deliver(
    engine: Engine, monitor: str, destinations_of: Callable[[Message], Iterable[_Destination] | None]
) -> list[str]:
    problems: dict[str, str] = {}
    with exclusively(engine, f"deliver {monitor}"):
        with engine.connect() as connection:
            waiting = outbox.pending(connection, monitor)
        for message_id, message, delivered_to in waiting:
            if (destinations := destinations_of(message)) is None:
                continue
            error = None
            for destination in destinations:
                if destination.digest in delivered_to:
                    continue
                if problem := problems.get(destination.digest) or _attempt(destination):
                    error = problems[destination.digest] = problem
                else:
                    delivered_to.add(destination.digest)
            with engine.begin() as connection:
                outbox.record_attempt(connection, message_id, delivered_to, error)
    return [f"{monitor}: {problem}; its messages are kept" for problem in problems.values()]


def deliver_all(engine: Engine, monitors: Iterable[Monitor], base_url: str | None = None) -> list[str]:
    with engine.connect() as connection:
        backlogs = outbox.backlogs(connection)
    behind = (monitor for monitor in monitors if monitor.name in backlogs)
    return [problem for monitor in behind for problem in deliver(engine, monitor, base_url)]


def send_heartbeat(monitor: Monitor) -> list[str]:
    """Tell whoever listens that a run went through, and return the problems. Silence is their alarm."""
    problem = monitor.heartbeat and _attempt(_Destination("heartbeat", monitor.heartbeat, channels.call))
    return [f"{monitor.name}: {problem}"] if problem else []


def _webhook(monitor: Monitor, message: Message) -> Iterator[_Destination]:
    if monitor.release.webhook and message.routing:
        payload = message.routing.to_dict() | {"key": message.key, "event": message.title}
        post = partial(channels.call, payload=payload)
        yield _Destination("release.webhook", monitor.release.webhook, post)


def _people(
    monitor: str, recipients: Sequence[Recipient], message: Message, base_url: str | None
) -> Iterator[_Destination]:
    base_url = base_url or os.environ.get("AIRFLOW__API__BASE_URL", "")
    link = f"{base_url.rstrip('/')}/spia/{message.page}"
    send = partial(channels.send, monitor=monitor, message=message, link=link)
    for position, recipient in enumerate(recipients, start=1):
        if recipient.wants(message.severity):
            yield _Destination(f"address {position} of notify", recipient.url, send)


def _attempt(destination: _Destination) -> str | None:
    try:
        destination.send(reveal(destination.address))
    except SpiaError as error:
        return f"{destination.setting}: {error}"
    return None
