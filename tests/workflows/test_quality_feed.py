import numpy as np
import pandas as pd
import pytest

from monitoring.domain.arrays import pack, unpack
from monitoring.policy.labels import usable
from monitoring.policy.quality.ledger import Ledger
from monitoring.policy.quality.outcomes import OutcomeReference, learn_outcomes
from monitoring.sources.log import open_log
from monitoring.workflows.quality.feed import MOST_RESCORED, label_feed
from tests.support.quality import HOUR, LATER, START, file_monitor, scored_log
from tests.support.sources import hours
from tests.support.spine import Shop, shop_log


def late_log(longest=6):
    """Traffic for 30 hours, whose labels take up to `longest` hours."""
    rng = np.random.default_rng(0)
    log = scored_log(rng, 30, rate=40)
    return log.assign(
        labelled_at=log.ts + pd.to_timedelta(rng.integers(longest * 3600, size=len(log)), unit="s")
    )


def learn(monitor):
    with open_log(monitor) as log:
        return learn_outcomes(log.read(monitor.reference_span), monitor, LATER)


def feed(outcomes, monitor, windows, ledger):
    with open_log(monitor) as log:
        return list(label_feed(outcomes, monitor, log, windows, unpack(Ledger, pack(ledger))))


@pytest.fixture
def folded(monkeypatch):
    """The score of each row whose label reaches the alarms."""
    seen, label_readings = [], OutcomeReference.label_readings

    def watched(self, rows, monitor, as_of):
        seen.extend(rows.score[usable(rows, monitor, self.target, as_of).positions])
        return label_readings(self, rows, monitor, as_of)

    monkeypatch.setattr(OutcomeReference, "label_readings", watched)
    return seen


def only_positives(log):
    return log.assign(
        label=log.label.where(log.label == 1), labelled_at=log.labelled_at.where(log.label == 1)
    )


def undated(log):
    return log.drop(columns="labelled_at")


LOGS = {
    "dated": (lambda log: log, {}),
    "dated, maturing": (lambda log: log, {"matures_after": "150m"}),
    "some dates missing": (lambda log: log.assign(labelled_at=log.labelled_at.where(log.x > 0)), {}),
    "only positives": (only_positives, {"matures_after": "3h", "absent_means": 0}),
    "only positives, no maturity": (only_positives, {"absent_means": 0}),
    "undated": (undated, {}),
    "undated, maturing": (undated, {"matures_after": "3h"}),
    "undated, one hour thin": (
        lambda log: undated(log).assign(label=log.label.mask((log.ts >= START + 29 * HOUR) & (log.x > 0))),
        {},
    ),
}


@pytest.mark.parametrize("kind", LOGS)
def test_each_label_is_folded_once_and_alike_live_and_in_a_replay(tmp_path, folded, kind):
    edit, labels = LOGS[kind]
    log = edit(late_log())
    monitor = file_monitor(tmp_path, log, labels=labels)
    outcomes, windows = learn(monitor), monitor.grid.windows(hours(0, 56))

    replayed = feed(outcomes, monitor, windows, Ledger())

    assert sorted(folded) == sorted(log.score if "absent_means" in labels else log.score[log.label.notna()])
    ledger = Ledger()
    with open_log(monitor) as source:
        for window, expected in zip(windows, replayed, strict=True):
            (live,) = label_feed(outcomes, monitor, source, [window], ledger)
            assert (live.readings, live.stale) == (expected.readings, expected.stale)
            ledger = live.ledger


def test_labels_that_arrive_unannounced_are_waited_for(tmp_path, folded):
    log = late_log()
    outcomes, ledger = learn(file_monitor(tmp_path, undated(log))), Ledger()

    for hour in range(24, 40):
        so_far = log.assign(label=log.label.where(log.labelled_at < START + (hour + 1) * HOUR))
        (arrivals,) = feed(outcomes, file_monitor(tmp_path, undated(so_far)), [hours(hour)], ledger)
        ledger = arrivals.ledger

    assert len(set(folded)) == len(folded) >= 0.9 * (log.ts >= START + 24 * HOUR).sum()
    assert not any(map(ledger.waits_for, range(20)))


def test_labels_of_a_class_that_the_reference_lacks_are_not_waited_for(tmp_path):
    log = scored_log(np.random.default_rng(0), 30, rate=40).drop(columns="score")
    log["label"] = log["prediction"] = np.resize(["cat", "dog", "fox"], len(log))
    log.loc[log.ts >= START + 29 * HOUR, "label"] = "owl"
    monitor = file_monitor(tmp_path, log, prediction="prediction")

    (arrivals,) = feed(learn(monitor), monitor, [hours(29)], Ledger())

    assert arrivals.readings[0].value > 10


def test_the_windows_to_rescore_are_bounded_and_include_those_of_new_labels(tmp_path):
    log = scored_log(np.random.default_rng(0), 200, rate=10).assign(labelled_at=START + 210 * HOUR)
    monitor = file_monitor(tmp_path, log)

    (arrivals,) = feed(learn(monitor), monitor, [hours(210)], Ledger())

    assert hours(199) in arrivals.stale
    assert len(arrivals.stale) == MOST_RESCORED


def test_a_positive_that_comes_after_maturity_is_displayed_but_not_folded_again(tmp_path):
    log = only_positives(late_log())
    log["labelled_at"] = log.labelled_at.mask(
        (log.label == 1) & (log.ts >= START + 29 * HOUR), START + 50 * HOUR
    )
    monitor = file_monitor(tmp_path, log, labels={"matures_after": "6h", "absent_means": 0})

    (arrivals,) = feed(learn(monitor), monitor, [hours(50)], Ledger())

    assert hours(29) in arrivals.stale
    assert arrivals.readings == []


def test_a_reference_without_labels_leaves_the_normal_level_to_be_learned(tmp_path):
    log = undated(late_log())
    monitor = file_monitor(tmp_path, log.assign(label=log.label.where(log.ts >= START + 24 * HOUR)))

    (arrivals,) = feed(learn(monitor), monitor, [hours(25)], Ledger())

    assert [(one.statistic.name, one.null) for one in arrivals.readings] == [
        ("loss", None),
        ("ranking", None),
    ]


def test_a_stored_window_is_scored_again_as_its_labels_arrive_and_change(engine, tmp_path):
    log = shop_log(hours=4, rows_an_hour=1_000)
    first = log.index[log.hour == 0]
    shop = Shop(engine, tmp_path, log, columns={"score": "score", "label": "fraud"})
    corrected = log.assign(fraud=log.fraud.mask(log.hour == 0, (log.score > 0.4) * 1.0))
    stages = [
        *(log.assign(fraud=log.fraud.mask(log.index.isin(first[n:]))) for n in (0, 300, 1_000)),
        corrected,
    ]

    seen = []
    for hour, stage in enumerate(stages):
        shop.write(stage)
        shop.run(hour)
        seen.append(shop.history()[0].quality)

    assert [one.labelled for one in seen] == [0, 300, 1_000, 1_000]
    assert seen[0].auc is None
    assert seen[2].auc < seen[3].auc == pytest.approx(1)
