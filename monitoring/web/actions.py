"""The dashboard's buttons. Each calls the workflow that the matching command calls."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from monitoring.domain.incidents import Verdict
from monitoring.domain.notes import LONGEST_NOTE
from monitoring.domain.settings.base import parse_duration
from monitoring.web.visits import CurrentVisit
from monitoring.workflows.on_call import incidents
from monitoring.workflows.on_call.verdicts import give_verdict
from monitoring.workflows.releases import deciding, rollback

router = APIRouter()
Note = Annotated[str, Form(max_length=LONGEST_NOTE, pattern=r"^[^\x00]*$")]


@router.post("/incidents/{number}/acknowledge")
def acknowledge(visit: CurrentVisit, number: int, note: Note = "") -> Response:
    incidents.acknowledge(visit.engine, number, visit.actor(visit.incident(number).monitor), note)
    return visit.go_to("incidents", number)


@router.post("/incidents/{number}/silence")
def silence(visit: CurrentVisit, number: int, duration: Annotated[str, Form()], note: Note = "") -> Response:
    actor = visit.actor(visit.incident(number).monitor)
    until = incidents.silence_end(parse_duration(duration), visit.now)
    incidents.silence(visit.engine, number, until, actor, note)
    return visit.go_to("incidents", number)


@router.post("/incidents/{number}/verdict")
def verdict(
    visit: CurrentVisit,
    number: int,
    verdict: Annotated[Verdict, Form()],
    note: Note = "",
    overrule: Annotated[bool, Form()] = False,
) -> Response:
    actor = visit.actor(visit.incident(number).monitor)
    give_verdict(visit.engine, number, verdict, actor, note, overrule=overrule)
    return visit.go_to("incidents", number)


@router.post("/releases/{number}/approve")
def approve(visit: CurrentVisit, number: int, note: Note = "") -> Response:
    deciding.approve(visit.engine, number, visit.actor(visit.release(number).monitor), note)
    return visit.go_to("releases", number)


@router.post("/releases/{number}/reject")
def reject(visit: CurrentVisit, number: int, note: Note = "") -> Response:
    deciding.reject(visit.engine, number, visit.actor(visit.release(number).monitor), note)
    return visit.go_to("releases", number)


@router.post("/monitors/{name}/rollback")
def roll_back(visit: CurrentVisit, name: str, revision: Annotated[int, Form()], note: Note = "") -> Response:
    """`revision` is the routing that the page showed, so a second click cannot roll back a second version."""
    rollback.roll_back(visit.engine, name, visit.actor(name), note, revision=revision)
    return visit.go_to("monitors", name, "versions")
