import numpy as np
import pandas as pd
import pytest

from monitoring.domain.windows import Span
from monitoring.sources.log import open_log
from monitoring.workflows import judging
from monitoring.workflows.quality import windows as quality
from monitoring.workflows.runs.replay import Replay
from tests.support.postgres import execute, load_table
from tests.support.spine import Shop, at, older, shop_log

LABELLED = {"score": "score", "label": "fraud", "labelled_at": "labelled_at"}
MATURING = {"columns": LABELLED, "labels": {"matures_after": "26h"}}
"""The reference is a day long, so none of its labels count at first, and most do a day later."""


def as_known(log, hour):
    unknown = log.labelled_at >= at(hour)
    return log.assign(fraud=log.fraud.mask(unknown), labelled_at=log.labelled_at.mask(unknown))


def live_through(shop, log, hours):
    """The results as they stood after each run."""
    results = []
    for hour in hours:
        shop.write(as_known(log, hour + 1))
        results.append(shop.run(hour).result)
    return results


def slow_labels(log):
    return log.assign(labelled_at=log.labelled_at + pd.Timedelta(hours=26))


@pytest.mark.parametrize(
    ("edit", "labels"),
    [
        (lambda log: log, {"matures_after": "26h"}),
        (slow_labels, {}),
        (lambda log: slow_labels(log).assign(fraud=log.fraud.where(log.fraud == 1)), {"absent_means": 0}),
    ],
    ids=["maturing", "slow", "only positives"],
)
def test_reference_gains_its_labels_in_the_same_window_live_and_in_a_replay(engine, tmp_path, edit, labels):
    log = edit(older(shop_log(hours=28), 20))
    shop = Shop(engine, tmp_path, log, columns=LABELLED, labels=labels)

    live = live_through(shop, log, [0, 23, 24, 25, 27])

    shop.write(log)
    with open_log(shop.monitor) as source:
        replayed = {
            result.start: result for result, _ in Replay(shop.monitor, source, Span(at(0), at(28)), at(99))
        }
    assert [result.to_dict() for result in live] == [replayed[result.start].to_dict() for result in live]
    assert [result.quality.estimated.auc is not None for result in live] == [False, False, True, True, True]
    assert ["too few usable labels" in " ".join(result.notes) for result in live[1:3]] == [True, False]
    assert {finding.since for finding in live[2].findings if finding.column == "age"} == {at(20)}


def test_label_shift_is_named_once_the_reference_has_its_labels(engine, tmp_path):
    log = shop_log(hours=32, rows_an_hour=600)
    log = log[(log.hour < 26) | (log.fraud == 1) | (np.random.default_rng(0).random(len(log)) < 0.2)]
    shop = Shop(engine, tmp_path, log, **MATURING)

    _, last = live_through(shop, log, [0, 31])

    assert "label_shift" in {finding.signal for finding in last.findings}


def test_reference_is_stored_with_its_later_labels_and_not_learned_at_every_run(
    engine, tmp_path, database_url
):
    shop = Shop(engine, tmp_path, shop_log(hours=29), **MATURING)

    for hour in (0, 24, 25, 26, 27, 28):
        shop.run(hour)

    actions = execute(
        database_url, "SELECT action FROM spia.audit WHERE subject LIKE 'reference%' ORDER BY id"
    )
    assert actions == [("learned",), ("checked the labels of",), ("checked the labels of",)]


@pytest.mark.parametrize("oldest_kept", [-12, 0])
def test_reference_whose_rows_were_pruned_stays_and_says_so(engine, tmp_path, oldest_kept):
    log = shop_log(hours=25)
    shop = Shop(engine, tmp_path, log, **MATURING)
    shop.run(0)
    shop.write(log[log.hour >= oldest_kept])

    result = shop.run(24).result

    assert "gone from the source" in result.notes[-1]
    assert result.columns["age"].ks < 0.1


