"""A monitor file as text, with comments for the person who reads it next."""

import json
import re
import textwrap
from datetime import datetime
from typing import Any

_COMMENTS = {
    "url": "${...} is read from the environment",
    "timestamp": "when the prediction was made",
    "features_in": "a JSON column; features may be its keys",
    "categorical": "codes, although they look like numbers",
    "sensitive": "their values appear in no message or page",
    "segments": "quality is also shown for each value",
    "score": "probability of the positive class",
    "class_scores": "the probability of each class",
    "prediction": "the class or value that was returned",
    "label": "the truth; NULL until it is known",
    "labelled_at": "when the label became known",
    "error": "true, or a message, where the request failed",
    "treated": "the model's decision kept the outcome from being seen",
    "control": "a random slice that was left untreated",
    "shadow": "scored but not served",
    "positive": "the class that the score is the probability of",
    "reference": "what normal looks like: choose a healthy period, best four whole weeks",
    "timezone": "for daily cycles, and for times without a zone",
}
_HEAD = "# Written by `spia init`. The roles and the reference are guesses: check them.\n"
_TAIL = """
# Who is told of an incident, as Apprise addresses:
# notify: ["${SLACK_URL}"]
"""
_LABEL_HINT = """\
  # No label was found. For quality and retraining, name its column, or a table of its own:
  # label: {table: outcomes, id: request_id, label: outcome, labelled_at: reported_at}"""
_PLAIN = re.compile(r"(?!(?i:null|true|false|yes|no|on|off|y|n)$)[A-Za-z_/][\w./-]*|\d+[mhd]", re.ASCII)
_COMMENT_COLUMN, _WIDTH = 32, 100


def monitor_text(content: dict[str, Any], left_out: dict[str, str]) -> str:
    lines = []
    for key, value in content.items():
        lines.append(_entry(key, value))
        if key == "columns":
            lines += [f"  # left out: {_scalar(name)} is {reason}" for name, reason in left_out.items()]
            lines += [] if "label" in value else [_LABEL_HINT]
    return _HEAD + "\n".join(lines) + "\n" + _TAIL


def _entry(key: str, value: Any, indent: str = "") -> str:
    if isinstance(value, dict):
        inner = (_entry(_scalar(name), item, f"{indent}  ") for name, item in value.items())
        return "\n".join([_commented(f"{indent}{key}:", key), *inner])
    if not isinstance(value, list):
        return _commented(f"{indent}{key}: {_scalar(value)}", key)
    items = [_scalar(item) for item in value]
    if len(line := f"{indent}{key}: [{', '.join(items)}]") <= _WIDTH:
        return _commented(line, key)
    block = textwrap.indent("\n".join(items), f"{indent}  - ")
    return f"{_commented(f'{indent}{key}:', key)}\n{block}"


def _commented(line: str, key: str) -> str:
    return f"{line:<{_COMMENT_COLUMN}}  # {_COMMENTS[key]}" if key in _COMMENTS else line


def _scalar(value: str | datetime) -> str:
    if isinstance(value, datetime):
        clock = f"{value:%Y-%m-%dT%H:%M}"
        return f"{clock}Z" if value.tzinfo else clock.removesuffix("T00:00")
    return value if _PLAIN.fullmatch(value) else json.dumps(value, ensure_ascii=not value.isprintable())
