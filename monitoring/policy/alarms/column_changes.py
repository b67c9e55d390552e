"""Telling one story from all the alarms on a column, against what was usual for those hours."""

from collections.abc import Sequence

from monitoring.domain.columns import QUANTILES, ColumnResult, Quantiles, Status
from monitoring.domain.findings import Signal
from monitoring.domain.readings import Alarm
from monitoring.policy.alarms import catalogue
from monitoring.policy.alarms.breaches import LIMIT
from monitoring.policy.alarms.column_readings import Gauges
from monitoring.policy.changes import Change, describe_change, number, percent
from monitoring.stats.numeric import NumericProfile
from monitoring.stats.rank_scores import RankScale

_CLEAREST_FIRST = [
    statistic.name
    for statistic in (
        catalogue.LOCATION,
        catalogue.CATEGORY_SHARE,
        catalogue.SPREAD,
        catalogue.HIGH_TAIL,
        catalogue.LOW_TAIL,
        catalogue.REPEAT_RATE,
        catalogue.KS,
        catalogue.PSI,
        catalogue.WASSERSTEIN,
    )
]
_NAMES = {"ks": "KS", "psi": "PSI", "wasserstein": "Wasserstein", "wasserstein_normed": "normed Wasserstein"}


def column_change(
    name: str, alarms: Sequence[Alarm], gauges: Gauges, now: ColumnResult
) -> tuple[Signal, Change]:
    """A data fault explains the drift that it causes, so it is looked for first."""
    usual = gauges.profile.columns[name].summary
    strongest = {alarm.statistic: alarm for alarm in sorted(alarms, key=lambda alarm: alarm.strength)}
    if now.status in (Status.ABSENT, Status.TYPE_CHANGED):
        return Signal.SCHEMA, describe_change(name, usual, now, Signal.SCHEMA)
    if (repeats := strongest.get(catalogue.REPEAT_RATE.name)) and _is_stuck(repeats, now):
        return Signal.STUCK, describe_change(name, usual, now, Signal.STUCK)
    if missing := strongest.get(catalogue.MISSING_RATE.name):
        return _missing(name, missing, gauges, now)
    if new := strongest.get(catalogue.NEW_RATE.name):
        pooled = now.model_copy(update={"new_category_rate": new.value})
        return Signal.NEW_CATEGORY, describe_change(name, usual, pooled, Signal.NEW_CATEGORY)

    # The clearest statistic tells the story, unless another saw far more.
    most = max(alarm.strength for alarm in alarms)
    telling = [strongest[s] for s in _CLEAREST_FIRST if s in strongest and strongest[s].strength >= most / 2]
    lead = (telling or alarms)[0]
    if lead.statistic in (catalogue.HIGH_TAIL.name, catalogue.LOW_TAIL.name):
        return Signal.TAIL, _tail(name, lead, gauges)
    signal = Signal.MISSING if lead.signal is Signal.MISSING else Signal.DISTRIBUTION
    return signal, _location(name, lead, gauges, now) if lead.statistic == "location" else _other(name, lead)


def output_change(name: str, alarms: Sequence[Alarm], gauges: Gauges, now: ColumnResult) -> str:
    """An output has no unit to change, so a move is told plainly, and by the class that became commoner."""
    column = gauges.profile.columns[name]
    for alarm in alarms:
        if alarm.statistic == catalogue.CATEGORY_SHARE.name and alarm.value > alarm.expected:
            return _other(name, alarm).what
        if (
            alarm.statistic == catalogue.LOCATION.name
            and isinstance(column, NumericProfile)
            and not column.sensitive
        ):
            before, after = (
                quantiles.median for quantiles in _moved_quantiles(column, gauges.scales[name], alarm)
            )
            if before != after:
                medians = f"median {number(before, after)} → {number(after, before)}"
                return f"{name} {'rose' if after > before else 'fell'} ({medians})"
    return column_change(name, alarms, gauges, now)[1].what


