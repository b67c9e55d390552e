"""YAML read as people mean it: `no` and 007 stay text, a repeated key is an error, and size is bounded."""

import re
from collections.abc import Collection
from typing import Any

import yaml

from monitoring.domain.errors import InputError

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 50_000

_WORDS = {"true": True, "false": False}
_NULLS = {"", "~", "null", "Null", "NULL"}
_INTEGER = re.compile(r"-?(0|[1-9]\d{0,17})")
_DECIMAL = re.compile(r"-?((0|[1-9]\d*)(\.\d+)?|\.\d+)([eE][-+]?\d+)?")


def parse_yaml(content: bytes, verbatim: Collection[str] = ()) -> Any:
    """Plain dicts, lists and scalars. Under the top-level keys in `verbatim`, numbers stay text too.

    Examples
    --------
    >>> parse_yaml(b"{name: 2024, share: 0.5, country: no, code: 007}", verbatim=["name"])
    {'name': '2024', 'share': 0.5, 'country': 'no', 'code': '007'}
    """
    if len(content) > MAX_BYTES:
        raise InputError(f"is larger than the limit of {MAX_BYTES:,} bytes")
    try:
        _refuse_deep_nesting(content)
        root = yaml.compose(content, yaml.CBaseLoader)
    except yaml.MarkedYAMLError as error:
        # The error's own text would quote the line, which may hold a password.
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        hint = "indent with spaces, and put quotes around a value that holds any of : { } [ ] # *"
        raise InputError(f"{line}not valid YAML ({error.problem}); {hint}") from None
    except yaml.YAMLError:
        raise InputError("is not UTF-8 text; save it as UTF-8") from None
    return _Builder(verbatim).build(root) if root else None


def _refuse_deep_nesting(content: bytes) -> None:
    """Done on the event stream, as composing a very deep document overflows the C stack."""
    depth = 0
    for event in yaml.parse(content, yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise InputError(f"is nested deeper than the limit of {MAX_DEPTH} levels")


class _Builder:
    def __init__(self, verbatim: Collection[str]) -> None:
        self._verbatim = verbatim
        self._values = 0

    def build(self, node: yaml.Node, path: tuple[str, ...] = ()) -> Any:
        self._values += 1
        if self._values > MAX_VALUES or len(path) > MAX_DEPTH:
            raise InputError(
                f"exceeds the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels once aliases are expanded"
            )
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, path)
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style else self._scalar(node.value, path)
        return [self.build(item, (*path, "")) for item in node.value]

    def _mapping(self, node: yaml.MappingNode, path: tuple[str, ...]) -> dict[str, Any]:
        built: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"line {line}: a key must be a name; put quotes around a value with braces")
            if key.value in built:
                raise InputError(f"line {line}: {'.'.join((*path, key.value))} is given twice; keep one")
            built[key.value] = self.build(value, (*path, key.value))
        return built.pop("<<") | built if isinstance(built.get("<<"), dict) else built

    def _scalar(self, text: str, path: tuple[str, ...]) -> Any:
        if text in _NULLS:
            return None
        if path and path[0] in self._verbatim:
            return text
        if _INTEGER.fullmatch(text):
            return int(text)
        return float(text) if _DECIMAL.fullmatch(text) else _WORDS.get(text.lower(), text)
