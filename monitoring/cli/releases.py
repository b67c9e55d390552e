"""Releases as a terminal shows them."""

from collections.abc import Sequence
from datetime import UTC

from monitoring.cli.output import local_time, print_table, say
from monitoring.domain.gates import ShadowResult
from monitoring.domain.releases import Release, Stage
from monitoring.policy.releases.stages import gate_name, stage_name

_SHOWN_CLASSES = 20


def show_releases(releases: Sequence[Release]) -> None:
    if not releases:
        say("No release yet. A new candidate starts one, and so does `spia release start`.")
        return
    print_table(
        ["release", "monitor", "challenger", "champion", "stage", "since", "why"],
        (
            [str(r.id), r.monitor, r.challenger, r.champion, stage_name(r), r.since, r.reason]
            for r in releases
        ),
    )


def show_release(release: Release) -> None:
    against = f" against {release.champion}" if release.champion else ""
    say(f"Release {release.id} of {release.monitor}: {release.challenger}{against}", "bold")
    until = f", until {local_time(release.deadline, UTC)} at the latest" if release.deadline else ""
    say(f"Stage: {stage_name(release)}{until}")
    say(f"Why: {release.reason}")
    if release.is_open and release.stage is not Stage.PLANNING:
        steps = [step.percent for step in release.plan.steps]
        way = ["shadow", *["approval"] * release.rules.approval, *steps, *["A/B"] * release.rules.ab_test]
        say(f"Plan: {', '.join(way)}, promotion")
        for note in release.plan.notes:
            say(f"Note: {note}", "yellow")
        if release.plan.lacking:
            say(f"It cannot serve yet: the monitor file {release.plan.lacking}.", "red")
    _show_evidence(release)
    if release.stage is Stage.APPROVAL:
        say(f"\nAnswer with `spia release approve {release.id}` or `spia release reject {release.id}`.")


def point_to(release: Release) -> None:
    say(f"Release {release.id} has begun with it: see `spia release advance {release.monitor}`.")


def _show_evidence(release: Release) -> None:
    if looks := [look for look in release.looks if look.stage is not Stage.PLANNING]:
        say()
        print_table(
            ["gate", "read at", "outcome", "reason"],
            ([gate_name(release, look), look.at, look.result.outcome, look.result.reason] for look in looks),
        )
    for look in looks:
        if isinstance(look.result, ShadowResult) and look.result.table:
            tables = [("all", look.result.table), *list(look.result.classes.items())[:_SHOWN_CLASSES]]
            say()
            print_table(
                ["true class", "both right", "only champion", "only challenger", "both wrong", "McNemar's p"],
                ([name, *table.model_dump().values()] for name, table in tables),
            )
