"""A person's word on a release, and the clock's. Each names the release, so none can land on a later one."""

from datetime import UTC, datetime

from sqlalchemy import Engine

from monitoring.domain.errors import RefusedError
from monitoring.domain.releases import Release, Stage
from monitoring.policy.releases import stages
from monitoring.workflows.releases.changes import locked_release, record_change


def approve(
    engine: Engine, release_id: int, actor: str, note: str = "", *, despite_shadow: bool = False
) -> Release:
    """Let the challenger serve. Approving twice changes nothing."""
    with locked_release(engine, release_id) as (connection, release):
        if release.share or release.stage is Stage.PROMOTED:
            return release
        after = stages.approved(release, actor, datetime.now(UTC), despite_shadow=despite_shadow)
        return record_change(connection, release, after, actor, note)


def reject(engine: Engine, release_id: int, actor: str, note: str = "") -> Release:
    """End a release at any stage, with the champion in place."""
    with locked_release(engine, release_id) as (connection, release):
        if release.stage is Stage.REJECTED:
            return release
        if not release.is_open:
            is_live = release.stage is Stage.PROMOTED
            advice = f"; `spia rollback {release.monitor}` undoes it" if is_live else ""
            raise RefusedError(f"release {release.id} cannot be rejected: {stages.standing(release)}{advice}")
        reason = f"rejected by {actor} in {stages.stage_name(release)}"
        after = stages.ended(release, Stage.REJECTED, reason, datetime.now(UTC))
        return record_change(connection, release, after, actor, note)


def enforce_deadline(engine: Engine, release_id: int, now: datetime) -> Release:
    with locked_release(engine, release_id) as (connection, release):
        return record_change(connection, release, stages.checked_for_time(release, now))
