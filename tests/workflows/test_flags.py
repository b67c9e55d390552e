from itertools import permutations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import monitoring
from monitoring.models.encoding import Encoding
from monitoring.sources.features import as_features
from monitoring.sources.files import read_table
from tests.support.postgres import load_table
from tests.support.spine import Shop, shop_log

SPELLINGS = [(False, True), (0, 1), ("f", "t")]
COLUMNS = {"features": ["amount", "new"], "score": "score", "label": "fraud", "segments": ["new", "old"]}


def spelled(truth, spelling):
    return (
        pd.Series(np.where(truth, spelling[1], spelling[0])).convert_dtypes().mask(lambda s: s.index % 9 == 0)
    )


@pytest.mark.parametrize("saved", ["neither", "reference", "current"])
@pytest.mark.parametrize(("before", "after"), list(permutations(SPELLINGS, 2)))
def test_compare_takes_a_flag_in_another_spelling_for_the_same_column(tmp_path, before, after, saved):
    row = np.arange(900)
    sides = {"reference": spelled(row < 180, before), "current": spelled(row < 540, after)}
    sides = {side: flag.to_frame("new").assign(row=row) for side, flag in sides.items()}
    if saved in sides:
        sides[saved].to_csv(tmp_path / "side.csv", index=False)
        sides[saved] = read_table(tmp_path / "side.csv")

    column = monitoring.compare(*sides.values()).to_dict()["columns"]["new"]

    assert (column["status"], column["missing_rate"]) == ("ok", 1 / 9)
    assert column["psi"] == pytest.approx(0.4 * np.log(3 * 2))


@pytest.mark.parametrize(
    ("before", "after"), [([True, False], [0, 2]), (["web", "app"], [0, 1]), ([0, 0.5, 1], [True, False])]
)
def test_what_is_no_flag_on_both_sides_still_changes_type(before, after):
    frames = (pd.DataFrame({"new": values * 50}) for values in (before, after))

    assert monitoring.compare(*frames).to_dict()["columns"]["new"]["status"] == "type_changed"


@pytest.mark.parametrize(
    ("before", "after", "place", "more"),
    [
        ((False, True), (0, 1), "postgres", {}),
        ((0, 1), (False, True), "postgres", {}),
        ((False, True), (0, 1), "csv", {"sensitive": ["new"]}),
        ((0, 1), (False, True), "csv", {"categorical": ["new"]}),
    ],
)
def test_a_log_may_spell_flags_unlike_the_training_file(
    engine, database_url, tmp_path, before, after, place, more
):
    def log_with(spelling):
        log = shop_log(hours=1)
        return log.assign(new=spelled(log.age < 35, spelling), old=spelled(log.age > 50, spelling))

    log_with(before).query("hour < 0").to_parquet(tmp_path / "training.parquet")
    reference = {"file": str(tmp_path / "training.parquet")}
    alike = Shop(engine, tmp_path, log_with(before), columns=COLUMNS | more, reference=reference)
    expected = alike.run(0).result
    load_table(database_url, "log", log_with(after))
    log_with(after).to_csv(tmp_path / "log.csv", index=False)
    sources = {"postgres": {"url": database_url, "table": "log"}, "csv": {"file": str(tmp_path / "log.csv")}}
    alike.edit(name="unlike", source=sources[place])

    result = alike.run(0).result

    assert (result.findings, result.columns["new"].status) == ((), "ok")
    assert result.columns["new"] == expected.columns["new"]
    assert result.quality.segments["old"].keys() == expected.quality.segments["old"].keys()


@pytest.mark.parametrize("sensitive", [(), ("new",)])
def test_a_model_scores_a_flag_alike_in_any_spelling(sensitive):
    encoding = Encoding.learn(as_features({"new": [False] * 9 + [True] * 5}), sensitive)

    for spelling in SPELLINGS:
        features = as_features(pa.table({"new": spelling}), kinds=encoding.kinds)
        assert encoding.encode(features).tolist() == [[0], [1]]
    assert encoding.encode(pa.table({"new": ["maybe"]})).tolist() == [[2]]
