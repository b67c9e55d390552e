import socket
from datetime import date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

from monitoring.domain.columns import Kind
from monitoring.domain.errors import InputError, UnavailableError
from monitoring.domain.windows import Span
from monitoring.sources import postgres_reader
from monitoring.sources.addresses import Address
from monitoring.sources.features import as_features
from monitoring.sources.log import open_log
from tests.support.postgres import execute
from tests.support.sources import START, hours, monitor_of, read

KEY = "0b6f8a3e-1c1d-4a52-9d0e-3f1b2a6c7d8e"


@pytest.fixture
def source(database_url):
    """Six hours of 60 rows, where x counts the minutes."""
    execute(
        database_url,
        "CREATE TABLE log AS SELECT n AS id, timestamptz '2026-03-01Z' + n * interval '1 minute' AS ts, "
        "n::float8 AS x, 'shop' || mod(n, 3) AS shop, 0.5 AS score FROM generate_series(0, 359) n",
    )
    return {"url": database_url, "table": "public.log"}


def test_every_type_is_read_as_what_it_is_and_as_serving_reads_it(database_url):
    execute(
        database_url,
        f"""CREATE TYPE tier AS ENUM ('gold', 'tin'); CREATE DOMAIN price AS numeric(8, 2);
        CREATE TABLE "Order" (ts timestamptz, amount numeric, n integer, flag boolean, tier tier, price price,
            card uuid, day date, seen timestamp, paid timestamptz, "select" real, "Mixed Case" char(4),
            wait interval, fee money, tags int[]);
        INSERT INTO "Order" VALUES ('2026-03-01Z', 0.1, 7, true, 'gold', 9.99, '{KEY}', '1970-01-11',
            '1970-01-02 12:00', '1970-01-03 01:00+01', 1.5, 'ab', '1 minute', 2.5, '{{1}}');
        INSERT INTO "Order" (ts, paid) VALUES ('2026-03-01 00:01Z', 'infinity')""",
    )
    expected = {"amount": 0.1, "n": 7.0, "flag": "true", "tier": "gold", "price": 9.99, "card": KEY}
    expected |= {"day": 10.0, "seen": 1.5, "paid": 2.0, "select": 1.5, "Mixed Case": "ab"}
    expected |= {"wait": 60.0, "fee": 2.5, "tags": "{1}"}

    rows = read(monitor_of({"url": database_url, "table": "Order"}, list(expected)))

    assert rows.features.to_pylist() == [expected, dict.fromkeys(expected)]
    request = {"amount": Decimal("0.1"), "n": 7, "flag": True, "card": UUID(KEY), "day": date(1970, 1, 11)}
    request["seen"] = datetime.fromisoformat("1970-01-02 12:00")
    assert as_features([request]).to_pylist() == [{name: expected[name] for name in request}]


def test_windows_are_half_open_and_may_have_gaps(source):
    spans = [hours(-1), hours(0), hours(1), hours(4)]
    with open_log(monitor_of(source)) as log:
        windows = [rows.features["x"].to_pylist() for rows in log.read_windows(spans)]
        assert log.count(spans) == [0, 60, 60, 60]
        assert log.extent() == Span(START, START + timedelta(minutes=359, microseconds=1))
        assert log.count_after(hours(5).start) == 60
    assert windows == [[], list(range(60)), list(range(60, 120)), list(range(240, 300))]


def test_batches_are_bounded_and_change_nothing(source, monkeypatch):
    spans = [hours(hour) for hour in range(6)]
    monkeypatch.setattr(postgres_reader, "VALUES_PER_BATCH", 250)
    with open_log(monitor_of(source)) as log:
        assert [len(rows) for _, rows in log.reader.batches(spans, "timestamp")] == [120] * 3
        assert [rows.features for rows in log.read_windows(spans)] == [log.read(s).features for s in spans]


def test_tied_rows_come_in_one_order_whatever_the_database_returns(source):
    def order(direction):
        query = f"SELECT date_trunc('day', ts, 'UTC') AS ts, x, shop FROM log ORDER BY x {direction};"
        return (
            read(monitor_of({"url": source["url"], "query": query}, ["x", "shop"])).features["x"].to_numpy()
        )

    assert order("ASC").tolist() == order("DESC").tolist()
    assert abs(np.corrcoef(order("ASC"), np.arange(360))[0, 1]) < 0.2


