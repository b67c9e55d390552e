"""The environment variables that say where Spia keeps things."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """Holds the embedded Postgres and Airflow's files."""
    return Path(os.environ.get("SPIA_HOME") or user_data_path("spia")).expanduser().absolute()


def monitors_folder() -> Path:
    return Path(os.environ.get("SPIA_MONITORS") or home() / "monitors").expanduser().absolute()


def database_url() -> str | None:
    """Postgres for Spia's own state. None stands for the embedded one."""
    return os.environ.get("SPIA_DATABASE_URL") or None
