"""What a reference cannot do, in the words that every result carries."""

from collections.abc import Iterator

from monitoring.domain.clock import spoken_time
from monitoring.domain.readings import Key
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.domain.wording import listed
from monitoring.policy.alarms.blind_spots import BlindSpot
from monitoring.policy.alarms.faults import ReferenceFault
from monitoring.policy.alarms.history import FULL_WEEK
from monitoring.policy.alarms.instruments import Instruments
from monitoring.workflows.reference_rows import ReferenceRows


def length_notes(source: ReferenceRows, days: int) -> Iterator[str]:
    fallback = "Alarms fall back on wide limits that allow for window size"
    if source.span is None:
        yield (
            f"The reference has no timestamps, so daily and weekly cycles are unknown. {fallback}, "
            "and a strong cycle can still alarm. Use two to four weeks of the log as soon as it has them."
        )
    elif days < FULL_WEEK:
        yield (
            f"The reference is too short to show a weekly cycle: it covers {days} of 7 days. {fallback}. "
            "Use two to four weeks as soon as the log has them."
        )


def output_notes(monitor: Monitor, instruments: Instruments) -> Iterator[str]:
    columns, profiles = monitor.columns, instruments.outputs.profile.columns
    declared = filter(None, (columns.score, columns.prediction, *columns.class_scores.values()))
    if unknown := [name for name in declared if name not in profiles or not profiles[name].summary.count]:
        yield (
            f"The reference has no values of {listed(unknown)}, so a shift in them raises no finding. "
            "Use one that holds the model's outputs."
        )


def fault_note(faults: list[ReferenceFault], left_out: bool, monitor: Monitor) -> str:
    def described(fault: ReferenceFault) -> str:
        start, end = (spoken_time(moment, monitor.timezone) for moment in (fault.span.start, fault.span.end))
        return f"{_named(fault.key)} from {start} to {end}"

    named = listed([described(fault) for fault in faults], most=5)
    advice = "That is too much to leave out: choose another period."
    if left_out:
        advice = "Those windows are left out of it."
    return f"The reference itself seems to hold a fault: {named}. {advice}"


def blind_spot_notes(spots: list[BlindSpot], monitor: Monitor) -> Iterator[str]:
    def described(key: Key, worst: Span) -> str:
        return f"{_named(key)} around {spoken_time(worst.start, monitor.timezone)}"

    if spots:
        yield (
            "Part of the reference strays so far that even a large change like it may raise no finding: "
            f"{listed([described(*spot) for spot in spots], most=5)}. "
            "If something was wrong then, list that period under reference.exclude."
        )


def _named(key: Key) -> str:
    return f"{key.column or key.signal} ({key.statistic})"
