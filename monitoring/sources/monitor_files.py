"""Monitor files, found, read and checked. Airflow parses DAGs with this, so it imports nothing heavy."""

import re
from collections import defaultdict
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from monitoring.domain.environment import monitors_folder
from monitoring.domain.errors import InputError
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.settings.response import Recipient
from monitoring.sources.plain_yaml import MAX_BYTES, parse_yaml

SUFFIXES = (".yaml", ".yml")

_SECTIONS_OF_NAMES = ("name", "source", "columns")
_TIME_KEYS = ("start", "end", "start_at")
_CAUSES = {
    "missing": "is required",
    "tuple_type": "must be a list, such as [a, b]",
    "model_type": "must be a section of keys and values",
    "string_type": "must be a single piece of text",
    "string_pattern_mismatch": "may hold only letters, digits, - and _",
    "too_short": "must not be empty",
    "too_long": "has {actual_length:,} entries, above the limit of {max_length:,}",
    "datetime_from_date_parsing": "must be a time such as 2026-01-05 or 2026-01-05T09:00 ({error})",
    "zoneinfo_str": "must be a time zone such as Europe/Rome or UTC",
    "value_error": "{error}",
}


@dataclass(frozen=True)
class BrokenFile:
    path: Path
    error: InputError
    name: str | None = None
    """The monitor's name, if the file is good enough to give one."""
    notify: tuple[Recipient, ...] = ()
    """Its recipients, if that key at least is sound."""


@dataclass(frozen=True)
class MonitorFolder:
    monitors: list[Monitor]
    broken: list[BrokenFile]
    paths: dict[str, Path]
    """The file of each good monitor, by name."""


def load_monitor(path_or_name: str | Path) -> Monitor:
    """The monitor in a file, or the one of that name in the monitors folder."""
    path = Path(path_or_name).expanduser()
    if path.is_file() or path.suffix.lower() in SUFFIXES or len(path.parts) != 1:
        return validate_monitor(_parse(path), path)
    name, folder = path.name, load_monitors()
    for monitor in folder.monitors:
        if monitor.name == name:
            return monitor
    for file in folder.broken:
        if name in (file.name, file.path.stem):
            raise file.error
    nearest = get_close_matches(name, folder.paths, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else "give a file's path, or write one with `spia init`"
    raise InputError(f"there is no monitor named {name!r} in {monitors_folder()}; {hint}")


def load_monitors(folder: Path | None = None) -> MonitorFolder:
    """Every monitor in the folder. A broken file is set apart and stops no other."""
    claims: dict[str, dict[Path, Monitor]] = defaultdict(dict)
    broken = []
    for path in sorted((folder or monitors_folder()).glob("[!.]*")):
        if path.suffix.lower() not in SUFFIXES:
            continue
        content: dict[str, Any] = {}
        try:
            content = _parse(path)
            monitor = validate_monitor(content, path)
            claims[monitor.name][path] = monitor
        except InputError as error:
            name = content["name"] if isinstance(content.get("name"), str) else None
            broken.append(BrokenFile(path, error, name, _recipients(content)))

    monitors, paths = [], {}
    for name, files in sorted(claims.items()):
        if len(files) == 1:
            paths[name], monitor = files.popitem()
            monitors.append(monitor)
        else:
            clash = f"name: {name!r} is used by {' and '.join(path.name for path in files)}; rename one"
            for path, monitor in files.items():
                broken.append(BrokenFile(path, InputError(f"{path}: {clash}"), name, monitor.notify))
    return MonitorFolder(monitors, broken, paths)


def _recipients(content: dict[str, Any]) -> tuple[Recipient, ...]:
    try:
        return TypeAdapter(tuple[Recipient, ...]).validate_python(content.get("notify"))
    except ValidationError:
        return ()


def _parse(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = parse_yaml(file.read(MAX_BYTES + 1), verbatim=_SECTIONS_OF_NAMES)
    except OSError as error:
        raise InputError(f"cannot read the monitor file {path}: {error.strerror}") from None
    except InputError as error:
        raise _error_in(path, str(error)) from None
    if not isinstance(content, dict):
        raise _error_in(
            path, "must hold the keys name, source, columns and reference; `spia init` writes one"
        )
    return content


def validate_monitor(content: dict[str, Any], path: Path) -> Monitor:
    """Check the content of the file at `path`. An error names the file, the key and the cause."""
    # A section whose lines are all commented out has its defaults.
    content = {
        key: value for key, value in content.items() if value is not None or key not in Monitor.model_fields
    }
    try:
        monitor = Monitor.model_validate(_prepare(content, path.absolute().parent))
    except ValidationError as error:
        raise _error_in(path, _explain(error.errors()[0])) from None
    except InputError as error:
        raise _error_in(path, str(error)) from None
    labels = monitor.columns.label_table
    if monitor.source.file and labels and not labels.file:
        raise _error_in(path, "columns.label: a log in a file needs its labels in a file too")
    return monitor


def _prepare(value: Any, folder: Path, key: str = "") -> Any:
    """Anchor files at the monitor file, and refuse a bare number for a time."""
    if isinstance(value, dict):
        return {key: _prepare(inner, folder, key) for key, inner in value.items()}
    if isinstance(value, list):
        return [_prepare(item, folder) for item in value]
    if key == "file" and isinstance(value, str):
        return str(folder / Path(value).expanduser())
    if key in _TIME_KEYS and str(value).isdigit():
        # It would be taken for seconds since 1970.
        raise InputError(f"{key}: {value} must be a time such as 2026-01-05 or 2026-01-05T09:00")
    return value


def _explain(error: ErrorDetails) -> str:
    key = ".".join(str(part) for part in error["loc"] if not re.search(r"[(\[]", str(part)))
    template = _CAUSES.get(error["type"])
    cause = template.format(**error.get("ctx", {})) if template else error["msg"].removeprefix("Input ")
    return f"{key}: {cause}" if key else cause


def _error_in(path: Path, message: str) -> InputError:
    # A slip of punctuation can turn an address into a key, and keys are quoted in errors.
    return InputError(f"{path}: " + re.sub(r"://[^\s']+", "://...", message))
