import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pandas as pd
import pytest
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError

from benchmarks.fraud_log import day
from monitoring.domain.errors import InputError, RefusedError
from monitoring.domain.incidents import Verdict
from monitoring.domain.versions import Cause, RetrainingState
from monitoring.sources.log import open_log
from monitoring.sources.monitor_files import load_monitor
from monitoring.store import monitors, registry, releases, retrainings
from monitoring.workflows.on_call.verdicts import give_verdict
from monitoring.workflows.versions.registry import add_external
from monitoring.workflows.versions.retraining import answer_request, retrain
from monitoring.workflows.versions.retraining_requests import give_up, request_if_due, request_retraining
from monitoring.workflows.versions.training_rows import read_training_rows
from tests.support.models import LINEAR, NOW, monitor_with, small_log, write_monitor
from tests.support.postgres import execute
from tests.support.spine import Shop, in_cents, shop_log

LOSS = SimpleNamespace(subject="incident 7")
DAY = timedelta(days=1)


def rows_for(folder, log=None, since=None, until=None, now=NOW, **changes):
    monitor = load_monitor(write_monitor(folder, log, **changes))
    with open_log(monitor) as opened:
        return read_training_rows(monitor, opened, since, until, [], now).rows


def retrained(engine, monitor, until=None):
    with open_log(monitor) as log:
        return retrain(engine, monitor, log, "ada", until=until)


def ask(engine, key="incident 7"):
    with engine.begin() as connection:
        return request_retraining(connection, "shop", Cause.VERDICT, key, "ada")


def answer(engine, monitor, request):
    with open_log(monitor) as log:
        answer_request(engine, monitor, log, request)


def is_due(engine, retrain, now, loss=None):
    with engine.begin() as connection:
        return request_if_due(connection, monitor_with(retrain=retrain), now, loss)


def stored(engine, query):
    with engine.connect() as connection:
        return query(connection, "shop")


@pytest.mark.parametrize(
    ("changes", "rows"),
    [
        ({}, 2_000),
        ({"since": day(5), "until": day(15)}, 1_000),
        ({"retrain": {"look_back": "8d"}}, 800),
        ({"retrain": {"look_back": "8d"}, "since": day(0)}, 2_000),
        ({"retrain": {"max_rows": 1_000}}, 1_000),
        ({"labels": {"matures_after": "10d"}, "now": day(24)}, 1_400),
    ],
)
def test_the_training_period_follows_the_arguments_and_the_settings(tmp_path, changes, rows):
    assert len(rows_for(tmp_path, **changes)) == pytest.approx(rows, abs=6)


def test_an_old_log_is_found_past_a_row_that_is_dated_in_the_future(tmp_path):
    log = small_log()
    log.loc[0, "ts"] = pd.Timestamp("2099-01-01", tz="UTC")

    assert len(rows_for(tmp_path, log, now=day(1_000))) == 1_999


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"retrain": {"min_labels": 5_000}}, RefusedError, "2,000 usable ones.*min_labels is 5,000"),
        ({"log": small_log(base=-9)}, RefusedError, "of class '1'.*need 20 each"),
        ({"log": small_log().replace({"label": {0: None}})}, RefusedError, "set labels.absent_means"),
        ({"log": small_log().assign(label=None)}, RefusedError, "has 0 usable"),
        ({"until": day(-1)}, RefusedError, "no mature rows"),
        ({"since": day(2), "until": day(1)}, InputError, "must end after it starts"),
        ({"columns": {"label": None}}, InputError, "set columns.label"),
    ],
)
def test_a_retraining_that_cannot_be_sound_is_refused_with_the_reason(tmp_path, changes, error, message):
    with pytest.raises(error, match=message):
        rows_for(tmp_path, **changes)


def test_an_open_data_fault_refuses_and_its_windows_stay_out_afterwards(engine, tmp_path):
    shop = Shop(engine, tmp_path, in_cents(shop_log(), 1, 2), columns={"label": "fraud"}, retrain=LINEAR)
    shop.run(2)
    (incident,) = shop.incidents()

    with pytest.raises(RefusedError, match=f"incident {incident.id} is an open data fault"):
        retrained(engine, shop.monitor)
    assert retrained(engine, shop.monitor, until=incident.since).lineage.end < incident.since
    give_verdict(engine, incident.id, Verdict.PIPELINE_BUG, "ada")
    shop.run(11)
    lineage = retrained(engine, shop.monitor).lineage

    assert 400 <= lineage.quarantined <= 1_200
    assert lineage.rows + lineage.held_back + lineage.quarantined == 36 * 200


