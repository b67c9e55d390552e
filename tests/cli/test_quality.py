import json

import numpy as np
import pytest
import yaml
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from monitoring.cli.app import app
from tests.support.postgres import load_table
from tests.support.quality import DAY, START, scored_log

LOG = scored_log(np.random.default_rng(0), 48).assign(shop=lambda log: np.where(log.index % 3, "a", "[red]b"))
SECOND_DAY = LOG.ts >= START + DAY


@pytest.fixture
def spia_quality(tmp_path):
    def run(log=LOG, *, options=("--json",), start="2026-03-02", columns=None, **settings):
        log.to_parquet(tmp_path / "log.parquet")
        roles = {
            "timestamp": "ts",
            "features": ["x"],
            "score": "score",
            "label": "label",
            "segments": ["shop"],
        }
        monitor = {
            "name": "shop",
            "source": {"file": "log.parquet"},
            "columns": roles | (columns or {}),
            "reference": {"start": START, "end": START + DAY},
        }
        (tmp_path / "shop.yaml").write_text(yaml.safe_dump(monitor | settings))
        arguments = [
            "quality",
            str(tmp_path / "shop.yaml"),
            "--start",
            start,
            "--end",
            "2026-03-04",
            *options,
        ]
        printed = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
        return json.loads(printed) if options else printed

    return run


def test_a_period_is_measured_straight_from_the_source(spia_quality, spia_home):
    quality = spia_quality()

    day = LOG[SECOND_DAY]
    assert quality["labelled"] == len(day)
    assert quality["auc"] == pytest.approx(roc_auc_score(day.label, day.score), abs=1e-9)
    shop, measured = day[day.shop == "a"], quality["segments"]["shop"]["a"]
    assert measured["auc"] == pytest.approx(roc_auc_score(shop.label, shop.score), abs=1e-9)
    assert measured["intervals"]["auc"][0] < measured["auc"] < measured["intervals"]["auc"][1]
    assert all(quality["curves"].values())
    assert not any(spia_home.iterdir())


def test_estimates_use_none_of_the_periods_labels_even_inside_the_reference(spia_quality):
    late = LOG.ts >= START + DAY / 2
    start = "2026-03-01T12:00"

    plain, flipped = (
        spia_quality(start=start),
        spia_quality(LOG.assign(label=LOG.label.mask(late, 1 - LOG.label)), start=start),
    )

    assert plain["estimated"] == flipped["estimated"]
    assert plain["estimated"]["auc"] == pytest.approx(plain["auc"], abs=0.03)


def test_without_labels_in_the_reference_the_realised_measures_stand(spia_quality):
    quality = spia_quality(LOG.assign(label=LOG.label.where(SECOND_DAY)))

    assert quality["auc"] == spia_quality()["auc"]
    assert quality["estimated"]["auc"] is None
    assert "too few usable labels" in quality["estimated"]["note"]


def test_labels_may_come_from_a_table_of_their_own_that_holds_only_positives(spia_quality, database_url):
    log = LOG.reset_index(names="id")
    load_table(database_url, "payments", log.drop(columns="label"))
    load_table(database_url, "chargebacks", log.loc[log.label == 1, ["id", "ts"]].assign(label="fraud"))

    quality = spia_quality(
        source={"url": database_url, "table": "payments"},
        columns={"id": "id", "label": {"table": "chargebacks", "labelled_at": "ts"}},
        labels={"positive": "fraud", "absent_means": "ok", "matures_after": "1d"},
    )

    assert quality["auc"] == pytest.approx(spia_quality()["auc"], abs=1e-9)


def test_a_person_gets_a_table_with_intervals_and_segments(spia_quality):
    printed = spia_quality(options=())

    assert all(
        words in printed for words in ("ROC AUC", "95% interval", "Estimated without labels", "[red]b")
    )


def test_a_period_without_rows_says_so(spia_quality):
    quality = spia_quality(start="2026-03-03")

    assert (quality["labelled"], quality["auc"]) == (0, None)
    assert quality["notes"] == ["the log has no rows in this period"]
