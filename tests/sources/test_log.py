import numpy as np
import pandas as pd
import pytest

from monitoring.domain.columns import Kind
from monitoring.domain.errors import InputError
from monitoring.sources.log import open_log
from tests.support.postgres import load_table
from tests.support.sources import START, hours, monitor_of, read


@pytest.fixture
def frame():
    """Three hours of 60 rows, ten to a timestamp."""
    times = pd.date_range(START, periods=180, freq="min").floor("10min")
    return pd.DataFrame({"ts": times, "x": np.arange(180) / 4, "shop": np.arange(180) % 3})


def source_of(frame, path):
    frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_csv(path, index=False)
    return {"file": path}


def test_every_source_gives_the_same_rows_in_the_same_order(frame, tmp_path, database_url):
    load_table(database_url, "log", frame[::-1])
    sources = [
        source_of(frame, tmp_path / "log.parquet"),
        source_of(frame.sample(frac=1, random_state=0), tmp_path / "log.csv"),
        {"url": database_url, "table": "log"},
    ]

    first, *others = (read(monitor_of(s, ["x", "shop"], categorical=["shop"]), hours(1)) for s in sources)

    assert sorted(first.features["x"].to_pylist()) == frame.x[60:120].tolist()
    assert set(first.features["shop"].to_pylist()) == {"0", "1", "2"}
    assert [rows.features for rows in others] == [first.features] * 2


def test_a_label_that_arrives_moves_no_row(frame, tmp_path):
    before, after = (
        read(monitor_of(source_of(frame.assign(y=y), tmp_path / "log.parquet"), label="y"))
        for y in (None, frame.shop == 1)
    )
    assert before.features == after.features


def test_each_role_is_read_from_its_column(tmp_path):
    given = {"id": 2**60 + 1, "score": 0.5, "prediction": "ok", "label": True, "labelled_at": START}
    given |= {"latency_ms": 3, "error": 1, "model_version": 2.0, "treated": True, "control": "no"}
    given |= {"shadow": False, "unit": 7, "outcome": True}
    frame = pd.DataFrame([{f"my_{role}": value for role, value in given.items()}]).assign(ts=START, x=1.0)
    roles = {role: f"my_{role}" for role in given}
    source = source_of(frame, tmp_path / "log.parquet")

    rows = read(monitor_of(source, segments=["x"], class_scores={"cat": "my_score"}, **roles))

    values = [np.asarray(getattr(rows, role)).tolist()[0] for role in given]
    assert values == [
        2**60 + 1,
        0.5,
        "ok",
        1,
        START.replace(tzinfo=None),
        3,
        True,
        "2",
        True,
        False,
        False,
        "7",
        1,
    ]
    assert (rows.segments.to_pylist(), rows.class_scores.to_pylist()) == ([{"x": "1"}], [{"cat": 0.5}])


@pytest.mark.parametrize(
    "errors", [[False, True, None], [0, 1, None], ["", "timeout", None], ["false", "t", "0"]]
)
@pytest.mark.parametrize("name", ["log.csv", "log.parquet"])
def test_an_error_may_be_a_flag_a_number_or_a_message(frame, tmp_path, errors, name):
    source = source_of(frame[:30:10].assign(failed=errors), tmp_path / name)
    assert read(monitor_of(source, error="failed")).error.tolist() == [False, True, False]


def test_in_csv_a_stray_word_is_malformed_but_a_window_of_words_is_a_new_type(frame, tmp_path):
    frame = frame.astype({"x": object})
    frame.loc[7, "x"], frame.loc[120:, "x"] = "oops", "high"

    with open_log(monitor_of(source_of(frame, tmp_path / "log.csv"))) as log:
        assert log.read(hours(0)).features["x"].type == "double"
        log.kinds = {"x": Kind.NUMERIC}
        stray, clean, retyped, empty = log.read_windows([hours(hour) for hour in range(4)])

    assert sum(stray.malformed["x"].to_pylist()) == stray.features["x"].null_count == 1
    assert not clean.malformed.num_columns
    assert [rows.features["x"].type for rows in (clean, retyped, empty)] == ["double", "string", "double"]


def test_a_column_of_nulls_is_no_change_of_type(frame, tmp_path):
    monitor = monitor_of(source_of(frame.assign(x=np.nan), tmp_path / "log.parquet"))
    assert read(monitor, kinds={"x": Kind.CATEGORICAL}).features["x"].type == "string"


def test_a_reference_file_needs_only_the_features(frame, tmp_path):
    def reference(frame):
        settings = {"reference": source_of(frame, tmp_path / "training.csv")}
        with open_log(monitor_of({"file": "unread.csv"}, ["x", "shop"], settings, score="score")) as log:
            return log.read_reference_file()

    rows = reference(frame[["x", "shop"]])

    assert (len(rows), rows.timestamp, rows.score) == (180, None, None)
    assert reference(frame[["x", "shop"]][::-1]).features == rows.features
    with pytest.raises(InputError, match=r"training\.csv has no column 'shop'"):
        reference(frame[["ts", "x"]])


def test_rows_without_a_timestamp_and_lost_roles_are_told_of(frame, tmp_path):
    frame.loc[:2, "ts"] = None
    monitor = monitor_of(source_of(frame, tmp_path / "log.csv"), score="score")

    with open_log(monitor, kinds={"x": Kind.NUMERIC}) as log:
        lost, undated = log.notes()
        assert (log.count([hours(0)]), log.count_after(hours(2).start)) == ([57], 60)
        assert log.extent().start == START

    assert "lost the column 'score'" in lost
    assert undated.startswith("3 rows")


def test_rows_by_their_labels_arrival_keep_the_order_of_time(frame, tmp_path):
    frame = frame[::10].assign(
        y=1, at=[hours(4 + n % 2).end - pd.Timedelta(minutes=n + 1) for n in range(18)]
    )
    monitor = monitor_of(source_of(frame, tmp_path / "log.parquet"), label="y", labelled_at="at")

    with open_log(monitor) as log:
        windows = list(log.read_windows([hours(3), hours(4), hours(5)], by="labelled_at"))
        assert list(log.read_windows([], by="labelled_at")) == []

    assert [rows.features["x"].to_pylist() for rows in windows] == [
        [],
        list(frame.x[::2]),
        list(frame.x[1::2]),
    ]
