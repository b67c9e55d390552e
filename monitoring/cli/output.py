"""What commands print: results on standard output, progress and warnings on standard error."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel
from pydantic_core import to_jsonable_python
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from monitoring.domain.errors import InputError

T = TypeVar("T")

# A column name or a category could otherwise move the cursor or recolour the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_UNWRAPPED = 10_000


def print_json(value: BaseModel | Mapping[str, Any]) -> None:
    """One line of strict JSON."""
    if isinstance(value, BaseModel):
        line = value.model_dump_json()
    else:
        line = json.dumps(to_jsonable_python(value, inf_nan_mode="null"), allow_nan=False)
    print(line, flush=True)


def text(value: object, style: str = "") -> Text:
    """A value as a person reads it, never taken for markup.

    Examples
    --------
    >>> [text(value).plain for value in (None, 12000, 0.123456, "[red]a")]
    ['-', '12,000', '0.1235', '[red]a']
    """
    match value:
        case Text():
            return value
        case None:
            plain = "-"
        case bool():
            plain = "yes" if value else "no"
        case int():
            plain = f"{value:,}"
        case float():
            plain = f"{value:.4g}"
        case datetime():
            plain = local_time(value, UTC)
        case _:
            plain = _CONTROL.sub("\N{REPLACEMENT CHARACTER}", str(value))
    return Text(plain, style)


def local_time(moment: datetime, zone: tzinfo) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M %Z}"


def say(message: object = "", style: str = "") -> None:
    Console().print(text(message, style), soft_wrap=True)


def warn(message: str) -> None:
    Console(stderr=True).print(text(f"warning: {message}", "yellow"), soft_wrap=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """Cells go through `text`. In a pipe, each row stays on one line."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(text(header), overflow="fold")
    for row in rows:
        table.add_row(*map(text, row))
    if title:
        say(title, "bold")
    Console(width=None if Console().is_terminal else _UNWRAPPED).print(table)


def write_page(path: Path, render: Callable[[], str], inputs: Iterable[Path | None] = ()) -> None:
    """Write the page of --html. A slip in the path is refused before the work, and overwrites no input."""
    if any(source and source.resolve() == path.resolve() for source in inputs):
        raise InputError(f"--html would overwrite {path}, which is being read; name another file")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    page = render()
    try:
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def progress(steps: Iterable[T], description: str, total: int) -> Iterable[T]:
    """A `Progress` that draws a bar while standard error is a terminal."""
    console = Console(stderr=True)
    # Rich would otherwise send what is printed meanwhile, such as JSON lines, to standard error.
    with Progress(
        console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        yield from bar.track(steps, total, description=description)
