"""What happens to the live service, and what the user is told and asked meanwhile.

The story only changes the traffic and answers questions. All else is done by Airflow's runs.
"""

import textwrap
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TypeVar

from sqlalchemy import Connection

from monitoring.cli.demo.payments import World
from monitoring.cli.demo.service import ACTOR, FIRST_VERSION, Service
from monitoring.domain.incidents import Verdict
from monitoring.domain.releases import Release, Stage
from monitoring.domain.versions import Retraining
from monitoring.policy.releases.stages import stage_name
from monitoring.store import incidents, releases, retrainings
from monitoring.workflows.on_call.verdicts import give_verdict
from monitoring.workflows.releases.deciding import approve

T = TypeVar("T")


@dataclass
class Story:
    service: Service
    url: str
    answer_after: float
    pause: Callable[[], None]
    """Lets a moment pass, and raises if the stack or the traffic has died."""
    _began: float = field(default_factory=time.monotonic)

    def tell(self) -> None:
        hourly, live = self.service.hourly.name, self.service.live.name
        self._say(
            f"{hourly} is an hourly monitor: healthy for a month, faulty for the last two hours. "
            "In a moment its first run takes the alert branch, whose log says what moved.",
            f"/dags/spia_monitor_{hourly}",
        )
        self._say(
            f"{live} serves requests through the Router now, and is judged every minute. Follow it here.",
            f"/spia/monitors/{live}",
        )
        self._pipeline_bug()
        self._concept_shift()
        if refusal := self._retraining().reason:
            self._say(f"The story ends here, since no model was trained: {refusal}")
        else:
            self._release()

    def _pipeline_bug(self) -> None:
        # A few seconds of it at the end of a window would show the harm before the cause.
        onset = self.service.live.grid.window_at(datetime.now(UTC)).end
        self._wait(lambda _: datetime.now(UTC) >= onset)
        self.service.world = World(amount_in_cents=True)
        self._say(
            "1/5 A pipeline bug: a deploy upstream starts to send amounts in cents. Spia sees it in a minute."
        )
        incident = self._investigate(Verdict.PIPELINE_BUG)
        self.service.world = World()
        self._say("Nothing is retrained, and those minutes stay out of all training. The deploy is reverted.")
        self._wait(lambda connection: not incidents.get(connection, incident).is_open)
        self._say(f"Incident {incident} has recovered.")

    def _concept_shift(self) -> None:
        self.service.world = World(new_fraud=True)
        self._say("2/5 A concept shift: fraud moves from large web payments to small cash withdrawals.")
        self._investigate(Verdict.CONCEPT_SHIFT)

    def _retraining(self) -> Retraining:
        def finished(connection: Connection) -> Retraining | None:
            (newest,) = retrainings.list_retrainings(connection, self.service.live.name, limit=1)
            return newest if newest.finished_at else None

        self._say("3/5 The verdict starts a retraining.", "/dags/spia_retrain")
        return self._wait(finished)

    def _investigate(self, truth: Verdict) -> int:
        incident = self._wait(lambda connection: incidents.open_incident(connection, self.service.live.name))
        number = incident.id
        assert number
        self._say(f"Incident {number}: {incident.headline}")
        if incident.diagnosis:
            self._say(incident.diagnosis.summary)
        self._ask(f"read the evidence, and give the verdict {truth}", f"/spia/incidents/{number}")
        given = self._wait_for_user(lambda connection: incidents.get(connection, number).verdict)
        if given is not truth:
            instead = f" in place of {given}, so that the story goes on" if given else ""
            self._say(f"The demo answers {truth}{instead}.")
            give_verdict(self.service.engine, number, truth, ACTOR, overrule=True)
        return number

    def _release(self) -> None:
        release = self._wait(lambda connection: releases.open_release(connection, self.service.live.name))
        page = f"/spia/releases/{release.id}"
        self._say(
            f"4/5 {release.challenger} is trained. In shadow it scores requests that are new to it.", page
        )
        while release.is_open:
            if release.stage is Stage.APPROVAL:
                self._ask("approve the release", page)
                if not self._wait_for_user(_moved_on(release)):
                    self._say("The demo approves.")
                    approve(self.service.engine, release.id, ACTOR)
            release = self._wait(_moved_on(release))
            self._say(f"{release.challenger}, {stage_name(release)}: {release.reason}")
        if release.promoted_at:
            self._say(
                f"5/5 {release.challenger} serves all requests; {FIRST_VERSION} stands by for a rollback.",
                f"/spia/monitors/{release.monitor}",
            )
        self._say("That is the whole story. The service runs on until Ctrl-C.")

    def _ask(self, action: str, page: str) -> None:
        never_answers = self.answer_after == float("inf")
        patience = "" if never_answers else f" The demo does it in {self.answer_after:g} s."
        self._say(f"Your turn: {action}, here or under Airflow's Required Actions.{patience}", page)

    def _wait(self, look: Callable[[Connection], T | None]) -> T:
        while not (seen := self._look(look)):
            self.pause()
        return seen

    def _wait_for_user(self, look: Callable[[Connection], T | None]) -> T | None:
        deadline = time.monotonic() + self.answer_after
        while not (seen := self._look(look)) and time.monotonic() < deadline:
            self.pause()
        return seen

    def _look(self, look: Callable[[Connection], T]) -> T:
        with self.service.engine.connect() as connection:
            return look(connection)

    def _say(self, text: str, page: str | None = None) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._began), 60)
        indent = " " * 7
        paragraph = textwrap.fill(f"{minutes:2}:{seconds:02}  {text}", 100, subsequent_indent=indent)
        print(f"\n{paragraph}", flush=True)
        if page:
            print(f"{indent}{self.url}{page}", flush=True)


def _moved_on(release: Release) -> Callable[[Connection], Release | None]:
    def look(connection: Connection) -> Release | None:
        current = releases.get_release(connection, release.id)
        return None if (current.stage, current.step) == (release.stage, release.step) else current

    return look
