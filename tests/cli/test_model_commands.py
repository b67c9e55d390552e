import joblib
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from benchmarks.fraud_log import day
from monitoring.domain.errors import InputError, RefusedError
from tests.support.models import small_log, spia, write_monitor
from tests.support.postgres import load_table


def test_a_candidate_is_trained_from_postgres_then_listed_reported_scored_and_exported(
    engine, database_url, tmp_path
):
    log = small_log(1_200)
    load_table(database_url, "predictions", log, index="ts")
    monitor = write_monitor(tmp_path, source={"url": database_url, "table": "predictions"}, retrain=None)
    later = small_log(50, seed=1).assign(score=0.0).replace({"channel": {"atm": "drone"}})
    later["size"] = ["#DIV/0!", None, *later["size"][2:]]
    later.to_csv(tmp_path / "later.csv", index=False)

    (trained,) = spia("retrain", monitor, "--until", day(15).isoformat(), "--json")
    version, out = trained["version"], tmp_path / "out.parquet"
    (summary,) = spia("score", monitor, tmp_path / "later.csv", "--version", version, "--out", out, "--json")
    spia("models", "export", monitor, version, "--out", tmp_path / "best_model.joblib")
    printed = spia("models", "report", monitor, version, "--html", tmp_path / "report.html")

    assert trained["family"] == max(trained["families"], key=lambda name: trained["families"][name]["auc_pr"])
    assert trained["lineage"]["rows"] + trained["lineage"]["held_back"] == 900
    assert [listed["version"] for listed in spia("models", "--json")] == [version]
    assert version in spia("models", monitor)
    assert "Capacity" in printed
    assert version in (tmp_path / "report.html").read_text()
    scored, exported = pd.read_parquet(out), joblib.load(tmp_path / "best_model.joblib")
    assert summary["unreadable"] == {"size": 1}
    assert summary["unseen"] == {"channel": (later.channel == "drone").sum()}
    assert (
        list(scored.prediction) == list(scored.score >= trained["threshold"]) == list(exported.predict(later))
    )
    assert exported.predict_proba(later)[:, 1] == pytest.approx(scored.score)


def test_adding_a_model_again_is_harmless_but_its_name_takes_no_other(engine, tmp_path):
    monitor, log, file = write_monitor(tmp_path), small_log(), tmp_path / "model.joblib"
    joblib.dump(LogisticRegression().fit(log[["size"]], log.label), file)
    add = ("models", "add", monitor, file, "--version", "v2", "--threshold", 0.3, "--json")

    first, again = spia(*add), spia(*add)

    assert first == again
    assert first[0]["threshold"] == 0.3
    joblib.dump(LogisticRegression().fit(log[["size"]], 1 - log.label), file)
    with pytest.raises(RefusedError, match="never changes"):
        spia(*add)


def test_an_external_version_is_registered_but_cannot_score(engine, tmp_path):
    monitor = write_monitor(tmp_path, columns={"model_version": "channel"}, features=["size"])

    added = spia("models", "add", monitor, "--external", "--version", "v2", "--note", "from our DAG")

    assert "Release 1 has begun" in added
    assert "from our DAG" in spia("models", "show", monitor, "v2")
    with pytest.raises(RefusedError, match="external version"):
        spia("score", monitor, tmp_path / "log.parquet", "--version", "v2", "--out", tmp_path / "out.csv")
    with pytest.raises(InputError, match="no version 'v3'; its newest are v2"):
        spia("models", "show", monitor, "v3")
    with pytest.raises(InputError, match="only Spia's own"):
        spia("models", "add", monitor, "--external", "--version", "spia-1")
    with pytest.raises(InputError, match="either a model file"):
        spia("models", "add", monitor, "--version", "v3")