def test_a_data_fault_that_healed_without_a_verdict_stays_out_until_one_clears_it(engine, tmp_path):
    shop = Shop(engine, tmp_path, in_cents(shop_log(), 1, 2), columns={"label": "fraud"}, retrain=LINEAR)
    shop.run_each(0, 11)
    (incident,) = shop.incidents()

    assert 400 <= retrained(engine, shop.monitor).lineage.quarantined <= 1_200
    give_verdict(engine, incident.id, Verdict.FALSE_ALARM, "ada")
    assert retrained(engine, shop.monitor).lineage.quarantined == 0


def test_a_registration_and_a_verdict_at_one_moment_do_not_deadlock(engine, database_url):
    monitor = monitor_with(columns={"model_version": "version"})
    waiting = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
    with engine.begin() as connection:
        monitors.register(connection, monitor, NOW)
    ask(engine)

    with ThreadPoolExecutor() as pool, engine.begin() as verdict:
        monitors.lock(verdict, "shop")
        adding = pool.submit(add_external, engine, monitor, "v1", "ada")
        while not (adding.done() or execute(database_url, waiting)):
            time.sleep(0.01)
        assert request_retraining(verdict, "shop", Cause.VERDICT, "incident 8", "ada") is None

    assert adding.result().version == stored(engine, retrainings.list_retrainings)[0].version


def test_periods_that_the_reference_excludes_are_not_trained_on(engine, tmp_path):
    reference = {"start": day(0), "end": day(7), "exclude": [{"start": day(1), "end": day(3)}]}

    version = retrained(engine, load_monitor(write_monitor(tmp_path, reference=reference)))

    assert version.lineage.quarantined == 200


def test_one_request_yields_one_candidate_however_often_it_is_asked_and_answered(engine, tmp_path):
    monitor, request = load_monitor(write_monitor(tmp_path)), ask(engine)
    assert ask(engine, "incident 8") is None

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: answer(engine, monitor, request), range(3)))

    assert ask(engine) is None
    assert [version.version for version in stored(engine, registry.list_versions)] == ["spia-1"]
    assert [(r.state, r.version) for r in stored(engine, retrainings.list_retrainings)] == [
        ("registered", "spia-1")
    ]
    assert stored(engine, releases.open_release).challenger == "spia-1"


def test_a_refused_request_is_announced_once_and_may_ask_again(engine, database_url, tmp_path):
    monitor, request = load_monitor(write_monitor(tmp_path, small_log(100))), ask(engine)

    answer(engine, monitor, request)
    answer(engine, monitor, request)

    ((body,),) = execute(database_url, "SELECT message->>'body' FROM spia.outbox")
    assert "too few labels" in body
    assert stored(engine, retrainings.list_retrainings)[0].state is RetrainingState.REFUSED
    assert ask(engine)


def test_a_loss_retrains_only_where_the_monitor_asks_for_it(engine):
    assert not is_due(engine, None, NOW, LOSS)
    assert not is_due(engine, {"on_loss": False}, NOW, LOSS)
    assert not is_due(engine, {}, NOW)
    assert is_due(engine, {}, NOW, LOSS)
    assert not is_due(engine, {}, NOW, LOSS)


def test_spia_waits_out_the_cool_down_but_a_person_does_not(engine):
    request, now = ask(engine), datetime.now(UTC)
    with engine.begin() as connection:
        give_up(connection, request, RetrainingState.FAILED, "out of memory")

    assert not is_due(engine, {"cool_down": "3d"}, now + 2 * DAY, LOSS)
    with engine.connect() as connection:
        assert request_retraining(connection, "shop", Cause.VERDICT, "incident 8", "ada")
    assert is_due(engine, {}, now + 2 * DAY, LOSS)


def test_the_period_counts_from_the_newest_version_and_a_teams_version_answers_it(engine):
    monitor, now = monitor_with(columns={"model_version": "version"}), datetime.now(UTC)
    add_external(engine, monitor, "v1", "ada")

    assert not is_due(engine, {"every": "7d"}, now + 6 * DAY)
    assert is_due(engine, {"every": "7d"}, now + 8 * DAY)
    add_external(engine, monitor, "v2", "ada")

    (request,) = stored(engine, retrainings.list_retrainings)
    assert (request.cause, request.version) == (Cause.PERIOD, "v2")


def test_the_database_lets_no_version_change(engine):
    add_external(engine, monitor_with(columns={"model_version": "version"}), "v1", "ada")

    with pytest.raises(IntegrityError, match="never changes"), engine.begin() as connection:
        connection.execute(text("UPDATE spia.versions SET note = 'better'"))
