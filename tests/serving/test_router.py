from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from threading import Event
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from monitoring import Router
from monitoring.domain.errors import InputError, RefusedError
from monitoring.domain.settings.source import SourceSettings
from monitoring.domain.windows import Span
from monitoring.sources.monitor_files import load_monitor
from monitoring.store.database import connect
from monitoring.store.embedded.server import Server
from monitoring.workflows.releases.rollback import roll_back
from monitoring.workflows.releases.starting import promote
from monitoring.workflows.versions.registry import add_external
from tests.support.postgres import execute
from tests.support.serving import MONITOR, add_version, make_champion, request, set_route, wait_until
from tests.support.sources import monitor_of, read


def logged(monitor):
    now = datetime.now(UTC)
    return read(monitor, Span(now - timedelta(minutes=10), now))


def fail(requests):
    raise ZeroDivisionError


def test_what_is_served_is_what_the_monitor_reads(monitor):
    with Router(monitor) as router:
        low = router.predict(request(10, customer=7.0, country="it's"))
        high = router.predict(request(90, id="mine"))

    rows = logged(monitor)
    assert [(answer.version, answer.prediction) for answer in (low, high)] == [("v1", 0), ("v1", 1)]
    assert rows.features.to_pylist() == [{"amount": 10, "merchant": "7"}, {"amount": 90, "merchant": "7"}]
    assert (rows.id.to_pylist(), rows.score.tolist()) == ([low.id, "mine"], [low.score, high.score])
    assert (rows.unit.to_pylist(), rows.segments["country"].to_pylist()) == (["7", None], ["it's", None])
    assert (rows.treated.tolist(), rows.error.tolist()) == ([False, True], [False, False])
    assert (rows.model_version.to_pylist(), rows.label.null_count) == (["v1", "v1"], 2)
    assert (rows.latency_ms > 0).all()


def test_a_batch_is_split_by_unit_and_answered_in_order(engine, monitor):
    add_version(engine, monitor, "v2", limit=20)
    set_route(engine, challenger="v2", share=0.5, control_share=0.3)
    frame = pd.DataFrame({"amount": np.linspace(0, 99, 60), "merchant": 1, "customer": np.arange(60) % 30})

    with Router(monitor) as router:
        answers = router.predict_many(frame)
        alone = [router.predict(record) for record in frame.to_dict("records")]
        assert [(a.version, a.control) for a in answers] == [router.choose(unit) for unit in frame.customer]

    assert {answer.version for answer in answers} == {"v1", "v2"}
    assert [answer.score for answer in answers] == pytest.approx([answer.score for answer in alone])
    rows = logged(monitor)
    assert rows.control.any()
    assert (rows.treated == (rows.prediction.to_numpy() == 1) & ~rows.control).all()


@pytest.mark.parametrize("functions", [{"v2": fail}, {"v2": lambda batch: [(np.nan, 0)] * len(batch)}, {}])
def test_the_champion_answers_for_a_challenger_that_fails_and_the_log_blames_it(engine, monitor, functions):
    add_external(engine, monitor, "v2", "ana")
    set_route(engine, challenger="v2", share=0.5)

    with Router(monitor, functions=functions) as router:
        answers = router.predict_many([request(90, customer=unit) for unit in range(40)])

    rows = logged(monitor)
    assert {(answer.version, answer.prediction) for answer in answers} == {("v1", 1)}
    assert 5 < rows.error.sum() < 35
    assert rows.model_version.to_pylist() == ["v2" if failed else "v1" for failed in rows.error]


def test_a_champion_that_fails_raises_and_is_logged(monitor):
    with Router(monitor, functions={"v1": fail}, log=False) as router, pytest.raises(ZeroDivisionError):
        router.predict(request())
    Router(monitor).close()
    with Router(monitor, functions={"v1": fail}) as router, pytest.raises(ZeroDivisionError):
        router.predict(request())

    assert logged(monitor).error.tolist() == [True]


def test_a_rollback_reaches_every_router_with_no_failed_request(engine, monitor):
    make_champion(engine, monitor, "v2")
    done, versions = Event(), {}

    def keep_asking(router):
        while not done.wait(0.002):
            versions.setdefault(router, []).append(router.predict(request()).version)

    with Router(monitor) as one, Router(monitor) as other, ThreadPoolExecutor() as pool:
        clients = [pool.submit(keep_asking, router) for router in (one, other)]
        try:
            wait_until(lambda: len(versions) == 2 and all(versions.values()))
            roll_back(engine, "shop", "ana")
            wait_until(lambda: all(seen[-1] == "v1" for seen in versions.values()))
        finally:
            done.set()

    assert [client.exception() for client in clients] == [None, None]
    assert all(seen[0] == "v2" and seen == sorted(seen, reverse=True) for seen in versions.values())
    assert len(logged(monitor)) == sum(map(len, versions.values()))


