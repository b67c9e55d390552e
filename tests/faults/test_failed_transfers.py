"""A read or a write that fails half way leaves nothing behind, and the next try does it all."""

import resource
from itertools import count
from threading import Thread

import pytest

from monitoring.domain.errors import InputError, UnavailableError
from monitoring.store import registry
from tests.support.faults import Wire, cut
from tests.support.life import NAME, ROWS_A_DAY, Life
from tests.support.postgres import execute
from tests.support.spine import Webhook

FULL_DISK = """
    CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN RAISE 'could not extend file: No space left on device' USING ERRCODE = 'disk_full'; END $$;
    CREATE TRIGGER full_disk AFTER INSERT ON spia.versions EXECUTE FUNCTION refuse()
"""


@pytest.fixture
def life(engine, database_url, tmp_path):
    with Webhook() as webhook:
        life = Life(database_url, tmp_path, webhook)
        life.spia("run", NAME, "--window", life.days[0].isoformat())
        yield life


@pytest.mark.parametrize(
    ("copies", "problem"), [(1, "cannot reach Spia's database"), (2, "reading the source .* failed")]
)
def test_a_cut_amid_the_reference_or_the_rows_judges_nothing_and_is_announced(life, copies, problem):
    direct, long_copies = life.url, count(1)
    with Wire(direct) as wire:
        wire.holds = lambda client_port, reply: (
            len(reply) > 8_000 and b"PGCOPY" in reply and next(long_copies) == copies
        )
        Thread(target=lambda: cut(wire.held.get()), daemon=True).start()
        life.url = wire.url
        with pytest.raises(UnavailableError, match=problem):
            life.spia("run", NAME)
    life.url = direct
    assert len(life.record()["history"]) == 1

    life.spia("run", NAME)

    assert [result["rows"] for result in life.record()["history"]] == [ROWS_A_DAY] * len(life.days)
    titles = [received["title"] for received in life.webhook.received]
    assert titles[:2] == [f"{NAME}: the monitor cannot run", f"{NAME}: the monitor runs again"]


def test_a_model_file_that_cannot_be_stored_leaves_no_version_and_no_release(life):
    before = life.record()
    execute(life.url, FULL_DISK)

    with pytest.raises(UnavailableError, match="No space left on device"):
        life.spia("retrain", NAME)
    assert life.record() == before

    execute(life.url, "DROP TRIGGER full_disk ON spia.versions")
    life.spia("retrain", NAME)
    assert [version.version for version in life.read(registry.list_versions)] == ["spia-1"]
    assert life.release.challenger == "spia-1"


def test_an_export_that_cannot_be_written_spares_the_file_that_was_there(life, tmp_path):
    life.spia("retrain", NAME)
    (tmp_path / "models").mkdir()
    (exported := tmp_path / "models/best_model.joblib").write_text("the last export")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000, limits[1]))
    try:
        with pytest.raises(InputError, match="cannot write"):
            life.spia("models", "export", NAME, "spia-1", "--out", exported)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert [file.read_bytes() for file in exported.parent.iterdir()] == [b"the last export"]
