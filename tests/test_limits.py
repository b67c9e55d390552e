"""Past a limit, the command refuses in little memory. The YAML and CSV size limits are in tests/sources."""

import gzip
import resource
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.stack import SPIA

MEMORY = 2**30
MONITOR = """\
name: shop
source: {file: log.parquet}
columns: {timestamp: ts, features: [amount], label: label, prediction: label_guess}
reference: {start: 2026-01-01, end: 2026-01-03}
"""


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_monitor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Each thread's stack counts against the cap, so it would otherwise depend on the number of cores.
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    Path("shop.yaml").write_text(MONITOR)
    labels = [f"class {number}" for number in range(2_000)]
    times = pd.date_range("2026-01-01", periods=len(labels), freq="min")
    pd.DataFrame({"ts": times, "amount": 1.0, "label": labels, "label_guess": labels}).to_parquet(
        "log.parquet"
    )


def capped(command):
    return subprocess.run(
        [SPIA, *command.split()],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY)),
    )


def refusal(command):
    ended = capped(command)
    assert (ended.returncode, len(ended.stderr.splitlines())) == (2, 1), ended.stderr
    return ended.stderr


def test_a_million_columns():
    Path("wide.csv").write_text(",".join(f"c{number}" for number in range(1_000_000)))
    assert "columns, above the limit of 10,000" in refusal("init wide.csv")


def test_a_row_of_two_gigabytes():
    head = b"a,b\n" + b"1,2\n" * 200
    Path("long.csv.gz").write_bytes(gzip.compress(head) + gzip.compress(b"x" * 2**20) * 2_000)
    assert "a row is over 4 MiB" in refusal("compare long.csv.gz long.csv.gz")


def test_a_small_parquet_folder_of_billions_of_values():
    Path("parts").mkdir()
    pq.write_table(pa.table({name: np.zeros(1_000_000, bool) for name in "abcdefghij"}), "parts/0.parquet")
    for number in range(1, 201):
        Path(f"parts/{number}.parquet").hardlink_to("parts/0.parquet")
    assert "2,010,000,000 values, above the limit of 2,000,000,000" in refusal("compare parts parts")


def test_a_model_file_of_four_gigabytes(database_url, monkeypatch):
    monkeypatch.setenv("SPIA_DATABASE_URL", database_url)
    with Path("model.ubj").open("wb") as sparse:
        sparse.truncate(4 * MEMORY)
    assert "limit of 250 MB" in refusal("models add shop.yaml model.ubj --version v2 --sample log.parquet")


def test_centuries_of_windows():
    assert "above the limit of 100,000" in refusal("replay shop.yaml --start 1900-01-01 --end 2026-01-01")


def test_thousands_of_classes():
    assert "1,000" in refusal("quality shop.yaml --start 2026-01-01 --end 2026-01-03")


def test_any_number_of_categories_is_pooled_and_not_refused():
    pd.DataFrame({"visitor": [f"v{number}" for number in range(300_000)]}).to_parquet("visitors.parquet")
    ended = capped("compare visitors.parquet visitors.parquet --fail-on-drift")
    assert ended.returncode == 0, ended.stdout + ended.stderr