def test_only_windows_whose_labels_changed_are_scored_again(engine, tmp_path, monkeypatch):
    log = shop_log()
    shop = Shop(engine, tmp_path, log.assign(labelled_at=log.ts), columns=LABELLED)
    shop.run_each(0, 8)
    shop.write(log.assign(labelled_at=log.ts, fraud=log.fraud.mask(log.hour == 5, 1 - log.fraud)))
    scored, measure_quality = [], quality.measure_quality

    def watched(rows, *arguments):
        scored.append(pd.Timestamp(rows.timestamp[0]).hour)
        return measure_quality(rows, *arguments)

    monkeypatch.setattr(quality, "measure_quality", watched)
    shop.run(9)

    # The new window, the corrected one, and the last one, which has no digest until its first look.
    assert scored == [9, 5, 8]
    assert shop.history()[5].quality.auc < 0.5


def test_labels_are_read_without_the_features(engine, tmp_path, database_url):
    load_table(database_url, "log", shop_log(), index="ts")
    unreadable_age = (
        "SELECT ts, score, fraud, labelled_at, channel, amount, 1 / (hour - hour) AS age FROM log"
    )
    shop = Shop(engine, tmp_path, columns=LABELLED | {"segments": ["channel"]})
    shop.edit(source={"url": database_url, "query": unreadable_age})

    with open_log(shop.monitor) as log:
        rows = log.without_features().read(Span(at(0), at(1)))

    assert (len(rows), rows.features.column_names, rows.segments.column_names) == (200, [], ["channel"])


def test_scoring_a_batch_again_changes_no_digit(engine, tmp_path, database_url):
    log = shop_log(hours=1).drop(columns="labelled_at")
    load_table(database_url, "log", log.assign(ts=log.ts.dt.floor("h"), score=log.score.round(2)))
    shop = Shop(engine, tmp_path, columns={"score": "score", "label": "fraud", "segments": ["channel"]})
    shop.edit(source={"url": database_url, "table": "log"})

    assert shop.run(0).result.quality == shop.run(0).result.quality


def test_segments_that_are_json_keys_are_read_without_the_other_keys(engine, tmp_path, database_url):
    load_table(database_url, "log", shop_log())
    shop = Shop(engine, tmp_path, columns={"features_in": "body", "segments": ["channel"], "score": "score"})
    shop.edit(source={"url": database_url, "query": "SELECT ts, score, to_jsonb(log) AS body FROM log"})

    with open_log(shop.monitor) as log:
        whole, narrow = (source.read(Span(at(0), at(1))) for source in (log, log.without_features()))

    def channels(rows):
        """By score, as rows that share a time are ordered by whatever was read of them."""
        return rows.segments.take(rows.score.argsort())

    assert (narrow.features.column_names, channels(narrow)) == ([], channels(whole))


def test_labelled_at_without_an_index_is_pointed_out(engine, tmp_path, database_url):
    load_table(database_url, "log", shop_log(), index="ts")
    shop = Shop(engine, tmp_path, columns=LABELLED)
    shop.edit(source={"url": database_url, "table": "log"})

    with open_log(shop.monitor) as log:
        before = log.notes()
        execute(database_url, "CREATE INDEX ON log (labelled_at)")

        assert before == ["every window scans the whole of the table log; create an index on 'labelled_at'"]
        assert log.notes() == []


@pytest.mark.parametrize("labels", [{}, {"matures_after": "90m"}])
def test_postgres_read_in_parallel_gives_the_history_that_a_file_does(
    engine, tmp_path, database_url, monkeypatch, labels
):
    monkeypatch.setattr(judging, "_LARGE_WINDOW", 0)
    monkeypatch.setattr(judging, "WORTH_THREADS", 0)
    log = shop_log(hours=18).rename_axis("id").reset_index()
    load_table(database_url, "log", log, index="ts")
    settings = {"columns": LABELLED | {"id": "id", "segments": ["channel"]}, "labels": labels}
    in_file, in_table = (Shop(engine, tmp_path, log, **settings) for _ in range(2))
    in_table.edit(name="table", source={"url": database_url, "table": "log"})
    for shop in (in_file, in_table):
        shop.run_each(0, 4)
    in_file.write(log.assign(fraud=log.fraud.mask(log.hour == 0, 1 - log.fraud)))
    execute(database_url, "UPDATE log SET fraud = 1 - fraud WHERE hour = 0")

    for shop in (in_file, in_table):
        shop.run(5)
        shop.run(18)

    assert [r.model_copy(update={"monitor": "shop"}) for r in in_table.history()] == in_file.history()
    assert in_table.history()[0].quality.auc < 0.5
