"""Every command that reads a file gives the clean file's result for the file as a spreadsheet saves it."""

import gzip

import pandas as pd

from monitoring.sources.monitor_files import load_monitor
from tests.support.models import small_log, spia, write_monitor


def as_saved(log, path):
    log = log.assign(ts=log.ts.dt.strftime("%d.%m.%Y %H:%M:%S")).rename(columns=lambda name: f" {name} ")
    text = "Export of predictions\r\n\r\n" + log.to_csv(
        sep=";", decimal=",", index=False, lineterminator="\r\n"
    )
    path.write_bytes(gzip.compress(text.encode("utf-8-sig")))
    return path


def test_init_replay_and_score_agree_with_the_clean_file(engine, tmp_path):
    log = small_log(1_000).drop(columns="risk").replace({"channel": {"atm": "NA"}})
    log["zip"] = log.channel.map({"pos": "01067", "web": "1067", "NA": "80331"})
    monitor = write_monitor(tmp_path, log, features=["size", "age", "channel", "zip"])
    spia("retrain", monitor)

    def outcome(file):
        spia("init", file, "--name", "guessed", "--force")
        guessed = load_monitor("guessed")
        replayed = spia("replay", "guessed", "--start", "2026-01-20", "--end", "2026-01-22", "--json")
        spia("score", monitor, file, "--version", "spia-1", "--out", tmp_path / "scored.parquet")
        scores = pd.read_parquet(tmp_path / "scored.parquet").score.tolist()
        return guessed.columns.features, guessed.reference, [result["columns"] for result in replayed], scores

    clean = outcome(tmp_path / "log.parquet")

    assert outcome(as_saved(log, tmp_path / "saved.csv.gz")) == clean
    assert all(clean)
