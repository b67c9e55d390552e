"""Backup and restore, as docs/deployment.md gives them."""

import os
import re
import subprocess
from pathlib import Path

from monitoring.store import embedded
from monitoring.store.embedded.programs import find_programs
from tests.support.life import NAME, Life
from tests.support.postgres import create_database
from tests.support.spine import Webhook

MANUAL = Path(__file__).parents[2] / "docs/deployment.md"


def test_a_restored_dump_judges_the_windows_since_as_the_original_does(database_url, postgres, tmp_path):
    commands = re.search(r"## Backup\n.*?```sh\n(.*?)```", MANUAL.read_text(), re.S)[1]
    new_url = postgres.url(create_database(postgres))
    path = os.pathsep.join([str(find_programs()), os.defpath])
    with Webhook() as webhook:
        original = Life(database_url, tmp_path, webhook)
        original.live_by_commands([original.days[8]])

        environment = {"PATH": path, "SPIA_DATABASE_URL": database_url, "NEW_DATABASE_URL": new_url}
        subprocess.run(["sh", "-ec", commands], cwd=tmp_path, env=environment, check=True)
        restored = Life(new_url, tmp_path, webhook)
        for life in (original, restored):
            life.spia("run", NAME)

    assert len(restored.record()["history"]) == len(restored.days)
    assert restored.record() == original.record()


def test_a_copy_of_a_stopped_home_has_its_history_and_goes_on(spia_home, tmp_path, monkeypatch):
    copy = tmp_path / "copy"
    with Webhook() as webhook:
        life = Life(embedded.ensure_running(), tmp_path, webhook)
        life.spia("run", NAME, "--window", life.days[3].isoformat())
        life.spia("down")
        subprocess.run(["cp", "-a", spia_home, copy], check=True)

        monkeypatch.setenv("SPIA_HOME", str(copy))
        try:
            life.url = embedded.ensure_running()
            kept = life.spia("history", NAME, "--json").stdout.splitlines()
            life.spia("run", NAME)
            assert (len(kept), len(life.record()["history"])) == (4, len(life.days))
        finally:
            embedded.server().stop()