def _moved_quantiles(column: NumericProfile, scale: RankScale, alarm: Alarm) -> list[Quantiles]:
    """The reference's quantiles at the location expected for these hours, and at the one seen."""
    return [Quantiles(*scale.quantiles(column.sample, QUANTILES, at)) for at in (alarm.expected, alarm.value)]


def _is_stuck(repeats: Alarm, now: ColumnResult) -> bool:
    """A common value that grew commoner is a shift. One that took over, or came from nowhere, is stuck."""
    return (
        (now.constant and now.count > 2) or repeats.value > 0.98 or repeats.value > 5 * repeats.expected + 0.1
    )


def _missing(name: str, alarm: Alarm, gauges: Gauges, now: ColumnResult) -> tuple[Signal, Change]:
    usual = gauges.profile.columns[name].summary
    if now.malformed > now.rows * (now.missing_rate or 0) / 2:
        return Signal.SCHEMA, describe_change(name, usual, now, Signal.SCHEMA)
    usual = usual.model_copy(update={"missing_rate": max(alarm.expected - usual.infinite_rate, 0)})
    now = now.model_copy(update={"missing_rate": max(alarm.value - now.infinite_rate, 0)})
    return Signal.MISSING, describe_change(name, usual, now, Signal.MISSING)


def _location(name: str, alarm: Alarm, gauges: Gauges, now: ColumnResult) -> Change:
    column = gauges.profile.columns[name]
    if isinstance(column, NumericProfile) and not column.sensitive:
        usual, since = _moved_quantiles(column, gauges.scales[name], alarm)
        # One window shows a gross change best. A small one shows only in all the windows since it began.
        after = now.quantiles if alarm.gross and now.quantiles else since
        if usual.median != after.median:
            before = column.summary.model_copy(update={"quantiles": usual})
            return describe_change(
                name, before, now.model_copy(update={"quantiles": after, "status": Status.OK})
            )
    shift = alarm.value - alarm.expected
    return Change(f"{name} {'rose' if shift > 0 else 'fell'} by about {abs(shift):.2g} standard deviations")


def _tail(name: str, alarm: Alarm, gauges: Gauges) -> Change:
    column, high = gauges.profile.columns[name], alarm.statistic == catalogue.HIGH_TAIL.name
    where = "very high" if high else "very low"
    if isinstance(column, NumericProfile) and not column.sensitive:
        rows = gauges.scales[name].tail_rows
        edge = number(column.sample.values[-rows - 1 if high else rows])
        where = f"above {edge}" if high else f"below {edge}"
    return Change(f"{name} is {where} {_in_rows(alarm)}", "a few bad rows or a placeholder value")


def _other(name: str, alarm: Alarm) -> Change:
    if alarm.statistic == catalogue.CATEGORY_SHARE.name:
        return Change(f"{name} is {alarm.detail!r} {_in_rows(alarm)}")
    if alarm.statistic == catalogue.REPEAT_RATE.name:
        return Change(f"{name} takes its commonest value {_in_rows(alarm)}")
    if alarm.statistic == catalogue.SPREAD.name:
        ratio = (max(1.5 + alarm.value, 0) / max(1.5 + alarm.expected, 1e-3)) ** 1.5
        return Change(
            f"{name} spreads {percent(abs(ratio - 1))} {'wider' if ratio > 1 else 'less'} than usual"
        )
    if alarm.statistic == LIMIT:
        measure = _NAMES.get(str(alarm.detail), "missing rate")
        return Change(f"{name} is over its limit ({measure} {number(alarm.value)}, limit {alarm.expected:g})")
    distance = f"{_NAMES[alarm.statistic]} {alarm.value:.2f}, usually {alarm.expected:.2f}"
    return Change(f"{name} is further from the reference than usual ({distance})")


def _in_rows(alarm: Alarm) -> str:
    return f"in {percent(alarm.value)} of rows (usually {percent(alarm.expected)})"
