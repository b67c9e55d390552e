import pytest

from monitoring.domain.errors import InputError, RefusedError
from monitoring.store import monitors, references
from monitoring.workflows.releases.rollback import roll_back, roll_back_on
from monitoring.workflows.releases.starting import promote
from monitoring.workflows.versions.registry import add_external
from tests.support.releases import DAY, HOUR

BLUE_GREEN = {"strategy": "blue_green"}


@pytest.fixture
def fresh(shop_with):
    shop = shop_with(release=BLUE_GREEN)
    shop.reach("promoted")
    return shop


@pytest.fixture
def third_champion(shop):
    for version in ("v1", "v2", "v3"):
        add_external(shop.engine, shop.monitor, version, "ada")
        promote(shop.engine, shop.monitor, version, "ada")
    return shop


def test_each_rollback_goes_one_champion_further_back(third_champion):
    engine = third_champion.engine

    assert [roll_back(engine, "shop", "grace").champion for _ in range(2)] == ["v2", "v1"]
    with pytest.raises(RefusedError, match="nothing to roll back to"):
        roll_back(engine, "shop", "grace")


def test_a_named_version_must_be_an_earlier_champion(third_champion):
    route = roll_back(third_champion.engine, "shop", "grace", to="v1")

    assert (route.champion, route.standby) == ("v1", None)
    with pytest.raises(RefusedError, match="not an earlier champion"):
        roll_back(third_champion.engine, "shop", "grace", to="v3")


def test_a_retry_or_a_stale_page_does_not_roll_back_further(third_champion):
    engine = third_champion.engine
    route = roll_back(engine, "shop", "grace", request="run 1")

    assert roll_back(engine, "shop", "grace", request="run 1") == route
    with pytest.raises(RefusedError, match="changed since you saw it"):
        roll_back(engine, "shop", "grace", revision=route.revision - 1)


def test_during_a_canary_a_rollback_stops_the_challenger_and_no_more(shop):
    shop.reach("promoted")
    shop.reach("canary", "v3", noise=0)

    roll_back(shop.engine, "shop", "grace")

    assert (shop.routing(), shop.release().stage) == (("v2", None, 0), "rolled_back")


def test_evidence_against_a_champion_goes_with_it(fresh):
    fresh.reach("approval", "v3", noise=0)

    roll_back(fresh.engine, "shop", "grace")

    assert (fresh.routing(), fresh.release().stage) == (("v1", None, 0), "replaced")


def test_a_promotion_is_a_new_normal_that_a_rollback_withdraws(shop_with):
    shop = shop_with(release=BLUE_GREEN)
    with shop.engine.begin() as connection:
        monitors.register(connection, shop.monitor, shop.now)

    def normals():
        with shop.engine.connect() as connection:
            return [normal.cause for normal in references.standing_normals(connection, "shop")]

    shop.reach("promoted")
    assert normals() == ["release 1"]
    roll_back(shop.engine, "shop", "grace")
    assert normals() == []


@pytest.mark.parametrize(("grace", "outcome"), [("10m", "fail"), ("2h", "wait")])
def test_a_rollback_is_overdue_after_confirm_within(shop_with, grace, outcome):
    shop = shop_with(release=BLUE_GREEN | {"confirm_within": grace})
    shop.reach("promoted")
    roll_back(shop.engine, "shop", "grace")
    shop.serve(routing=("v2", None, 0))

    assert shop.confirm().outcome == outcome


def test_a_rollback_that_the_log_does_not_confirm_raises_one_alert_and_then_clears(fresh):
    roll_back(fresh.engine, "shop", "grace")
    for _ in range(2):
        fresh.serve(routing=("v1", "v2", 0.1))  # One replica in ten has not followed.
        fresh.watch()
    fresh.serve()
    fresh.watch()

    assert [(message["title"], message["severity"]) for message in fresh.messages()[-3:]] == [
        ("shop: v2 is rolled back", "critical"),
        ("shop: the log does not confirm the change to v1", "critical"),
        ("shop: the log now confirms the change to v1", "critical"),
    ]


def test_requests_that_failed_before_reaching_a_version_do_not_stand_against_a_rollback(fresh):
    def timed_out(log):
        return log.assign(error=log.id % 20 == 0, model_version=log.model_version.mask(log.id % 20 == 0))

    roll_back(fresh.engine, "shop", "grace")
    fresh.serve(change=timed_out)

    assert fresh.confirm().outcome == "pass"


def test_the_advice_with_a_promotion_cannot_undo_an_older_one(third_champion):
    assert "`spia rollback shop --to v2`" in third_champion.messages()[-1]["body"]
    roll_back(third_champion.engine, "shop", "grace", to="v2")

    with pytest.raises(RefusedError, match="v2 serves all"):
        roll_back(third_champion.engine, "shop", "ada", to="v2")


def test_a_note_that_is_too_long_changes_nothing(third_champion):
    with pytest.raises(InputError, match="at most 10,000 characters"):
        roll_back(third_champion.engine, "shop", "grace", "x" * 10_001)

    assert third_champion.routing() == ("v3", None, 0)


def test_silence_does_not_confirm_a_rollback(fresh):
    roll_back(fresh.engine, "shop", "grace")
    fresh.now += HOUR

    assert fresh.confirm().outcome == "fail"


def test_a_healthy_promotion_stays(fresh):
    fresh.serve()

    assert fresh.watch() is None
    assert fresh.release().look.result.outcome == "pass"
    with fresh.engine.begin() as connection:
        assert not roll_back_on(connection, "shop", fresh.now)


@pytest.mark.parametrize(("fault", "value"), [("errors", 0.1), ("slowdown", 3), ("bias", 50)])
def test_a_promotion_that_proves_clearly_worse_is_rolled_back_once(fresh, fault, value):
    fresh.serve()
    setattr(fresh.versions["v2"], fault, value)
    fresh.serve()

    finding = fresh.watch()
    with fresh.engine.begin() as connection:
        done = [roll_back_on(connection, "shop", fresh.now) for _ in range(2)]

    assert (finding.signal, done) == ("release", [True, False])
    assert fresh.routing() == ("v1", None, 0)


def test_labels_on_which_the_old_champion_does_much_better_call_for_a_rollback(fresh):
    fresh.versions["v1"].noise, fresh.versions["v2"].noise = 0.1, 0.6
    fresh.serve(routing=("v2", "v1", 0))

    assert "v1 would have been better" in fresh.watch().message


def test_a_data_fault_is_not_held_against_the_new_version(fresh):
    fresh.versions["v2"].bias = 50
    fresh.serve()

    assert fresh.watch(data_fault=True) is None


@pytest.mark.parametrize(("watch", "is_rolled_back"), [("1d", False), ("3d", True)])
def test_the_watch_ends(shop_with, watch, is_rolled_back):
    shop = shop_with(release=BLUE_GREEN | {"watch": watch})
    shop.reach("promoted")
    shop.now += 2 * DAY
    shop.versions["v2"].errors = 0.5
    shop.serve()

    assert bool(shop.watch()) == is_rolled_back
