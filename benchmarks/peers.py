"""`monitoring.compare` beside Evidently, NannyML and plain SciPy with scikit-learn, on the same tables.

The first run installs the peers into environments of their own, under .venv-peers.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import TARGET, Table, at_least, duration, parser_of
from benchmarks.tables import FLIGHT_COLUMNS, Tables, flights, normal

HERE = Path(__file__).parent
PEERS = {"evidently": ["evidently==0.7.23"], "nannyml": ["nannyml==0.13.1", "statsmodels"]}
NO_TELEMETRY = {"DO_NOT_TRACK": "1", "NML_DISABLE_USAGE_LOGGING": "1"}
WORK = {
    "spia": "summaries, KS, PSI, Wasserstein, χ², findings; the classifier on up to 10,000 rows a side",
    "evidently": "Wasserstein for numbers, PSI for text; no classifier",
    "nannyml": "KS and Wasserstein for numbers, χ² for text; five-fold LightGBM on all rows",
    "recipe": "KS, PSI and Wasserstein for numbers; five-fold gradient boosting on all rows",
}
TOLERANCE = 1e-6


def shifted(reference_rows: int, rows: int, columns: int) -> Tables:
    """Normal columns, of which three move by 0.3."""
    random = np.random.default_rng(0)
    reference, current = normal(random, reference_rows, columns), normal(random, rows, columns)
    current[["x0", "x1", "x2"]] += 0.3
    return reference, current


def winter_and_july() -> Tables:
    rows = flights()
    return rows.loc[rows.month <= 2, FLIGHT_COLUMNS], rows.loc[rows.month == 7, FLIGHT_COLUMNS]


SHAPES: dict[str, Callable[[], Tables]] = {
    "small": partial(shifted, 3_000, 3_000, 30),
    "narrow": partial(shifted, 10_000, 10_000, 10),
    "large-reference": partial(shifted, 80_000, 2_500, 45),
    "large": partial(shifted, 150_000, 120_000, 35),
    "wide": partial(shifted, 2_000, 2_000, 1_000),
    "flights": winter_and_july,
}


def python_of(tool: str) -> Path:
    if tool not in PEERS:
        return Path(sys.executable)
    folder, uv = HERE.parent / ".venv-peers" / tool, [sys.executable, "-m", "uv", "--quiet"]
    python = folder / "bin" / "python"
    subprocess.run([*uv, "venv", "--allow-existing", "--python", sys.executable, folder], check=True)
    subprocess.run(
        [*uv, "pip", "install", "--python", python, *PEERS[tool], "pandas<3", "pyarrow"], check=True
    )
    return python


def run(tool: str, python: Path, files: list[Path]) -> dict[str, Any]:
    command = [python, "-P", HERE / "contenders.py", tool, *files]
    output = subprocess.check_output(command, env=os.environ | NO_TELEMETRY, text=True)
    return json.loads(output.splitlines()[-1])


def largest_gap(ours: dict[str, Any], theirs: list[dict[str, Any]]) -> float:
    """Relative, over the measures that are defined alike. NaN if there are none."""
    gaps = [
        abs(ours[measure][name] - value) / value
        for answers in theirs
        for measure in ("ks", "wasserstein", "wasserstein_normed")
        for name, value in answers.get(measure, {}).items()
    ]
    return max(gaps, default=np.nan)


def table_row(shape: str, pythons: dict[str, Path]) -> tuple[list[str], bool]:
    reference, current = SHAPES[shape]()
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "reference.parquet"), Path(folder, "current.parquet")]
        for table, file in zip((reference, current), files, strict=True):
            table.to_parquet(file, index=False)
        runs = {tool: run(tool, python, files) for tool, python in pythons.items()}
    ours, *peers = runs.values()
    gap = largest_gap(ours["answers"], [peer["answers"] for peer in peers])
    speed_up, in_cpu = (
        min(peer[clock] for peer in peers) / ours[clock] for clock in ("seconds", "cpu_seconds")
    )
    cells = [
        f"{shape}: {len(reference):,} / {len(current):,} × {reference.shape[1]:,}",
        *(duration(result["seconds"]) for result in runs.values()),
        f"{speed_up:.0f}×",
        *at_least(speed_up, 10 if len(reference) + len(current) < 10_000 else 20, "×"),
        f"{in_cpu:.0f}×",
        ", ".join(
            f"{result['answers']['auc']:.3f}" for result in runs.values() if "auc" in result["answers"]
        ),
        f"{gap:.0e}",
    ]
    return cells, not gap > TOLERANCE


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--shape", action="append", choices=SHAPES, help="default: all")
    parser.add_argument("--peer", action="append", choices=[*PEERS, "recipe"], help="default: all")
    options = parser.parse_args()
    pythons = {tool: python_of(tool) for tool in ["spia", *(options.peer or WORK)]}
    print(*(f"- {tool}: {WORK[tool]}" for tool in pythons), sep="\n")
    shapes = "Reference / window × columns"
    table = Table(shapes, *pythons, "Speed-up", *TARGET, "In CPU time", "AUCs", "Largest gap")
    disagreements = []
    for shape in options.shape or SHAPES:
        cells, agrees = table_row(shape, pythons)
        table.row(*cells)
        disagreements += [] if agrees else [shape]
    if disagreements:
        sys.exit(f"the distances disagree on {', '.join(disagreements)}")


if __name__ == "__main__":
    main()
