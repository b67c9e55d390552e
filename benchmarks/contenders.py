"""Time one tool on two Parquet files. Runs in that tool's own environment, so it imports no other.

python benchmarks/contenders.py TOOL REFERENCE CURRENT
"""

import json
import sys
import time
import warnings
from typing import Any

import numpy as np
import pandas as pd

Answers = dict[str, Any]
"""Measure -> column -> value, and the classifier's `auc`."""

WARM_UP_ROWS, WARM_UP_COLUMNS = 500, 8
MOST_RUNS, ENOUGH_SECONDS = 5, 2.0


def spia(reference: pd.DataFrame, current: pd.DataFrame) -> Answers:
    import monitoring

    result = monitoring.compare(reference, current).to_dict()
    return {"auc": result["classifier"]["auc"]} | {
        measure: {name: column[measure] for name, column in result["columns"].items()}
        for measure in ("ks", "wasserstein", "wasserstein_normed")
    }


def evidently(reference: pd.DataFrame, current: pd.DataFrame) -> Answers:
    from evidently import DataDefinition, Dataset, Report
    from evidently.presets import DataDriftPreset

    numeric, text = _split(reference)
    definition = DataDefinition(numerical_columns=numeric, categorical_columns=text)
    sides = [Dataset.from_pandas(side, data_definition=definition) for side in (current, reference)]
    report = Report([DataDriftPreset(num_method="wasserstein", cat_method="psi")]).run(*sides)
    values = {metric["config"].get("column"): metric["value"] for metric in report.dict()["metrics"]}
    return {"wasserstein_normed": {name: float(values[name]) for name in numeric}}


def nannyml(reference: pd.DataFrame, current: pd.DataFrame) -> Answers:
    import nannyml as nml

    names, (numeric, text) = list(reference), _split(reference)
    columns = nml.UnivariateDriftCalculator(
        column_names=names,
        treat_as_categorical=text,
        continuous_methods=["kolmogorov_smirnov", "wasserstein"],
        categorical_methods=["chi2"],
        chunk_number=1,
    )
    distances = columns.fit(reference).calculate(current).filter(period="analysis").to_df()
    joint = nml.DomainClassifierCalculator(
        feature_column_names=names, treat_as_categorical=text, chunk_number=1
    )
    auc = (
        joint.fit(reference)
        .calculate(current)
        .filter(period="analysis")
        .to_df()["domain_classifier_auroc", "value"]
    )
    answers = {
        measure: {name: float(distances[name, method, "value"].iloc[0]) for name in numeric}
        for measure, method in (("ks", "kolmogorov_smirnov"), ("wasserstein", "wasserstein"))
    }
    # From 10,000 rows on it estimates both distances from bins, so they are no longer the same measure.
    return (answers if len(reference) < 10_000 else {}) | {"auc": float(auc.iloc[0])}


def recipe(reference: pd.DataFrame, current: pd.DataFrame) -> Answers:
    from scipy.stats import ks_2samp, wasserstein_distance

    answers: Answers = {"ks": {}, "wasserstein": {}, "psi": {}}
    for name in _split(reference)[0]:
        before, after = reference[name].dropna(), current[name].dropna()
        answers["ks"][name] = ks_2samp(before, after, method="asymp").statistic
        answers["wasserstein"][name] = wasserstein_distance(before, after)
        edges = [-np.inf, *np.unique(np.quantile(before, np.arange(1, 10) / 10)), np.inf]
        r, q = (np.maximum(np.histogram(side, edges)[0] / len(side), 1e-4) for side in (before, after))
        answers["psi"][name] = np.sum((q - r) * np.log(q / r))
    return answers | {"auc": recipe_auc(reference, current)}


def recipe_auc(reference: pd.DataFrame, current: pd.DataFrame) -> float:
    """Five-fold gradient boosting on all rows, with scikit-learn's defaults."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    rows = pd.concat([reference, current]).astype(dict.fromkeys(_split(reference)[1], "category"))
    in_current = np.arange(len(rows)) >= len(reference)
    model, folds = (
        HistGradientBoostingClassifier(random_state=0),
        StratifiedKFold(5, shuffle=True, random_state=0),
    )
    return roc_auc_score(
        in_current, cross_val_predict(model, rows, in_current, cv=folds, method="predict_proba")[:, 1]
    )


def _split(table: pd.DataFrame) -> tuple[list[str], list[str]]:
    numeric = list(table.select_dtypes("number"))
    return numeric, [name for name in table if name not in numeric]


def main(tool: str, *files: str) -> None:
    """Imports and reading are left out of the time. Quick work is repeated, and its best time counts."""
    warnings.simplefilter("ignore")
    work = {"spia": spia, "evidently": evidently, "nannyml": nannyml, "recipe": recipe}[tool]
    tables = [pd.read_parquet(file) for file in files]
    work(*(table.iloc[:WARM_UP_ROWS, :WARM_UP_COLUMNS].copy() for table in tables))
    times: list[float] = []
    while len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS:
        started, cpu = time.perf_counter(), time.process_time()
        answers = work(*tables)
        times.append(time.perf_counter() - started)
        cpu = time.process_time() - cpu
    print(json.dumps({"seconds": min(times), "cpu_seconds": cpu, "answers": answers}))


if __name__ == "__main__":
    main(*sys.argv[1:])
