"""Versions and their reports, as commands print them."""

from collections.abc import Sequence
from datetime import UTC
from typing import Any

from monitoring.cli.output import local_time, print_json, print_table, say, text, warn
from monitoring.domain.releases import Release, Route
from monitoring.domain.training import TrainingReport
from monitoring.domain.versions import Version

_ROWS_SHOWN = 15


def show(version: Version, as_json: bool) -> None:
    if as_json:
        print_json(_summary(version))
        return
    card, lineage, report = version.card, version.lineage, version.report
    say(f"{version.monitor} {version.version}: {card.family if card else 'served elsewhere'}", "bold")
    say(f"Registered by {version.created_by} at {local_time(version.created_at, UTC)}. {version.note or ''}")
    if card and card.threshold is not None:
        say(f"It predicts {card.classes[1]} from a score of {card.threshold:.4g}.")
    if report and lineage.start and lineage.end:
        period = " to ".join(local_time(moment, UTC) for moment in (lineage.start, lineage.end))
        say(f"Trained on {lineage.rows:,} rows, {period}; {lineage.held_back:,} newer ones are held back.")
        say(report.readings.look_back)
        _show_families(report)


def show_all(
    versions: Sequence[Version], routes: Sequence[Route], releases: Sequence[Release], as_json: bool
) -> None:
    roles: dict[tuple[str, str | None], str] = {(r.monitor, r.challenger): r.stage for r in releases}
    roles |= {(route.monitor, route.champion): "champion" for route in routes}
    summaries = [_summary(v) | {"role": roles.get((v.monitor, v.version))} for v in versions]
    if as_json:
        for summary in summaries:
            print_json(summary)
    elif not versions:
        say("No versions yet. Make one with `spia retrain` or `spia models add`.")
    else:
        shown = ("monitor", "version", "role", "origin", "family")
        print_table(
            [*shown, "on later rows", "registered"],
            (
                [*(summary[key] for key in shown), _merit(version.report), version.created_at]
                for summary, version in zip(summaries, versions, strict=True)
            ),
        )


def show_report(report: TrainingReport) -> None:
    _show_families(report)
    for title, figures in (("importance", report.importances), ("odds ratio", report.odds_ratios)):
        if figures:
            say()
            print_table(["feature", title], list(figures.items())[:_ROWS_SHOWN])
    for part, reading in report.readings:
        if reading:
            say()
            say(text(f"{part.replace('_', ' ').capitalize()}. ", "bold") + text(reading))


def _show_families(report: TrainingReport) -> None:
    measure = "AUC-PR" if "auc_pr" in report.validation else "RMSE"
    rows = [
        [family, result.rmse if result.auc_pr is None else result.auc_pr, result.stopped_early]
        for family, result in report.families.items()
    ]
    print_table(["family", f"{measure} on later rows", "stopped early"], rows)
    for note in report.notes:
        warn(note)


def _merit(report: TrainingReport | None) -> str | None:
    if not report:
        return None
    figures = report.validation
    return f"AUC-PR {figures['auc_pr']:.3f}" if "auc_pr" in figures else f"RMSE {figures['rmse']:.4g}"


def _summary(version: Version) -> dict[str, Any]:
    fields = version.to_dict()
    card, report = fields["card"] or {}, fields.pop("report") or {}
    return {
        "version": version.version,
        "family": card.get("family"),
        "threshold": card.get("threshold"),
        "families": report.get("families", {}),
        "validation": report.get("validation", {}),
        "notes": report.get("notes", []),
        **fields,
    }
