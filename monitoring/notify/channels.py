"""Sending one message to one address. Addresses hold secrets, so no error repeats one."""

import json
from collections.abc import Mapping
from http.client import HTTPException
from textwrap import shorten
from typing import TYPE_CHECKING, Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from monitoring.domain.errors import InputError, UnavailableError
from monitoring.domain.findings import Severity
from monitoring.domain.messages import Message

if TYPE_CHECKING:
    from apprise import NotifyBase

_TIMEOUT_SECONDS = 10
_LONGEST_TITLE = 200


def service_of(address: str) -> "NotifyBase":
    from apprise import Apprise

    if not (service := Apprise.instantiate(address)):
        raise InputError("it is not an address that Apprise knows, such as slack://... or json://host/path")
    return service


def send(address: str, monitor: str, message: Message, link: str) -> None:
    """Through Apprise. The key goes along, so that a receiver can tell a repeated delivery."""
    from apprise import Apprise, NotifyFormat, NotifyType
    from apprise.plugins.pagerduty import NotifyPagerDuty

    service = service_of(address)
    if isinstance(service, NotifyPagerDuty):
        # Left to itself it would page for good news too. Airflow may pin an Apprise that cannot resolve.
        if hasattr(service, "dedup"):
            service.action, service.dedup = "map", f"spia/{monitor}/{message.topic or message.key}"
        elif message.good_news:
            return

    title = shorten(message.title, _LONGEST_TITLE, placeholder="…")
    footer = f"\n{link}\nkey: {monitor}/{message.key}"
    room = service.body_maxlen - len(footer) - (0 if service.title_maxlen else len(title) + 2)
    bad_news = NotifyType.FAILURE if message.severity is Severity.CRITICAL else NotifyType.WARNING
    # Apprise escapes text for whatever markup the service speaks.
    if not Apprise(service).notify(
        message.body[: max(room, 0)] + footer,
        title,
        NotifyType.SUCCESS if message.good_news else bad_news,
        NotifyFormat.TEXT,
    ):
        raise UnavailableError(f"{service.service_name} could not be reached, or refused the message")


def require_http(url: str) -> None:
    if not url.lower().startswith(("http://", "https://")):
        raise InputError("the address must start with http:// or https://")


def call(url: str, payload: Mapping[str, Any] | None = None) -> None:
    """A plain GET, or a POST of `payload` as JSON."""
    require_http(url)
    body = None if payload is None else json.dumps(payload).encode()
    try:
        urlopen(Request(url, body, {"Content-Type": "application/json"}), timeout=_TIMEOUT_SECONDS).close()
    except HTTPError as error:
        raise UnavailableError(f"the receiver answered {error.code}") from None
    except (OSError, ValueError, HTTPException):
        raise UnavailableError("the receiver could not be reached") from None
