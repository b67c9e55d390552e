from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
import pandas as pd
import pytest

from monitoring.domain.errors import InputError, UnavailableError
from monitoring.domain.windows import Span
from monitoring.sources.log import open_log
from monitoring.store import measurements, traces
from monitoring.workflows.on_call.status import statuses
from monitoring.workflows.runs import advancing
from monitoring.workflows.runs.measuring import measure_windows
from monitoring.workflows.runs.replay import Replay
from tests.support.postgres import execute, load_table
from tests.support.spine import Shop, at, in_cents, shop_log, window

LABELLED = {"score": "score", "label": "fraud", "labelled_at": "labelled_at"}


@pytest.fixture
def shop(engine, tmp_path):
    return Shop(engine, tmp_path, in_cents(shop_log(), 2))


def status_of(shop, hour):
    with shop.engine.connect() as connection:
        (status,) = statuses(connection, at(hour))
    return status


def record_of(shop):
    """All that a monitor has stored, less its name and the numbers that the database hands out."""
    return (
        [result.model_dump(exclude={"monitor"}) for result in shop.history()],
        [incident.model_dump(exclude={"monitor", "id"}) for incident in shop.incidents()],
    )


def count(database_url, table):
    return execute(database_url, f"SELECT count(*) FROM spia.{table}")[0][0]


def test_repeats_races_and_backfills_leave_the_history_of_one_orderly_pass(engine, tmp_path):
    orderly = Shop(engine, tmp_path, in_cents(shop_log(), 2), columns=LABELLED)
    orderly.run_each(0, 5)
    unruly = Shop(engine, tmp_path, in_cents(shop_log(), 2), columns=LABELLED, name="unruly")

    with ThreadPoolExecutor() as pool:
        list(pool.map(unruly.run, [3, 3, 1, 5, 4]))
    repeated = [unruly.run(hour) for hour in (0, 5)]

    assert record_of(unruly) == record_of(orderly)
    assert [result.start for result in unruly.history()] == [at(hour) for hour in range(6)]
    assert len(unruly.incidents()) == len(unruly.messages()) == 1
    assert [outcome.newest for outcome in repeated] == [False, True]


def test_run_and_replay_agree_with_late_labels(engine, tmp_path):
    log = in_cents(shop_log(hours=16), 1, 2)
    log.loc[log.hour >= 8, "fraud"] = 1 - log.fraud
    shop = Shop(engine, tmp_path, log, columns=LABELLED)
    live = []
    for hour in range(16):
        unknown = log.labelled_at >= at(hour + 1)
        shop.write(log.assign(fraud=log.fraud.mask(unknown), labelled_at=log.labelled_at.mask(unknown)))
        live.append(shop.run(hour).result)

    shop.write(log)
    with open_log(shop.monitor) as source:
        replay = Replay(shop.monitor, source, Span(at(0), at(16)), at(99))
        replayed = [result for result, _ in replay]

    def alarms(results):
        return [
            (result.response, [(f.signal, f.column, f.since) for f in result.findings]) for result in results
        ]

    assert alarms(live) == alarms(replayed)
    assert {"distribution", "quality"} <= {finding.signal for result in live for finding in result.findings}
    assert [incident.opened_at for incident in shop.incidents()] == [
        each.opened_at for each in replay.incidents
    ]


def test_stored_results_and_traces_are_those_that_were_judged(shop):
    shop.run(3)

    with open_log(shop.monitor) as log:
        replayed = list(Replay(shop.monitor, log, Span(at(0), at(4)), at(99)))
    stored = shop.read(traces.read_traces, [at(3)])[at(3)]

    assert [result.to_dict() for result in shop.history()] == [result.to_dict() for result, _ in replayed]
    assert list(shop.history()[0].columns) == ["amount", "age", "channel"]
    assert stored.keys == replayed[3][1].keys
    np.testing.assert_allclose(stored.value, replayed[3][1].value, rtol=1e-6)


def test_quality_of_a_window_is_revised_as_its_labels_arrive(engine, tmp_path):
    shop = Shop(engine, tmp_path, columns=LABELLED)

    first = shop.run(0).result
    shop.run(5)

    assert 0 < first.quality.labelled < 100
    assert [result.quality.labelled for result in shop.history()[:3]] == [200] * 3


def test_without_a_start_the_first_window_run_is_the_first_and_older_ones_are_for_display(shop):
    shop.edit(start_at=None)
    shop.run(8)
    before = shop.incidents()

    older = shop.run(3)

    assert [result.start for result in shop.history()] == [at(3), at(8)]
    assert older.result.columns["amount"].ks > 0.9
    assert (older.newest, older.result.findings, shop.incidents()) == (False, (), before)
    assert status_of(shop, 9).watermark == at(9)


def test_reference_is_learned_once_and_again_when_the_file_changes(shop, database_url):
    results = shop.run_each(0, 3)
    shop.edit(notify=["json://127.0.0.1/unused"])
    results += shop.run_each(4, 4)
    shop.edit(reference={"start": at(-20), "end": at(0)})
    results += shop.run_each(5, 5)

    assert count(database_url, "reference_versions") == 2
    assert [result.reference == results[0].reference for result in results] == [True] * 5 + [False]
    assert [result.findings[0].since for result in results[-2:]] == [at(2), at(5)]


