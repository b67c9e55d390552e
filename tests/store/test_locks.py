import time

from monitoring.store.database import connect
from monitoring.store.locks import exclusively
from tests.support.postgres import execute

HELD = """SELECT count(*) FROM pg_locks JOIN pg_database ON oid = database
          WHERE locktype = 'advisory' AND datname = current_database()"""


def test_a_lock_outlasts_the_servers_limit_on_idle_transactions(engine, database_url):
    impatient = connect(f"{database_url}?options=-cidle_in_transaction_session_timeout%3D500")

    with exclusively(impatient, "retraining shop"):
        time.sleep(0.7)
        assert execute(database_url, HELD) == [(1,)]

    assert execute(database_url, HELD) == [(0,)]
