"""Postgres addresses, and keeping their passwords out of sight."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlencode

from monitoring.domain.errors import InputError
from monitoring.domain.settings.base import reveal
from monitoring.domain.settings.source import SourceSettings

ConnectionResolver = Callable[[str], str]
"""Gives the URL of an Airflow connection."""

_HOST = r"(?:\[[^]]*\]|[^:/,@?]*)(?::\d+)?"
# People paste passwords without escaping them, so one ends at the first @ after which the rest is an address.
_URL = re.compile(
    r"postgres(?:ql)?(?:\+\w+)?://(?:(?P<user>[^:/?]*?)(?::(?P<password>.*?))?@)??"
    rf"(?P<place>{_HOST}(?:,{_HOST})*(?:/[^@?]*)?)(?:\?(?P<options>\w+=.*))?",
    re.DOTALL,
)
# A dead server or network must end in an error, not in a task that hangs.
_DEFAULTS = {"application_name": "spia", "connect_timeout": "10", "keepalives_idle": "30"}


@dataclass(frozen=True)
class Address:
    place: str
    """Host, port and database: safe to show."""
    user: str
    password: str = field(repr=False)
    options: dict[str, str] = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> "Address":
        """Read a libpq or SQLAlchemy URL.

        Examples
        --------
        >>> Address.parse("postgresql+psycopg2://ana:s3cr/t@db:5432/logs")
        Address(place='db:5432/logs', user='ana')
        """
        if not (match := _URL.fullmatch(url.strip())):
            raise InputError(
                "the source's address must look like postgresql://user:password@host:5432/database"
            )
        options = dict(parse_qsl(match["options"] or ""))
        password = options.pop("password", unquote(match["password"] or ""))
        return cls(match["place"], unquote(match["user"] or ""), password, options)

    @property
    def url(self) -> str:
        """For libpq, password included."""
        login = {key: value for key in ("user", "password") if (value := getattr(self, key))}
        return f"postgresql://{self.place}?{urlencode(_DEFAULTS | login | self.options, quote_via=quote)}"

    @property
    def secrets(self) -> list[str]:
        return [secret for secret in (self.password, self.options.get("sslpassword")) if secret]

    def scrub(self, message: str) -> str:
        for secret in self.secrets:
            for spelling in (secret, quote(secret, safe="")):
                message = re.sub(rf"(?<![a-zA-Z]){re.escape(spelling)}(?![a-zA-Z])", "***", message)
        return message


def address_of(source: SourceSettings, resolve_connection: ConnectionResolver | None) -> Address:
    if source.url:
        return Address.parse(reveal(source.url))
    if not resolve_connection or not source.connection:
        raise InputError(
            f"the source is the Airflow connection {source.connection!r}, but Airflow is not at hand; "
            'install "spia[airflow]", or give source.url instead'
        )
    return Address.parse(resolve_connection(source.connection))
