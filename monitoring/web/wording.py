"""How values read on a page. These are the templates' filters."""

from collections.abc import Callable
from datetime import datetime, tzinfo
from typing import Any

from markupsafe import Markup

from monitoring.domain import wording
from monitoring.domain.clock import spoken_duration

UNKNOWN = "–"
_NAMES = {
    "ab_test": "A/B test",
    "auc": "ROC AUC",
    "auc_pr": "AUC-PR",
    "f1": "F1",
    "ks": "KS",
    "mae": "MAE",
    "mmd": "MMD",
    "p99_ms": "p99, ms",
    "psi": "PSI",
    "r2": "R²",
    "rmse": "RMSE",
    "wasserstein_normed": "Wasserstein, in sd",
    "xgboost": "XGBoost",
}


def number(value: float | None) -> str:
    return UNKNOWN if value is None else wording.number(value)


def percent(share: float | None) -> str:
    return UNKNOWN if share is None else wording.percent(share)


def fixed(value: float | None) -> str:
    """For measures near 1, which line up in a column. Others keep their significant digits."""
    return f"{value:.3f}" if value is not None and abs(value) < 10 else number(value)


def words(name: str) -> str:
    """One of Spia's own names, as a label.

    Examples
    --------
    >>> words("concept_shift"), words("auc_pr")
    ('Concept shift', 'AUC-PR')
    """
    return _NAMES.get(name) or sentence(name.replace("_", " "))


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def time(moment: datetime, zone: tzinfo) -> Markup:
    local = moment.astimezone(zone)
    shown = f"{local.day} {local:%b %Y, %H:%M %Z}"
    return Markup('<time datetime="{}">{}</time>').format(local.isoformat(timespec="seconds"), shown)


def prose(text: str) -> Markup:
    """One of Spia's own messages, with its `commands` set as code."""
    parts = text.split("`")
    if len(parts) % 2 == 0:
        return Markup.escape(text)
    return Markup().join(
        Markup("<code>{}</code>").format(part) if i % 2 else part for i, part in enumerate(parts)
    )


FILTERS: dict[str, Callable[..., Any]] = {
    function.__name__: function for function in (number, percent, fixed, words, sentence, count, time, prose)
} | {"duration": spoken_duration}