@pytest.mark.parametrize("day", ["2026-03-29", "2026-10-25"])
def test_times_without_a_zone_are_the_monitors_across_clock_changes(database_url, tmp_path, day):
    local = pd.date_range(day, periods=96, freq="15min")
    frame = pd.DataFrame({"ts": local[local.hour != 2], "x": np.arange(92.0)})
    frame.to_sql("log", database_url, index=False)
    frame.to_csv(tmp_path / "log.csv", index=False)
    expected = frame.ts.dt.tz_localize("Europe/Rome").dt.tz_convert(None).to_numpy()

    for source in ({"url": database_url, "table": "log"}, {"file": tmp_path / "log.csv"}):
        monitor = monitor_of(source, settings={"timezone": "Europe/Rome"})
        start = monitor.utc(datetime.fromisoformat(day))
        with open_log(monitor) as log:
            spans = monitor.grid.windows(Span(start, start + 26 * monitor.window))
            windows = list(log.read_windows(spans))
            assert log.count(spans) == list(map(len, windows))
        assert np.array_equal(np.concatenate([rows.timestamp for rows in windows]), expected)


def test_a_changed_schema_is_passed_on_for_judging_but_stops_a_reference(source):
    execute(source["url"], "ALTER TABLE log DROP shop, DROP score, ALTER x TYPE text")
    monitor = monitor_of(source, ["x", "shop"], score="score")

    with open_log(monitor, kinds={"x": Kind.NUMERIC, "shop": Kind.CATEGORICAL}) as log:
        rows = log.read(hours(0))
        assert rows.features.slice(0, 1).to_pylist() == [{"x": "0"}]
        assert log.read(hours(-1)).features["x"].type == "double"
        assert (rows.score, log.lost_columns) == (None, ["score"])
    with pytest.raises(InputError, match=r"public\.log has no column 'score', 'shop'"):
        read(monitor)


def test_features_in_jsonb_count_malformed_values(source):
    execute(
        source["url"],
        """ALTER TABLE log ADD body jsonb;
        UPDATE log SET body = jsonb_build_object('amount', x, 'it''s', mod(id, 2), 'new', x > 1);
        UPDATE log SET body = body || '{"amount": "oops"}' WHERE id = 1 OR id >= 300;
        UPDATE log SET body = body || '{"amount": true}' WHERE id = 2;
        UPDATE log SET body = '[1]' WHERE id = 3; UPDATE log SET body = NULL WHERE id = 4""",
    )
    monitor = monitor_of(source, ["amount", "it's", "new"], features_in="body", categorical=["it's"])

    with open_log(monitor) as log:
        assert log.read(hours(0)).features.schema.types == ["double", "string", "string"]
        log.kinds = {"amount": Kind.NUMERIC, "it's": Kind.CATEGORICAL, "new": Kind.CATEGORICAL}
        strays, clean, retyped = log.read_windows([hours(0), hours(1), hours(5)])

    assert strays.features["amount"].to_pylist()[:6] == [0, None, None, None, None, 5]
    assert strays.malformed["amount"].to_pylist()[:6] == [False, True, True, True, False, False]
    assert strays.features["it's"].to_pylist()[:4] == ["0", "1", "0", None]
    assert (clean.features["amount"].type, clean.malformed.num_columns) == ("double", 0)
    assert retyped.features["amount"].type == "string"
    with pytest.raises(InputError, match="no column 'amont'; did you mean 'amount'"):
        read(monitor_of(source, ["amont"], features_in="body"))


