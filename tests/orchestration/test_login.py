import runpy
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest
from airflow.api_fastapi.auth.managers.simple.simple_auth_manager import SimpleAuthManager
from airflow.api_fastapi.auth.managers.simple.user import SimpleAuthManagerUser

from monitoring.orchestration import login


class PerDagManager(SimpleAuthManager):
    """Grants rights on single DAGs, as the FAB manager can and the simple one cannot."""

    def is_authorized_dag(self, *, method, user, access_entity=None, details=None):
        return (method, details.id) in {
            ("GET", "spia_monitor_a"),
            ("GET", "spia_monitor_b"),
            ("POST", "spia_monitor_b"),
        }


@pytest.fixture
def user(monkeypatch):
    """Of the team red, where the monitor `b` belongs to blue."""
    teams = {"spia_monitor_b": "blue"}
    monkeypatch.setattr(
        login,
        "DagModel",
        SimpleNamespace(get_dag_id_to_team_name_mapping=lambda ids: teams, get_team_name=teams.get),
    )
    return login.AirflowUser(SimpleAuthManagerUser(username="ursula", role="user", teams=["red"]))


def test_rights_on_a_monitor_are_those_on_its_dag(user, monkeypatch):
    monkeypatch.setattr(login, "get_auth_manager", PerDagManager)

    assert user.readable(["a", "b", "c"]) == {"a", "b"}
    assert [user.may_act(name) for name in "abc"] == [False, True, False]


def test_another_teams_monitor_is_neither_seen_nor_acted_on(user, monkeypatch):
    monkeypatch.setattr(login, "get_auth_manager", SimpleAuthManager)

    assert user.readable(["a", "b"]) == {"a"}
    assert [user.may_act(name) for name in "ab"] == [True, False]


def test_the_plugin_adds_no_library_to_a_task():
    script = (
        "import sys; from airflow.sdk import conf, plugins_manager; before = set(sys.modules);"
        "import monitoring.orchestration.plugin; print(*set(sys.modules) - before)"
    )

    added = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1].split()

    assert {name.partition(".")[0] for name in added} - sys.stdlib_module_names == {"monitoring"}


@pytest.mark.parametrize("installed", [True, False])
def test_the_plugins_folder_registers_only_where_the_package_does_not(installed, monkeypatch):
    monkeypatch.setattr(metadata, "entry_points", lambda **which: ["spia"] * installed)

    names = runpy.run_path(Path(__file__).parents[2] / "plugins/spia_dashboard.py")

    assert ("SpiaPlugin" in names) is not installed
