"""Registers the dashboard where Spia is on the path but not installed. An installed Spia registers itself."""

from importlib.metadata import entry_points

if not entry_points(group="airflow.plugins", name="spia"):
    from monitoring.orchestration.plugin import SpiaPlugin  # noqa: F401
