"""What people are told about a release."""

from shlex import quote

from monitoring.domain.findings import Severity
from monitoring.domain.messages import Message
from monitoring.domain.releases import Release, Stage
from monitoring.policy.releases.stages import stage_name


def news_of(release: Release) -> Message | None:
    """For the stage that it has just entered. The way through the steps is nobody's business at night.

    Its advice is safe to follow late: a bare `spia rollback` could by then undo an older promotion.
    """
    name, champion = release.challenger, release.champion
    stays = f"{champion} keeps all the traffic." if champion else "Nothing has changed."
    match release.stage:
        case Stage.APPROVAL:
            title = f"{name} awaits approval"
            advice = f"Answer with `spia release approve {release.id}` or `spia release reject {release.id}`."
        case Stage.CANARY | Stage.AB_TEST if release.step == 0:
            title = f"{name} enters {stage_name(release)}"
            advice = f"`spia release reject {release.id}` stops it."
        case Stage.PROMOTED if champion:
            title = f"{name} is the champion"
            advice = f"`spia rollback {release.monitor} --to {quote(champion)}` undoes it."
        case Stage.FAILED | Stage.TIMED_OUT:
            title, advice = f"{name} is not released", stays
        case Stage.ROLLED_BACK:
            title, advice = f"{name} is rolled back", "Spia will alert if the log goes on showing it."
        case _:
            return None
    why = f"approved by {release.approved_by}" if release.share else release.reason
    undone = release.stage is Stage.ROLLED_BACK and release.promoted_at
    return Message(
        key=f"release-{release.id}-{release.stage}",
        title=f"{release.monitor}: {title}",
        body=f"Release {release.id}: {why}.\n{advice}",
        severity=Severity.CRITICAL if undone else Severity.WARNING,
        good_news=release.stage is Stage.PROMOTED or bool(release.share),
        topic=f"release-{release.id}",
        page=f"releases/{release.id}",
    )
