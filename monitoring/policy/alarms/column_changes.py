"""Telling one story from all the alarms on a column, against what was usual for those hours."""

from collections.abc import Mapping, Sequence

from monitoring.domain.columns import QUANTILES, ColumnResult, Quantiles, Status
from monitoring.domain.findings import Signal
from monitoring.domain.readings import Alarm
from monitoring.domain.wording import number, percent
from monitoring.policy.alarms import catalogue
from monitoring.policy.alarms.breaches import LIMIT
from monitoring.policy.alarms.column_readings import Gauges, sd_of_spread
from monitoring.policy.changes import Change, describe_change, describe_median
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
_TAILS = (catalogue.HIGH_TAIL.name, catalogue.LOW_TAIL.name)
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
    return _drift(name, _lead(strongest), gauges, now)


def _lead(strongest: Mapping[str, Alarm]) -> Alarm:
    """The clearest statistic tells the story, unless another saw far more."""
    loudest = max(strongest.values(), key=lambda alarm: alarm.strength)
    by_clarity = (strongest[statistic] for statistic in _CLEAREST_FIRST if statistic in strongest)
    return next((alarm for alarm in by_clarity if alarm.strength >= loudest.strength / 2), loudest)


def _drift(name: str, lead: Alarm, gauges: Gauges, now: ColumnResult) -> tuple[Signal, Change]:
    if lead.statistic == catalogue.LOCATION.name:
        return Signal.DISTRIBUTION, _location(name, lead, gauges, now)
    if now.status is Status.OK:
        # Ranks stop at the reference's ends, so only the values themselves show how far a column has gone.
        by_values = describe_change(name, gauges.profile.columns[name].summary, now)
        if (lead.gross and by_values.data_fault) or (lead.statistic in _TAILS and lead.value > 0.5):
            return Signal.DISTRIBUTION, by_values
    if lead.statistic in _TAILS:
        return Signal.TAIL, _tail(name, lead, gauges)
    return Signal.MISSING if lead.signal is Signal.MISSING else Signal.DISTRIBUTION, _other(name, lead)


def output_change(name: str, alarms: Sequence[Alarm], gauges: Gauges, now: ColumnResult) -> str:
    """An output has no unit to change, so a move is told plainly, and by the class that became commoner."""
    shown = _with_shown_values(name, gauges)
    for alarm in alarms:
        if alarm.statistic == catalogue.CATEGORY_SHARE.name and alarm.value > alarm.expected:
            return _other(name, alarm).what
        if alarm.statistic == catalogue.LOCATION.name and shown:
            usual, since = _moved_quantiles(shown, gauges.scales[name], alarm)
            if usual.median != since.median:
                return describe_median(name, usual.median, since.median).what
    return column_change(name, alarms, gauges, now)[1].what


def _with_shown_values(name: str, gauges: Gauges) -> NumericProfile | None:
    column = gauges.profile.columns[name]
    return column if isinstance(column, NumericProfile) and not column.sensitive else None


def _moved_quantiles(column: NumericProfile, scale: RankScale, alarm: Alarm) -> list[Quantiles]:
    """The reference's quantiles at the location expected for these hours, and at the one seen."""
    return [Quantiles(*scale.quantiles(column.sample, QUANTILES, at)) for at in (alarm.expected, alarm.value)]


def _is_stuck(repeats: Alarm, now: ColumnResult) -> bool:
    """A common value that grew commoner is a shift. One that took over, or came from nowhere, is stuck."""
    took_over = (now.constant and now.count > 2) or repeats.value > 0.98
    return took_over or repeats.value > 5 * repeats.expected + 0.1


def _missing(name: str, alarm: Alarm, gauges: Gauges, now: ColumnResult) -> tuple[Signal, Change]:
    usual = gauges.profile.columns[name].summary
    if now.malformed > now.rows * (now.missing_rate or 0) / 2:
        return Signal.SCHEMA, describe_change(name, usual, now, Signal.SCHEMA)
    # The baseline allows for what the reference never showed, but "never" and "always" are told as they were.
    if usual.missing_rate not in (0, 1):
        usual = usual.model_copy(update={"missing_rate": max(alarm.expected - usual.infinite_rate, 0)})
    now = now.model_copy(update={"missing_rate": max(alarm.value - now.infinite_rate, 0)})
    return Signal.MISSING, describe_change(name, usual, now, Signal.MISSING)


def _location(name: str, alarm: Alarm, gauges: Gauges, now: ColumnResult) -> Change:
    if column := _with_shown_values(name, gauges):
        usual, since = _moved_quantiles(column, gauges.scales[name], alarm)
        # One window shows a gross change best. A small one shows only in all the windows since it began.
        after = now.quantiles if alarm.gross and now.quantiles else since
        if usual.median != after.median:
            before = column.summary.model_copy(update={"quantiles": usual})
            moved = now.model_copy(update={"quantiles": after, "status": Status.OK})
            return describe_change(name, before, moved)
    shift = alarm.value - alarm.expected
    return Change(f"{name} {'rose' if shift > 0 else 'fell'} by about {abs(shift):.2g} standard deviations")


def _tail(name: str, alarm: Alarm, gauges: Gauges) -> Change:
    high = alarm.statistic == catalogue.HIGH_TAIL.name
    where = "very high" if high else "very low"
    if column := _with_shown_values(name, gauges):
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
        ratio = sd_of_spread(alarm.value) / max(sd_of_spread(alarm.expected), 1e-4)
        how = "wider" if ratio > 1 else "less"
        return Change(f"{name} spreads {abs(ratio - 1):.0%} {how} than usual")
    if alarm.statistic == LIMIT:
        measure = _NAMES.get(str(alarm.detail), "missing rate")
        return Change(f"{name} is over its limit ({measure} {number(alarm.value)}, limit {alarm.expected:g})")
    distance = f"{_NAMES[alarm.statistic]} {alarm.value:.2f}, usually {alarm.expected:.2f}"
    return Change(f"{name} is further from the reference than usual ({distance})")


def _in_rows(alarm: Alarm) -> str:
    return f"in {percent(alarm.value)} of rows (usually {percent(alarm.expected)})"