@pytest.mark.parametrize("place", ["table", "query", "file"])
def test_labels_apart_join_without_multiplying_rows(source, tmp_path, place):
    given = [(0, False, 2), (0, True, 4), (1, True, 2), (1, True, 3), (70, False, 2), (999, True, 2)]
    labels = pd.DataFrame([(key, y, hours(at).start) for key, y, at in given], columns=["key", "y", "at"])
    labels.to_sql("truth", source["url"], index=False)
    labels.to_csv(tmp_path / "truth.csv", index=False)
    where = {"table": "truth", "query": "SELECT * FROM truth", "file": tmp_path / "truth.csv"}[place]
    monitor = monitor_of(
        source, id="id", label={place: where, "id": "key", "label": "y", "labelled_at": "at"}
    )

    with open_log(monitor) as log:
        rows = log.read(hours(0))
        arrivals = log.read_windows([hours(hour) for hour in range(1, 5)], by="labelled_at")
        assert [arrived.id.to_pylist() for arrived in arrivals] == [[], [1, 70], [], [0]]
        assert len(log.read(hours(-1))) == 0
    assert rows.label.to_pylist() == [1, 1] + [None] * 58


def test_rows_are_found_by_when_their_label_arrived(source):
    query = (
        "SELECT *, 1 AS y, CASE WHEN id IN (5, 99) THEN timestamptz '2026-03-01 09:30Z' END AS at FROM log"
    )
    monitor = monitor_of({"url": source["url"], "query": query}, id="id", label="y", labelled_at="at")
    with open_log(monitor) as log:
        windows = log.read_windows([hours(8), hours(9)], by="labelled_at")
        assert [rows.id.to_pylist() for rows in windows] == [[], [5, 99]]


def test_shadow_rows_are_no_traffic(source):
    query = "SELECT *, id < 10 AS shadow FROM log -- the first ten"
    with open_log(monitor_of({"url": source["url"], "query": query}, shadow="shadow")) as log:
        assert (len(log.read(hours(0))), log.count([hours(0)])) == (50, [50])
        assert len(log.read(hours(0), shadow=True)) == 60


def test_notes_tell_of_undated_rows_and_a_missing_index(source):
    execute(source["url"], "INSERT INTO log (x) VALUES (1), (2); CREATE VIEW seen AS SELECT ts, x FROM log")
    with open_log(monitor_of(source | {"table": "seen"})) as log:
        undated, unindexed = log.notes()
        execute(source["url"], "CREATE INDEX ON log (ts); DELETE FROM log WHERE ts IS NULL")
        assert log.notes() == []
    assert undated.startswith("2 rows of the table seen have no timestamp")
    assert unindexed.endswith("create an index on 'ts'")


def test_an_airflow_connection_goes_through_the_resolver(source):
    monitor = monitor_of({"connection": "warehouse", "table": "log"})
    url = source["url"].replace("postgresql://", "postgresql+psycopg2://")
    with open_log(monitor, {"warehouse": url}.__getitem__) as log:
        assert len(log.read(hours(0))) == 60
    with pytest.raises(InputError, match="Airflow is not at hand"):
        read(monitor)


def test_names_and_queries_cannot_change_the_database(source):
    execute(source["url"], """CREATE SEQUENCE ticket; ALTER TABLE log RENAME shop TO "a""; {0} %%s --" """)
    with open_log(monitor_of(source)) as log:
        odd = log.reader.present[3]
    assert read(monitor_of(source, [odd])).features[odd][0].as_py() == "shop0"
    with pytest.raises(InputError, match="does not exist"):
        read(monitor_of(source | {"table": 'log"; DROP TABLE log; --'}))
    with pytest.raises((InputError, UnavailableError), match="read-only transaction"):
        read(monitor_of({"url": source["url"], "query": "SELECT ts, nextval('ticket') AS x FROM log"}))
    assert len(read(monitor_of(source))) == 60


def test_a_slow_source_times_out(source):
    query = "SELECT ts, x FROM log, pg_sleep(30)"
    with pytest.raises(UnavailableError, match=r"did not answer within 0\.2s"):
        read(monitor_of({"url": source["url"], "query": query, "timeout": "0.2s"}))


def test_a_read_that_is_cut_is_an_error_and_never_a_short_window(source):
    query = """SELECT timestamptz '2026-03-01Z' AS ts, CASE WHEN n < 50000 THEN n
        ELSE pg_terminate_backend(pg_backend_pid())::int END AS x FROM generate_series(1, 99999) n"""
    with pytest.raises(UnavailableError, match="failed"):
        read(monitor_of({"url": source["url"], "query": query}))


def test_a_timestamp_of_another_type_says_how_to_convert_it(source):
    with pytest.raises(InputError, match="must be a timestamp or a date, but is int4"):
        read(monitor_of(source, timestamp="id"), Span(START, hours(1).end))


