"""From alarms to findings: one ranked sentence for each thing that changed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from math import tanh

from monitoring.domain.clock import spoken_time
from monitoring.domain.findings import FROM_LABELS, OF_ONE_FEATURE, Finding, Severity, Signal
from monitoring.domain.readings import Alarm
from monitoring.domain.wording import number, percent
from monitoring.policy.alarms import catalogue
from monitoring.policy.alarms.breaches import LOST
from monitoring.policy.alarms.column_changes import column_change, output_change
from monitoring.policy.alarms.instruments import Instruments, Measurement
from monitoring.policy.alarms.service_readings import typical_latency
from monitoring.policy.changes import Change, describe_pair
from monitoring.stats.dependence import Pair

_NAMED = 3
_WORTH_NAMING = 0.1

Subject = tuple[Signal | None, str | None]
"""What one finding is about: a feature (no signal), an output, or the whole window (no column)."""


def describe_alarms(
    alarms: Sequence[Alarm],
    instruments: Instruments,
    now: Measurement,
    earlier: Sequence[Finding],
    zone: tzinfo,
) -> list[Finding]:
    """The findings for inputs, outputs and the service, strongest first. Those on labels are not made here.

    An alarm that is fading keeps its `earlier` finding, as the newest window no longer shows the change.
    If it has none, another finding explained it, and it does not outlive that one.
    """
    drifted = {alarm.column for alarm in alarms if alarm.signal in OF_ONE_FEATURE}
    groups: dict[Subject, list[Alarm]] = defaultdict(list)
    for alarm in sorted(alarms, key=lambda alarm: -alarm.strength):
        if alarm.signal not in FROM_LABELS and not _is_explained(alarm, drifted, instruments, now):
            groups[_subject(alarm)].append(alarm)
    told = {_subject(finding): finding for finding in earlier}
    findings = []
    for subject, group in groups.items():
        before = told.get(subject)
        if not all(alarm.fading for alarm in group):
            finding = _finding(subject, group, instruments, now, zone)
            behind = [alarm.fading for alarm in group if alarm.signal is finding.signal]
            unchanged = before and before.signal is finding.signal and behind and all(behind)
            findings.append(before if before and unchanged else finding)
        elif before:
            findings.append(before)
    return findings


def ranked(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """The critical first, then causes before their effects. Equals keep their order."""

    def place(finding: Finding) -> tuple[bool, bool, int]:
        return finding.severity is not Severity.CRITICAL, not finding.data_fault, finding.signal.rank

    return tuple(sorted(findings, key=place))


def _subject(about: Alarm | Finding) -> Subject:
    if about.signal in OF_ONE_FEATURE:
        return None, about.column
    return about.signal, about.column if about.signal is Signal.SCORE else None


def _finding(
    subject: Subject, alarms: list[Alarm], instruments: Instruments, now: Measurement, zone: tzinfo
) -> Finding:
    signal, change = _change(*subject, alarms, instruments, now)
    # Where a gross change came on top of a slow one, its start is the one to look into.
    since = min(alarm.since for alarm in [alarm for alarm in alarms if alarm.gross] or alarms)
    urgent = change.data_fault or (signal is Signal.ERRORS and alarms[0].gross)
    return Finding(
        signal=signal,
        column=subject[1],
        since=since,
        message=change.sentence(f"since {spoken_time(since, zone)}"),
        severity=Severity.CRITICAL if urgent else Severity.WARNING,
        data_fault=change.data_fault,
        statistics=tuple(dict.fromkeys(alarm.statistic for alarm in alarms)),
    )


def _is_explained(alarm: Alarm, drifted: set[str | None], instruments: Instruments, now: Measurement) -> bool:
    """A column that changed by itself also changes its correlations, which is no second finding."""
    if alarm.statistic == catalogue.OTHER_CORRELATION.name:
        moved = instruments.pairs.correlations.most_moved(now.correlations, 1)
        return any(pair.first in drifted or pair.second in drifted for pair in moved)
    return alarm.signal is Signal.DEPENDENCE and (alarm.column in drifted or alarm.detail in drifted)


def _change(
    signal: Signal | None, column: str | None, alarms: list[Alarm], instruments: Instruments, now: Measurement
) -> tuple[Signal, Change]:
    if alarms[0].statistic == LOST:
        gone = f"{column} is gone from the log, and what rests on it is no longer watched,"
        return Signal.SCHEMA, Change(gone, "a dropped or renamed column", data_fault=True)
    if column is None:
        return alarms[0].signal, _of_the_whole(alarms, instruments, now)
    if signal is None:
        return column_change(column, alarms, instruments.features, now.columns[column])
    what = output_change(column, alarms, instruments.outputs, now.outputs[column])
    return signal, Change(f"The model's {what}", "changed inputs or another model")


def _of_the_whole(alarms: list[Alarm], instruments: Instruments, now: Measurement) -> Change:
    alarm = alarms[0]
    match alarm.signal:
        case Signal.VOLUME:
            return _volume(alarm, now.rows)
        case Signal.ERRORS:
            rates = f"{percent(alarm.value)} of requests fail (usually {percent(alarm.expected)})"
            return Change(rates, "a bad deployment or a failing dependency")
        case Signal.LATENCY:
            return _latency(alarms, instruments.slow_ms)
        case Signal.DEPENDENCE:
            return _dependence(alarms, instruments, now)
        case Signal.CLASSIFIER:
            auc = f"AUC {alarm.value:.2f}, usually {alarm.expected:.2f}"
            return Change(f"A classifier tells these rows from the reference's ({auc}){_leaning_on(now)}")
        case _:
            mmd = f"MMD² {number(alarm.value)}, usually {number(alarm.expected)}"
            return Change(f"The columns taken together have moved ({mmd})")


def _volume(alarm: Alarm, rows: int) -> Change:
    usual = f" (usually about {number(round(alarm.expected))} a window)" if alarm.expected else ""
    if rows == 0 and (alarm.gross or alarm.value == 0):
        return Change(f"No rows have arrived{usual}", "an outage, or logging that stopped", data_fault=True)
    level = f"to {number(round(alarm.value))} rows{usual}"
    if alarm.value <= alarm.expected:
        return Change(f"Traffic fell {level}", "a partial outage or a late load")
    return Change(f"Traffic rose {level}", "a new caller, retries or rows loaded twice")


def _latency(alarms: list[Alarm], slow_ms: float | None) -> Change:
    for alarm in alarms:
        if alarm.statistic == catalogue.LOG_LATENCY.name:
            after, before = (number(typical_latency(level)) for level in (alarm.value, alarm.expected))
            typical = f"A typical request takes {after} ms (usually {before} ms)"
            return Change(typical, "an overloaded service")
    slow = f"take over {number(slow_ms)} ms" if slow_ms else "are far slower than the rest"
    shares = f"{percent(alarms[0].value)} of requests {slow} (usually {percent(alarms[0].expected)})"
    return Change(shares, "timeouts or a slow dependency")


def _dependence(alarms: list[Alarm], instruments: Instruments, now: Measurement) -> Change:
    pairs = [
        Pair(alarm.column, alarm.detail, tanh(alarm.expected), tanh(alarm.value))
        for alarm in alarms
        if alarm.column and alarm.detail
    ] or instruments.pairs.correlations.most_moved(now.correlations, 1)
    if not pairs:
        return Change("Columns no longer go together as they did")
    change = describe_pair(*pairs[0])
    others = "".join(f", nor do {pair.first} and {pair.second}" for pair in pairs[1:_NAMED])
    return change._replace(what=change.what + others)


def _leaning_on(now: Measurement) -> str:
    leading = [name for name, share in now.classifier.importances.items() if share >= _WORTH_NAMING]
    return f", mostly by {' and '.join(leading[:_NAMED])}," if leading else ""
