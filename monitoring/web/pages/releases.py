"""A monitor's versions and releases, one version's report, and one release's gates."""

from datetime import datetime
from typing import NamedTuple

from fastapi import APIRouter, Response

from monitoring.domain.releases import Look, Release, Stage
from monitoring.policy.releases.stages import is_watched, stage_name
from monitoring.store import dashboard, registry, releases, retrainings
from monitoring.web.candidates import training_charts
from monitoring.web.pages.model import header
from monitoring.web.visits import CurrentVisit
from monitoring.web.wording import percent

router = APIRouter()


class Gate(NamedTuple):
    name: str
    state: str
    """One of passed, open, stopped, skipped and ahead."""
    look: Look | None
    progress: float | None
    """The share of its planned time that an open step has served."""


@router.get("/monitors/{name}/versions")
def versions(visit: CurrentVisit, name: str) -> Response:
    with visit.engine.connect() as connection:
        return visit.page(
            "versions",
            **header(visit, connection, name)[1],
            versions=registry.list_versions(connection, name)[::-1],
            releases=releases.list_releases(connection, name)[::-1],
            retrainings=retrainings.list_retrainings(connection, name, limit=1),
            route=releases.find_route(connection, name),
            stage_name=stage_name,
            may_act=visit.visitor.may_act(name),
        )


@router.get("/monitors/{name}/versions/{version:path}")
def version_page(visit: CurrentVisit, name: str, version: str) -> Response:
    with visit.engine.connect() as connection:
        _, context = header(visit, connection, name)
        if not (version.isprintable() and (found := registry.find_version(connection, name, version))):
            raise visit.unseen()
        every = releases.list_releases(connection, name)
    its = [release for release in every if release.challenger == version]
    charts = training_charts(found.report) if found.report else []
    return visit.page("version", **context, version=found, charts=charts, releases=its, stage_name=stage_name)


@router.get("/releases/{number}")
def release_page(visit: CurrentVisit, number: int) -> Response:
    release = visit.release(number)
    with visit.engine.connect() as connection:
        return visit.page(
            "release",
            **header(visit, connection, release.monitor)[1],
            release=release,
            gates=gates(release, visit.now),
            events=dashboard.timeline(connection, release.monitor, release.subject),
            route=releases.find_route(connection, release.monitor),
            stage_name=stage_name,
            may_act=visit.visitor.may_act(release.monitor),
        )


def gates(release: Release, now: datetime) -> list[Gate]:
    """The release's whole road, with the evidence at each gate that it has reached."""
    steps = release.plan.steps
    road = {
        (Stage.SHADOW, 0): "Shadow",
        (Stage.APPROVAL, 0): "Approval",
        **{(Stage.CANARY, i): f"Canary {percent(step.share)}" for i, step in enumerate(steps)},
        **({(Stage.AB_TEST, 0): "A/B test"} if release.rules.ab_test else {}),
        (Stage.PROMOTED, 0): "Live",
    }
    looks = {(look.stage, look.step): look for look in release.looks}

    def passed(place: tuple[Stage, int]) -> bool:
        if place[0] is Stage.APPROVAL:
            return release.approved_by is not None
        if place[0] is Stage.PROMOTED:
            return release.stage is Stage.PROMOTED and not is_watched(release, now)
        return place in looks and looks[place].result.outcome == "pass"

    places = list(road)
    if release.promoted_at:
        reached = places[-1]
    elif (release.stage, release.step) in road:
        reached = release.stage, release.step
    else:
        # A person may have approved it though shadow never passed.
        rest = places[places.index((Stage.APPROVAL, 0)) :] if release.approved_by else places
        reached = next(place for place in rest if not passed(place))
    going = release.is_open or release.stage is Stage.PROMOTED

    def gate(place: tuple[Stage, int]) -> Gate:
        if passed(place):
            state = "passed"
        elif place == reached:
            state = "open" if going else "stopped"
        else:
            state = "skipped" if places.index(place) < places.index(reached) else "ahead"
        progress = _progress(release, now) if state == "open" else None
        return Gate(road[place], state, looks.get(place), progress)

    return [gate(place) for place in places]


def _progress(release: Release, now: datetime) -> float | None:
    if release.stage is Stage.CANARY:
        planned = release.plan.steps[release.step].expected
    elif release.stage is Stage.PROMOTED:
        planned = release.rules.watch
    else:
        return None
    return min(1.0, max(0.0, (now - release.since) / planned)) if planned else None