@pytest.mark.parametrize("password", ["hunter2", "hun@ter/2#?", "hunter%zz2", "hunter%402"])
def test_no_error_shows_the_password(source, password):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        places = (f"127.0.0.1:{closed.getsockname()[1]}/db", Address.parse(source["url"]).place)
        for url in (f"{scheme}://spia:{password}@{at}" for at in places for scheme in ("postgres", "mysql")):
            with pytest.raises((UnavailableError, InputError)) as raised:
                read(monitor_of({"url": url, "table": "log"}))
            assert "hun" not in str(raised.value)
            assert raised.value.__cause__ is None


@pytest.mark.parametrize("span", [hours(0), hours(-1)])
def test_many_floats_are_read_as_each_is_alone(source, span):
    values = ["x", "nullif(x, 7)", "x::real / 3", "x::numeric / 7", "NULL::float8", "-x * 1e300", "x / 9"]
    values += ["CASE WHEN id = 3 THEN '-inf' ELSE x END"]
    names = [f"f{n}" for n in range(len(values))]
    selected = ", ".join(f"{value} AS {name}" for value, name in zip(values, names, strict=True))
    source = {"url": source["url"], "query": f"SELECT ts, shop, {selected} FROM log ORDER BY shop"}

    together = read(monitor_of(source, [*names, "shop"]), span).features

    for name in together.column_names:
        assert together[name] == read(monitor_of(source, [name]), span).features[name]


def test_checksums_change_with_the_labels_that_have_arrived_and_with_nothing_else(source):
    execute(source["url"], "ALTER TABLE log ADD fraud bool, ADD seen timestamptz")
    execute(source["url"], "UPDATE log SET fraud = mod(id, 2) = 0, seen = ts")
    spans, monitor = (
        [hours(hour) for hour in range(-1, 5)],
        monitor_of(source, label="fraud", labelled_at="seen"),
    )
    execute(source["url"], "UPDATE log SET seen = '2027-01-01' WHERE id = 190")
    with open_log(monitor) as log:
        before = log.label_checksums(spans, hours(6).end)
        execute(source["url"], "UPDATE log SET fraud = NOT fraud WHERE id IN (0, 1, 190)")
        execute(source["url"], "UPDATE log SET x = -x WHERE id = 70; DELETE FROM log WHERE id = 130")
        execute(source["url"], "CREATE INDEX ON log (ts)")

        after = log.label_checksums(spans, hours(6).end)

    assert [span for span in spans if before[span] != after[span]] == [hours(0), hours(2)]


@pytest.mark.parametrize("step", [1, 7])
def test_labels_apart_are_found_for_serial_and_for_scattered_ids(source, step):
    execute(source["url"], f"UPDATE log SET id = (id - 9) * {step}; DELETE FROM log WHERE x = 5")
    execute(source["url"], "CREATE TABLE labels AS SELECT n AS id, n AS y FROM generate_series(-99, 999) n")

    rows = read(monitor_of(source, id="id", label={"table": "labels", "id": "id", "label": "y"}))

    assert rows.label.to_pylist() == rows.id.to_pylist() == [(n - 9) * step for n in range(60) if n != 5]


def test_segments_in_jsonb_are_the_same_without_the_features(source):
    whole = """jsonb_build_object('x', x, 'it''s', shop, 'size', mod(id, 2) * 1.50)"""
    odd = (
        """(ARRAY['{"x": 1}', '["it''s", "size"]', 'null', NULL, '{"it''s": null, "size": 2}'])[id]::jsonb"""
    )
    query = f"SELECT ts, CASE WHEN id BETWEEN 1 AND 5 THEN {odd} ELSE {whole} END AS body FROM log"
    monitor = monitor_of(
        {"url": source["url"], "query": query}, features_in="body", segments=["it's", "size"]
    )
    with open_log(monitor) as log:
        wide, narrow = log.read(hours(0)), log.without_features().read(hours(0))

    assert narrow.segments == wide.segments
    assert narrow.segments["size"].to_pylist()[:8] == ["0", None, "(unreadable)", None, None, "2", "0", "1.5"]
