import pickle
from dataclasses import replace

import joblib
import numpy as np
import pytest
import xgboost as xgb
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from monitoring.domain.arrays import pack, unpack
from monitoring.domain.errors import InputError, RefusedError
from monitoring.models.families.boosting import Booster, Boosting
from monitoring.models.importing import import_model, read_estimator
from monitoring.models.model_file import ModelFile, dump_model, load_model_file
from monitoring.sources.features import as_features
from tests.support.models import (
    FEATURES,
    LINEAR,
    features_of,
    history_of,
    monitor_with,
    scored,
    small_candidate,
    small_log,
    trained,
)

FAMILIES = pytest.mark.parametrize("family", ["logistic_regression", "random_forest", "xgboost"])
LOG = small_log(300, seed=5)


def saved(model, log=LOG):
    return dump_model(model, features_of(model, log))


def imported(estimator, log=LOG, **changes):
    monitor = monitor_with(**changes)
    sample = as_features(log, monitor.columns.features, categorical=monitor.columns.categorical)
    return load_model_file(saved(import_model(estimator, monitor, sample, 0.5), log))


def pipeline(last, unknown="ignore"):
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown=unknown), ["channel"]), remainder="passthrough"
    )
    return make_pipeline(columns, SimpleImputer(), last)


@FAMILIES
def test_a_loaded_model_scores_as_the_saved_one_without_unpickling(family, monkeypatch):
    model = small_candidate(family).model
    file = saved(model)
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.delattr(pickle, name)

    assert np.array_equal(scored(load_model_file(file), LOG), scored(model, LOG))


@FAMILIES
def test_a_row_scores_alike_alone_and_in_a_batch_and_unseen_levels_are_counted(family):
    model, log = small_candidate(family).model, LOG[:20].copy()
    log.loc[:2, "channel"], log.loc[3, "channel"] = "drone", None

    batch = model.score(features_of(model, log))

    assert batch.score == pytest.approx([scored(model, log[i : i + 1])[0] for i in range(20)], rel=1e-12)
    assert np.isfinite(batch.score).all()
    assert batch.unseen == {"channel": 3}
    assert len(scored(model, log[:0])) == 0


def test_a_model_saved_under_other_libraries_serves_only_if_its_probes_match():
    file = unpack(ModelFile, saved(small_candidate("xgboost").model))
    old = replace(file, card=file.card.model_copy(update={"libraries": {"xgboost": "1.0"}}))

    assert load_model_file(pack(old)).card == old.card
    with pytest.raises(RefusedError, match=r"probe rows.*install xgboost==1\.0"):
        load_model_file(pack(replace(old, probe_scores=old.probe_scores * 1.001)))
    with pytest.raises(RefusedError, match="cannot be loaded"):
        load_model_file(pack(replace(old, estimator=np.zeros(9, np.uint8))))


def test_boosting_that_stopped_early_scores_alike_once_loaded():
    examples = history_of(small_log()).examples()

    fitted = Boosting().fit(examples[:1_000], examples[1_000:])

    assert fitted.trees.num_boosted_rounds() == fitted.trees.best_iteration + 1 < 200
    assert np.array_equal(
        Booster.load(fitted.dump()).predict(examples.matrix), fitted.predict(examples.matrix)
    )


def test_no_sensitive_level_and_no_real_row_is_stored():
    log = small_log().replace({"channel": {"web": "top-secret"}})

    candidate = trained(log, retrain=LINEAR, columns={"sensitive": ["channel"]})

    file = saved(candidate.model, log)
    assert b"top-secret" not in file + candidate.report.model_dump_json().encode()
    assert not np.isin(unpack(ModelFile, file).probes["size"], log["size"]).any()
    assert scored(load_model_file(file), log) == pytest.approx(
        scored(small_candidate("logistic_regression").model, small_log())
    )


def test_a_teams_xgboost_keeps_its_categories_and_its_best_iteration(tmp_path):
    frame = LOG[FEATURES].astype({"channel": "category"})
    theirs = xgb.XGBClassifier(enable_categorical=True, early_stopping_rounds=5, n_jobs=1)
    theirs.fit(frame[:200], LOG.label[:200], eval_set=[(frame[200:], LOG.label[200:])], verbose=False)
    theirs.save_model(tmp_path / "model.ubj")

    model = imported(read_estimator(tmp_path / "model.ubj"))

    assert theirs.best_iteration + 1 < theirs.get_booster().num_boosted_rounds()
    assert scored(model, LOG) == pytest.approx(theirs.predict_proba(frame)[:, 1])


def test_a_teams_pipeline_scores_the_declared_positive_class(tmp_path):
    theirs = pipeline(LogisticRegression()).fit(LOG[FEATURES], np.where(LOG.label, "fraud", "ok"))
    joblib.dump(theirs, tmp_path / "model.joblib")

    model = imported(read_estimator(tmp_path / "model.joblib"), labels={"positive": "fraud"})

    scores = model.score(features_of(model, LOG))
    assert scores.score == pytest.approx(theirs.predict_proba(LOG[FEATURES])[:, 0])
    assert list(scores.prediction) == list(theirs.predict(LOG[FEATURES]))


def test_a_teams_model_gets_booleans_and_codes_as_it_knows_them():
    log = LOG.assign(channel=LOG.index % 3, age=LOG.index % 2 == 0)
    theirs = pipeline(HistGradientBoostingRegressor(max_iter=5)).fit(log[FEATURES], log.channel + log.age)

    model = imported(theirs, log, columns={"categorical": ["channel"]})

    assert scored(model, log) == pytest.approx(theirs.predict(log[FEATURES]))


def test_an_xgboost_model_gets_booleans_as_numbers():
    log = LOG.assign(channel=LOG.channel == "web")
    theirs = xgb.XGBRegressor(n_estimators=5, n_jobs=1).fit(log[FEATURES], log.risk)
    model = imported(theirs, log)

    as_logged = as_features(as_features(log, FEATURES), kinds=model.card.kinds)

    assert model.score(as_logged).score == pytest.approx(theirs.predict(log[FEATURES]))


def test_a_failure_in_a_teams_model_quotes_no_value():
    model = imported(pipeline(LogisticRegression(), unknown="error").fit(LOG[FEATURES], LOG.label))

    with pytest.raises(InputError, match="unknown categories") as error:
        scored(model, LOG.assign(channel="top-secret"))
    assert "top-secret" not in str(error.value)


def halve(values):
    return values / 2


def test_a_model_with_code_of_its_own_is_refused():
    theirs = pipeline(make_pipeline(FunctionTransformer(halve), LogisticRegression())).fit(
        LOG[FEATURES], LOG.label
    )

    with pytest.raises(RefusedError, match=r"halve.*--external"):
        imported(theirs)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        ({"not": "a model"}, "not a fitted"),
        (LogisticRegression(), "not a fitted"),
        (HistGradientBoostingRegressor(), "not a fitted"),
        (xgb.XGBClassifier(), "not a fitted"),
        (LogisticRegression().fit([[0], [1]], [0, 1]), "1 unnamed features"),
        (LogisticRegression().fit(LOG[["risk"]], LOG.label), "'risk', which is not among"),
    ],
)
def test_a_model_that_does_not_fit_the_monitor_is_explained(estimator, message):
    with pytest.raises(InputError, match=message):
        imported(estimator)


@pytest.mark.parametrize("name", ["a.json", "a.skops", "a.joblib", "a.onnx"])
def test_a_damaged_or_unknown_file_is_explained(tmp_path, name):
    (tmp_path / name).write_text("nonsense")

    with pytest.raises(InputError, match=name):
        read_estimator(tmp_path / name)
