"""Looking at a source and writing its monitor file."""

import os
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from pydantic import SecretStr

from monitoring.domain.environment import monitors_folder
from monitoring.domain.errors import InputError, RefusedError
from monitoring.domain.settings.base import format_duration, reveal
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.settings.source import SourceSettings
from monitoring.domain.windows import Span
from monitoring.sources.addresses import Address, ConnectionResolver
from monitoring.sources.log import open_log
from monitoring.sources.monitor_files import validate_monitor
from monitoring.sources.sample import only_table, sample_of
from monitoring.sources.sql import table_parts
from monitoring.workflows.init.period import guess_period
from monitoring.workflows.init.roles import guess_columns
from monitoring.workflows.init.text import monitor_text

_ADDRESS = re.compile(r"://|^\$\{|\bpassword *=")
_FILE = re.compile(r"[/\\]|\.(csv|tsv|txt|parquet|pq|gz|bz2|zst|xlsx?|jsonl?)$", re.IGNORECASE)


@dataclass(frozen=True)
class Wishes:
    """What the user said, where everything else is guessed."""

    table: str | None = None
    query: str | None = None
    name: str | None = None
    timestamp: str | None = None
    timezone: str = "UTC"
    out: Path | None = None
    overwrite: bool = False


@dataclass(frozen=True)
class Written:
    path: Path
    text: str
    monitor: Monitor
    password_variable: str | None
    """The environment variable that must be given the source's password."""


def write_monitor(
    given: str, wishes: Wishes, resolve_connection: ConnectionResolver, now: datetime
) -> Written:
    """`given` is a file, a Postgres URL, or the id of an Airflow connection."""
    source = _source_of(given, wishes)
    name = wishes.name or _name_for(source)
    path = (wishes.out or monitors_folder() / f"{name}.yaml").absolute()
    if path.exists() and not wishes.overwrite:
        raise RefusedError(f"{path} exists; choose another --name or --out, or replace it with --force")

    guess = guess_columns(sample_of(SourceSettings(**source), resolve_connection), wishes.timestamp)
    content: dict[str, Any] = {"name": name, "source": source, "columns": guess.columns}
    content |= {"labels": guess.labels} if guess.labels else {}
    # The period is found by reading the log, which takes a monitor, whose reference is never read.
    content |= {"reference": {"file": "unread"}, "timezone": wishes.timezone}
    draft = validate_monitor(content, path)
    with open_log(draft, resolve_connection) as log:
        period, window = guess_period(log, now)
    content |= {"reference": _on_the_clock(period, draft), "window": format_duration(window)}

    content["source"], variable = _fit_to_keep(source, name, path)
    monitor, text = validate_monitor(content, path), monitor_text(content, guess.left_out)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    return Written(path, text, monitor, variable)


def _source_of(given: str, wishes: Wishes) -> dict[str, Any]:
    within = {key: value for key in ("table", "query") if (value := getattr(wishes, key))}
    if len(within) > 1:
        raise InputError("give --table or --query, not both")
    if _ADDRESS.search(given):
        return {"url": given} | (within or {"table": only_table(Address.parse(reveal(SecretStr(given))))})
    if not within:
        if not _FILE.search(given) and not Path(given).exists():
            raise InputError(f"there is no file {given!r}; for an Airflow connection, add --table")
        return {"file": str(Path(given).absolute())}
    if _FILE.search(given):
        raise InputError("--table and --query are for Postgres; a file is read whole")
    return {"connection": given} | within


def _name_for(source: dict[str, Any]) -> str:
    file, table = source.get("file"), source.get("table", "model")
    name = Path(file).name.partition(".")[0] if file else table_parts(table)[-1]
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-")[:100] or "model"


def _on_the_clock(period: Span, monitor: Monitor) -> dict[str, datetime]:
    """Windows follow UTC, so elsewhere the zone is spelt out."""
    zone = None if monitor.timezone.key == "UTC" else UTC
    return {"start": period.start.replace(tzinfo=zone), "end": period.end.replace(tzinfo=zone)}


def _fit_to_keep(source: dict[str, Any], name: str, path: Path) -> tuple[dict[str, Any], str | None]:
    """The source without its password, and with a file beside the monitor named relative to it."""
    if "file" in source and (file := Path(source["file"])).is_relative_to(path.parent):
        return {"file": str(file.relative_to(path.parent))}, None
    if not (url := source.get("url")):
        return source, None
    address = Address.parse(reveal(SecretStr(url)))
    if not any(secret in url or "%" in url for secret in address.secrets):
        return source, None
    if holders := sorted(key for key, value in os.environ.items() if value == url):
        return source | {"url": f"${{{holders[0]}}}"}, None
    variable = re.sub(r"\W", "_", name).upper().lstrip("0123456789_") + "_PASSWORD"
    options = {key: value for key, value in address.options.items() if value not in address.secrets}
    url = f"postgresql://{quote(address.user, safe='')}:${{{variable}}}@{address.place}?{urlencode(options)}"
    return source | {"url": url.removesuffix("?")}, variable