def test_late_and_future_rows_are_counted_and_harm_no_window(engine, tmp_path):
    log = shop_log()
    shop = Shop(engine, tmp_path, log)
    before = shop.run_each(0, 1)
    future = log.head(1).assign(ts=pd.Timestamp.now("UTC").floor("s") + pd.Timedelta(days=365))
    shop.write(pd.concat([log, log[log.hour == 0].head(100), future]))

    shop.run(2)
    warnings = shop.warnings
    shop.run(3)

    assert warnings == ["rows that came after their window was judged: 100", "rows dated in the future: 1"]
    assert [(result.rows, result.late_rows) for result in shop.history()] == [(200, 100)] + [(200, 0)] * 3
    assert shop.history()[:2] == [before[0].model_copy(update={"late_rows": 100}), before[1]]
    assert (status_of(shop, 4).late_rows, status_of(shop, 4).future_rows) == (100, 1)


def test_missing_index_is_pointed_out_once(shop, database_url):
    load_table(database_url, "log", shop_log(), index=None)
    shop.edit(source={"url": database_url, "table": "log"})

    mentions = [shop.run(hour) and "create an index" in " ".join(shop.warnings) for hour in (0, 1)]

    assert mentions == [True, False]


def test_column_missing_from_the_reference_stores_only_the_failure(shop, database_url):
    shop.edit(columns={"timestamp": "ts", "features": ["amuont"]})

    with pytest.raises(InputError, match="amuont"):
        shop.run(0)

    assert [count(database_url, table) for table in ("reference_versions", "measurements", "windows")] == [
        0
    ] * 3
    assert (status_of(shop, 1).health, "amuont" in status_of(shop, 1).error) == ("failing", True)


def test_monitor_that_cannot_run_says_so_once_and_catches_up_afterwards(engine, tmp_path, database_url):
    shop = Shop(engine, tmp_path)
    shop.run(0)
    shop.log_file.unlink()
    for hour in (1, 2):
        with pytest.raises(InputError, match=r"log\.parquet"):
            shop.run(hour)
    shop.write(shop_log())

    shop.run(3)

    assert execute(database_url, "SELECT message->>'title' FROM spia.outbox ORDER BY id") == [
        ("shop: the monitor cannot run",),
        ("shop: the monitor runs again",),
    ]
    assert (len(shop.history()), status_of(shop, 4).health) == (4, "ok")


def test_run_that_dies_before_it_commits_leaves_nothing_and_its_retry_does_all(shop, monkeypatch):
    with open_log(shop.monitor) as log:
        measure_windows(shop.engine, shop.monitor, log, window(3), at(5))

    def die(*args):
        raise UnavailableError("the worker was lost")

    with monkeypatch.context() as patch:
        patch.setattr(advancing, "_act", die)
        with pytest.raises(UnavailableError):
            advancing.advance(shop.engine, shop.monitor, window(3), at(5))
    assert shop.history() == shop.incidents() == shop.messages() == []

    shop.run(3)
    assert (len(shop.history()), len(shop.incidents()), len(shop.messages())) == (4, 1, 1)


def test_catch_up_that_dies_goes_on_where_it_stopped(engine, tmp_path):
    orderly = Shop(engine, tmp_path, in_cents(shop_log(), 2), columns=LABELLED)
    orderly.run(7)
    shop = Shop(engine, tmp_path, in_cents(shop_log(), 2), columns=LABELLED, name="interrupted")

    def die_after_five(steps, description, total):
        yield from islice(steps, 5) if total == 8 else steps
        if total == 8:
            raise UnavailableError("the worker was lost")

    with open_log(shop.monitor) as log, pytest.raises(UnavailableError):
        measure_windows(engine, shop.monitor, log, window(7), at(9), die_after_five)
    assert (shop.history(), shop.read(measurements.checkpoint).end) == ([], at(5))

    shop.run(7)
    assert record_of(shop) == record_of(orderly)


def test_catch_up_that_dies_still_revises_the_quality_of_older_windows(engine, tmp_path):
    shop = Shop(engine, tmp_path, columns=LABELLED)
    assert shop.run(2).result.quality.labelled < 100

    def die(steps, description, total):
        yield from steps
        raise UnavailableError("the worker was lost")

    shop.run(3)
    with open_log(shop.monitor) as log, pytest.raises(UnavailableError):
        measure_windows(engine, shop.monitor, log, window(5), at(7), die)
    shop.run(5)

    assert [result.quality.labelled for result in shop.history()[:3]] == [200] * 3


def test_monitor_that_stops_running_turns_stale(engine, tmp_path):
    shop = Shop(engine, tmp_path)
    shop.run(0)

    assert [status_of(shop, hour).health for hour in (2.5, 3.5)] == ["ok", "stale"]


def test_keep_details_deletes_old_columns_and_keeps_the_rest(shop):
    kept = shop.run_each(0, 3)
    shop.edit(keep_details="2h")

    newest = shop.run_each(4, 5)[-1]

    history = shop.history()
    assert [bool(result.columns) for result in history] == [False] * 4 + [True] * 2
    assert [result.findings for result in history[:4]] == [result.findings for result in kept]
    assert newest.findings[0].since == at(2)
    assert "keep_details" in shop.run(1).result.notes[-1]
    assert len(shop.incidents()) == 1
