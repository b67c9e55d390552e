"""A database that an earlier Spia wrote, from a stored dump of each revision."""

import gzip

import pytest
from fastapi.testclient import TestClient

from monitoring.store import incidents, releases, traces
from monitoring.store.database import connect
from tests.store.make_dump import DAYS_JUDGED, DUMPS, TODAY, revision_of
from tests.support.life import NAME, Life
from tests.support.postgres import create_database, execute
from tests.support.spine import Webhook
from tests.support.web import mounted

SHAPE = """
    SELECT table_name, column_name, concat_ws(' ', udt_name, is_nullable, column_default)
    FROM information_schema.columns WHERE table_schema = 'spia'
    UNION SELECT tablename, indexname, indexdef FROM pg_indexes WHERE schemaname = 'spia'
    UNION SELECT conrelid::regclass::text, conname, contype::text
    FROM pg_constraint WHERE connamespace = 'spia'::regnamespace
"""
ADVICE = "add a revision, or if this one was never released, run `python -m tests.store.make_dump`"


@pytest.fixture(params=sorted(DUMPS.glob("*.sql.gz")), ids=lambda file: file.name[:4])
def life(request, database_url, tmp_path):
    execute(database_url, gzip.decompress(request.param.read_bytes()).decode())
    with Webhook() as webhook:
        yield Life(database_url, tmp_path, webhook, TODAY)


def test_the_newest_revision_has_a_dump_with_rows_in_every_lasting_table(engine, database_url):
    dump = gzip.decompress((DUMPS / f"{revision_of(database_url)}.sql.gz").read_bytes()).decode()

    tables = execute(database_url, "SELECT tablename FROM pg_tables WHERE schemaname = 'spia'")

    assert [table for (table,) in tables if f"INSERT INTO spia.{table} " not in dump] == ["rescorings"], (
        ADVICE
    )


def test_an_upgraded_database_has_the_shape_of_a_new_one(life, postgres):
    new = postgres.url(create_database(postgres))
    connect(new).dispose()

    assert set(execute(life.url, SHAPE)) == set(execute(new, SHAPE)), ADVICE


def test_the_monitor_goes_on_from_its_reference_and_its_sums(life):
    before = life.record()["history"]

    life.spia("run", NAME, "--window", life.days[DAYS_JUDGED].isoformat())

    *_, last, new = life.record()["history"]
    assert len(before) == DAYS_JUDGED
    assert execute(life.url, "SELECT count(*) FROM spia.reference_versions") == [(1,)], ADVICE
    assert [finding["since"] for finding in new["findings"]] == [last["findings"][0]["since"]]
    (incident,) = life.read(incidents.list_incidents)
    assert incident.acknowledged_by
    assert incident.last_alarm_at == life.days[DAYS_JUDGED + 1]
    assert len(life.read(traces.read_traces, life.days)) == DAYS_JUDGED + 1


def test_the_champion_scores_and_can_be_rolled_back(life, tmp_path):
    (tmp_path / "requests.csv").write_text("amount,age\n0,3\n0,-3\n")

    life.spia("score", NAME, tmp_path / "requests.csv", "--version", "spia-1", "--out", tmp_path / "out.csv")
    life.spia("rollback", NAME)

    assert [line[-1] for line in (tmp_path / "out.csv").read_text().splitlines()[1:]] == ["1", "0"]
    assert life.read(releases.find_route).champion == "v1"


def test_the_dashboard_shows_what_was_stored(life):
    client = TestClient(mounted(lambda: life.engine), "http://testserver/spia/", cookies={"user": "ada"})

    for page in ("", f"monitors/{NAME}", f"monitors/{NAME}/versions/spia-1", "incidents/1", "releases/1"):
        assert NAME in client.get(page).raise_for_status().text
