"""Compare two tables, with no monitor file and no database."""

from collections.abc import Collection
from typing import Any

from monitoring.domain.columns import ColumnResult, ReferenceColumn, Status
from monitoring.domain.comparison import Comparison
from monitoring.domain.errors import InputError
from monitoring.domain.findings import Finding, Severity, Signal
from monitoring.policy.joint_limits import classifier_finding, dependence_findings, mmd_finding
from monitoring.policy.limits import column_finding
from monitoring.stats.classifier import FEWEST_ROWS, classifier_test
from monitoring.stats.mmd import mmd_test
from monitoring.stats.profile import measure_column, profile_column
from monitoring.stats.row_sample import RowSample
from monitoring.stats.threads import map_columns
from monitoring.workflows.pairing import Pair, pair_tables

MMD_PERMUTATIONS = 999
MOST_PERMUTATIONS = 10_000

_PRESENT = (Status.OK, Status.EMPTY)
_PASSING_TIME = (Signal.DISTRIBUTION, Signal.TAIL, Signal.NEW_CATEGORY)


def compare(
    reference: Any,
    current: Any,
    *,
    categorical: Collection[str] = (),
    sensitive: Collection[str] = (),
    ignore: Collection[str] = (),
    mmd: bool = False,
    permutations: int = 0,
) -> Comparison:
    """Measure how every column of `current`, and all of them together, differ from `reference`.

    Parameters
    ----------
    reference, current
        DataFrames or Arrow tables.
    categorical
        Columns whose numbers are codes, not quantities.
    sensitive
        Columns whose values must not appear in the result.
    ignore
        Columns to leave out, such as a row's id.
    mmd
        Also run the MMD test.
    permutations
        Refit the classifier this many times on shuffled sides, to give its AUC a p-value.

    Examples
    --------
    >>> euros, cents = list(range(1, 200)), list(range(100, 20_000, 100))
    >>> compare({"amount": euros}, {"amount": cents}).findings[0].message
    'amount is about 100× its usual size (median 100 → 10,000): a unit change?'
    """
    if not 0 <= permutations <= MOST_PERMUTATIONS:
        raise InputError(f"permutations must be from 0 to {MOST_PERMUTATIONS:,}, but is {permutations}")
    pair = pair_tables(reference, current, categorical=categorical, sensitive=sensitive, ignore=ignore)
    summaries, columns, findings = _compare_columns(pair)
    joint = [name for name, column in columns.items() if column.status in _PRESENT and name not in pair.times]
    sides = pair.reference.select(joint), pair.current.select(joint)
    before, after = map_columns(RowSample.of, sides, min(pair.reference_rows, pair.rows))
    classifier = classifier_test(before, after, permutations, reference_rows=len(before))
    discrepancy = mmd_test(before, after, MMD_PERMUTATIONS) if mmd else None
    findings = findings or dependence_findings(classifier, before, after)
    if finding := classifier_finding(classifier, alone=not findings):
        findings.append(finding)
    if discrepancy and (finding := mmd_finding(discrepancy)):
        findings.append(finding)
    if not pair.rows:
        message = "The current table has no rows."
        findings.append(Finding(signal=Signal.VOLUME, message=message, severity=Severity.CRITICAL))

    def rank(finding: Finding) -> tuple[int, float]:
        size = columns[finding.column].psi if finding.column else None
        return finding.signal.rank, -(size or 0)

    return Comparison(
        reference_rows=pair.reference_rows,
        rows=pair.rows,
        columns=columns,
        classifier=classifier,
        mmd=discrepancy,
        findings=tuple(sorted(findings, key=rank)),
        notes=(*pair.notes, *_blind_spots(pair, columns)),
        reference=summaries,
    )


def _compare_columns(pair: Pair) -> tuple[dict[str, ReferenceColumn], dict[str, ColumnResult], list[Finding]]:
    names = pair.reference.column_names
    current = dict(zip(pair.current.column_names, pair.current.columns, strict=True))

    def compare_column(name: str) -> tuple[ReferenceColumn, ColumnResult, Finding | None]:
        # Judged at once, so that only a few columns' sorted copies are alive at a time.
        profile = profile_column(pair.reference[name], sensitive=name in pair.sensitive, exact=True)
        measured = measure_column(profile, current.get(name), pair.malformed.get(name, 0))
        finding = column_finding(name, profile, measured, among=len(names))
        only_time_passed = finding and name in pair.times and finding.signal in _PASSING_TIME
        return profile.summary, measured.result, None if only_time_passed else finding

    compared = map_columns(compare_column, names, pair.reference_rows + pair.rows)
    summaries, results, findings = zip(*compared, strict=True)
    columns = dict(zip(names, results, strict=True))
    columns |= {name: ColumnResult(kind=kind, status=Status.ADDED) for name, kind in pair.added.items()}
    return dict(zip(names, summaries, strict=True)), columns, list(filter(None, findings))


def _blind_spots(pair: Pair, columns: dict[str, ColumnResult]) -> list[str]:
    def having(status: Status) -> list[str]:
        return [name for name, column in columns.items() if column.status is status]

    reasons = {
        "Only in the current table, so not compared": having(Status.ADDED),
        "Empty in the reference, so not compared": having(Status.EMPTY_REFERENCE),
        "Empty in the current table, so without distances": having(Status.EMPTY),
        "Dates and times move by nature, so their distances raise no finding": pair.times,
    }
    notes = [f"{reason}: {', '.join(names)}." for reason, names in reasons.items() if names]
    if 0 < min(pair.reference_rows, pair.rows) < FEWEST_ROWS:
        notes.append(
            f"With under {FEWEST_ROWS} rows on a side the classifier is off, and few changes can show."
        )
    return notes
