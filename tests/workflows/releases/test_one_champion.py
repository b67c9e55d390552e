from concurrent.futures import ThreadPoolExecutor
from itertools import count

import psycopg2
import pytest
from sqlalchemy import event

from monitoring.domain.errors import RefusedError, UnavailableError
from monitoring.workflows.releases.deciding import approve, reject
from monitoring.workflows.releases.rollback import roll_back
from monitoring.workflows.releases.starting import promote
from monitoring.workflows.versions.registry import add_external
from tests.support.postgres import execute
from tests.support.releases import DAY

STATE = """SELECT (SELECT json_agg(r) FROM spia.routes r), (SELECT json_agg(r) FROM spia.releases r),
                  (SELECT count(*) FROM spia.audit), (SELECT count(*) FROM spia.outbox)"""


def at_once(*actions):
    with ThreadPoolExecutor(len(actions)) as pool:
        return [future.exception() for future in [pool.submit(action) for action in actions]]


def killed_at_each_write(shop, action):
    """Cut the connection before the first write, then before the second, until the action gets through."""
    before = execute(shop.url, STATE)
    for survivors in range(50):
        writes = count()

        def cut(connection, cursor, statement, *_, writes=writes, survivors=survivors):
            if statement.startswith(("INSERT", "UPDATE")) and next(writes) == survivors:
                execute(
                    shop.url, "SELECT pg_terminate_backend(%s, 5000)", [cursor.connection.get_backend_pid()]
                )

        event.listen(shop.engine, "before_cursor_execute", cut)
        try:
            action()
        except UnavailableError:
            assert execute(shop.url, STATE) == before
        else:
            return survivors
        finally:
            event.remove(shop.engine, "before_cursor_execute", cut)
    raise AssertionError("the action never got through")


def test_a_release_that_is_killed_at_any_write_of_any_stage_loses_nothing(shop_with):
    shop = shop_with(release={"steps": [0.25], "ab_test": True})
    shop.offer(conversion=0.5)

    def take(action):
        shop.serve()
        assert killed_at_each_write(shop, action) >= 3
        return shop.release().stage, shop.routing()[0]

    assert take(shop.look) == ("approval", "v1")
    assert take(lambda: approve(shop.engine, 1, "grace")) == ("canary", "v1")
    assert take(shop.look) == ("ab_test", "v1")
    assert take(shop.look) == ("promoted", "v2")
    assert take(lambda: roll_back(shop.engine, "shop", "grace")) == ("rolled_back", "v1")


def test_two_looks_that_both_promote_leave_one_promotion(shop_with):
    shop = shop_with(release={"steps": [0.25]})
    shop.reach("canary")
    shop.serve()

    assert at_once(shop.look, shop.look, shop.look) == [None] * 3

    assert execute(shop.url, "SELECT champion, standby, revision FROM spia.routing") == [("v2", "v1", 3)]
    assert execute(shop.url, "SELECT count(*) FROM spia.audit WHERE action = 'promoted'") == [(1,)]


def test_two_versions_promoted_at_once_leave_one_champion_and_the_other_on_standby(shop_with):
    shop = shop_with(release={"automatic": False})
    for version in "ab":
        add_external(shop.engine, shop.monitor, version, "ada")

    assert at_once(*(lambda v=v: promote(shop.engine, shop.monitor, v, "ada") for v in "ab")) == [None] * 2

    assert execute(shop.url, "SELECT champion, standby FROM spia.routing") in ([("a", "b")], [("b", "a")])


def test_a_newer_candidate_replaces_a_waiting_one_and_inherits_nothing(shop):
    first = shop.reach("approval")
    second = shop.offer("v3")

    with pytest.raises(RefusedError, match="replaced by v3"):
        approve(shop.engine, first.id, "grace")
    with pytest.raises(RefusedError, match="it is in shadow"):
        approve(shop.engine, second.id, "grace")
    assert (second.looks, second.approved_by, shop.routing()) == ((), None, ("v1", "v3", 0))


def test_a_newer_candidate_does_not_interrupt_a_canary(shop):
    shop.reach("canary")

    assert shop.offer("v3").challenger == "v2"
    assert shop.messages()[-1]["title"] == "shop: v3 waits its turn"


def test_an_approval_after_the_deadline_is_refused(shop):
    release = shop.reach("approval")
    shop.now += 8 * DAY

    with pytest.raises(RefusedError, match="ran out of time"):
        approve(shop.engine, release.id, "grace")
    shop.watch()
    assert shop.release().stage == "timed_out"


def test_answering_twice_changes_nothing(shop):
    release = shop.reach("canary")

    assert approve(shop.engine, release.id, "alan") == release
    assert reject(shop.engine, release.id, "alan") == reject(shop.engine, release.id, "grace")
    assert shop.routing() == ("v1", None, 0)


def test_the_rules_of_a_release_are_those_of_its_start(shop, shop_with):
    shop.offer()
    shop.monitor = shop_with(release={"approval": False}).monitor

    assert shop.step().stage == "approval"


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE spia.releases SET rules = '{}'",
        "UPDATE spia.releases SET champion = 'v2'",
        "UPDATE spia.releases SET stage = 'canary'",
        "INSERT INTO spia.routes SELECT * FROM spia.routes",
        """INSERT INTO spia.releases SELECT 9, monitor, challenger, champion, rules, plan, stage, step, since,
           deadline, reason, looks, behaviour, started_at, started_by FROM spia.releases""",
    ],
)
def test_the_database_itself_keeps_the_invariants(shop, statement):
    shop.offer()

    with pytest.raises(psycopg2.IntegrityError):
        execute(shop.url, statement)


def test_a_release_goes_on_whose_plan_an_older_spia_wrote(shop):
    shop.offer()
    older = "UPDATE spia.releases SET plan = plan - 'notes'"
    execute(shop.url, f"SET session_replication_role = replica; {older}")

    assert shop.step().stage == "approval"