def test_with_postgres_stopped_it_keeps_serving_and_counts_the_rows_that_it_loses(tmp_path):
    server = Server(tmp_path / "postgres")
    try:
        url = server.ensure_running()
        (tmp_path / "shop.yaml").write_text(MONITOR.format(url=url))
        monitor, engine = load_monitor(tmp_path / "shop.yaml"), connect(url)
        make_champion(engine, monitor, "v1")
        with Router(monitor, database_url=url, buffer_rows=30) as router:
            server.stop()
            answers = [router.predict(request(90)) for _ in range(50)]
            wait_until(lambda: len(router.status().problems) == 2)
            during = router.status()
            server.ensure_running()
            make_champion(engine, monitor, "v2")
            wait_until(lambda: router.status().champion == "v2" and not router.status().problems)
            after, kept = router.status(), logged(monitor)
            server.stop()
            router.predict(request())
    finally:
        server.stop()

    assert {answer.prediction for answer in answers} == {1}
    assert (during.logged, during.waiting, during.lost) == (0, 30, 20)
    assert (after.logged, after.waiting, after.lost, len(kept)) == (30, 0, 20, 30)
    assert router.status().lost == 21


def test_a_row_that_the_table_refuses_takes_no_other_with_it(monitor, caplog):
    requests = [request(id=key) for key in ("a", "b", "a", "se\0cret", "c")]
    with Router(monitor) as router:
        router.predict_many(requests)

    assert (router.status().logged, router.status().lost) == (3, 2)
    assert logged(monitor).id.to_pylist() == ["a", "b", "c"]
    assert "2 log rows have been lost" in caplog.text
    assert "cret" not in caplog.text


def test_an_existing_table_keeps_its_own_types(monitor, database_url):
    execute(
        database_url,
        "CREATE TABLE own (id bigserial, ts timestamp, body jsonb, n int, decision bool, "
        "site text DEFAULT 'x')",
    )
    source = {"url": database_url, "query": "SELECT * FROM own WHERE site = 'x'"}
    columns = {"features_in": "body", "id": "id", "prediction": "decision"}
    own = monitor_of(source, ["amount", "n"], {"timezone": ZoneInfo("Asia/Tokyo")}, **columns)

    with Router(own, log="own") as router:
        answers = [router.predict({"amount": np.float32(90), "n": n}) for n in (7.0, "seven", True)]

    rows = logged(own)
    assert rows.features.to_pydict() == {"amount": [90] * 3, "n": [7, None, 1]}
    assert (rows.id.to_pylist(), rows.prediction.to_pylist()) == ([answer.id for answer in answers], [1] * 3)


def test_a_bad_request_is_refused_and_counts_against_no_version(monitor):
    with Router(monitor) as router:
        with pytest.raises(InputError, match="request 2 has no column 'amount'; did you mean 'amont'"):
            router.predict_many([request(), {"amont": 1, "merchant": 1}])
        assert router.predict_many([]) == []
    assert len(logged(monitor)) == 0
    with pytest.raises(RefusedError, match="closed"):
        router.predict(request())


def test_a_champion_that_cannot_be_loaded_never_replaces_one_that_serves(engine, monitor):
    with Router(monitor) as router:
        add_external(engine, monitor, "elsewhere", "ana")
        promote(engine, monitor, "elsewhere", "ana")
        wait_until(lambda: router.status().problems)
        assert router.predict(request()).version == "v1"
    with pytest.raises(RefusedError, match="elsewhere cannot serve"):
        Router(monitor)
    with Router(monitor, functions={"elsewhere": lambda batch: [(0.5, 1)] * len(batch)}) as router:
        assert router.predict(request()).version == "elsewhere"


def test_what_would_go_wrong_later_is_refused_at_the_start(monitor, database_url):
    execute(database_url, 'CREATE TABLE "Served" (ts timestamptz, amount float8)')
    with pytest.raises(InputError, match="Served has no column 'id'"):
        Router(monitor)
    with pytest.raises(InputError, match="no table to log to"):
        Router(monitor.model_copy(update={"source": SourceSettings(file="log.csv")}))
    with pytest.raises(RefusedError, match="spia release promote new VERSION"):
        Router(monitor.model_copy(update={"name": "new"}))
