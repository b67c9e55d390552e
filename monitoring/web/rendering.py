"""Templates into pages. Every page holds its own styles and scripts, served or saved alike."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from monitoring.domain.notes import LONGEST_NOTE
from monitoring.web import wording


def _joined(*paths: str) -> str:
    return "\n".join((files(__package__) / path).read_text("utf-8") for path in paths)


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


STYLE = _joined("vendor/uplot/uPlot.min.css", "assets/spia.css")
SCRIPT = _joined("vendor/uplot/uPlot.iife.min.js", "assets/charts.js")
# Only these two exact texts may run, and nothing may be fetched: escaping has a second line behind it.
CONTENT_POLICY = (
    f"default-src 'none'; style-src {_digest(STYLE)}; script-src {_digest(SCRIPT)}; "
    "img-src data:; form-action 'self'; base-uri 'none'"
)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters.update(wording.FILTERS)
    templates.globals.update(
        STYLE=STYLE, SCRIPT=SCRIPT, CONTENT_POLICY=CONTENT_POLICY, LONGEST_NOTE=LONGEST_NOTE
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False, "default": vars}
    return templates


def render(template: str, **context: Any) -> str:
    return _templates().get_template(f"{template}.html").render(context)
