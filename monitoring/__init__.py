"""Spia watches machine-learning models in production, and acts on what it sees."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from monitoring.domain.errors import SpiaError as SpiaError

# Loaded on first use: every command and Airflow task imports this package, and few need NumPy.
_HOMES = {
    "Router": "monitoring.serving.router",
    "SpiaError": "monitoring.domain.errors",
    "ab_sample_size": "monitoring.policy.gates.ab",
    "ab_test": "monitoring.policy.gates.ab",
    "canary_gate": "monitoring.policy.gates.canary",
    "compare": "monitoring.web.comparison",
    "shadow_gate": "monitoring.policy.gates.shadow",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
