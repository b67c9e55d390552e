"""Reports as single HTML files that fetch nothing."""

from collections.abc import Iterable, Mapping
from datetime import UTC

from monitoring.domain.columns import ReferenceColumn
from monitoring.domain.comparison import Comparison
from monitoring.domain.readings import Traces
from monitoring.domain.results import WindowResult
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.versions import Version
from monitoring.domain.windows import Span
from monitoring.web.candidates import training_charts
from monitoring.web.distributions import ranked
from monitoring.web.periods import Period
from monitoring.web.rendering import render
from monitoring.web.replays import Replay


def comparison_report(comparison: Comparison) -> str:
    columns = ranked(comparison.reference, comparison.columns, comparison.findings)
    return render("reports/comparison", comparison=comparison, columns=columns)


def replay_report(
    monitor: Monitor,
    span: Span,
    reference: Mapping[str, ReferenceColumn],
    judged: Iterable[tuple[WindowResult, Traces]],
) -> str:
    """Goes through `judged` once, and keeps only what it draws."""
    windows = monitor.grid.windows(span)
    whole = Span(windows[0].start, windows[-1].end) if windows else span
    replay = Replay(Period(whole, monitor.window, monitor.timezone), reference)
    for result, traces in judged:
        replay.add(result, traces)
    return render("reports/replay", name=monitor.name, zone=monitor.timezone, **replay.view())


def candidate_report(version: Version) -> str:
    charts = training_charts(version.report) if version.report else []
    return render("reports/candidate", version=version, charts=charts, zone=UTC)
