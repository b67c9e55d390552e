from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from monitoring.domain.errors import RefusedError
from monitoring.domain.gates import GateResult, Outcome
from monitoring.domain.releases import Plan, Stage, Step
from monitoring.domain.settings.release import ReleaseRules
from monitoring.policy.releases import stages
from monitoring.policy.releases.routing import route_for

START, MINUTE = datetime(2026, 3, 2, tzinfo=UTC), timedelta(minutes=1)
PLAN = Plan(steps=(Step(share=0.05, expected="1h"), Step(share=0.5, expected="1h")))
EVENTS = [Outcome.PASS] * 4 + [Outcome.WAIT, Outcome.FAIL, "approve", "approve", "a week"]


def in_shadow(**rules):
    return stages.planned(
        stages.begun("shop", "new", ReleaseRules(**rules), "ada", START), "old", PLAN, START
    )


@given(st.lists(st.sampled_from(EVENTS), min_size=8, max_size=20), st.booleans())
def test_nothing_serves_unapproved_and_only_a_pass_at_every_gate_changes_the_champion(events, ab_test):
    release, route, now = in_shadow(ab_test=ab_test), None, START
    for event in events:
        now += timedelta(weeks=1) if event == "a week" else MINUTE
        release = stages.checked_for_time(release, now)
        if event == "approve" and release.stage is Stage.APPROVAL:
            release = stages.approved(release, "grace", now)
        elif event == "approve":
            with pytest.raises(RefusedError):
                stages.approved(release, "grace", now)
        elif event != "a week" and release.is_open and release.stage is not Stage.APPROVAL:
            release = stages.looked_at(release, GateResult(outcome=event, reason="so"), now)
        route = route_for(route or route_for(None, in_shadow(), now), release, now)

        passes = sum(look.result.outcome is Outcome.PASS for look in release.looks)
        assert (route.champion == "new") == (passes == 3 + ab_test)
        assert route.share == 0 or (release.approved_by and release.is_open)


def test_a_waiting_shadow_is_read_four_times_an_hour():
    release = stages.looked_at(in_shadow(), GateResult(outcome=Outcome.WAIT, reason="few"), START)

    assert [stages.is_due(release, START + minutes * MINUTE) for minutes in (14, 15)] == [False, True]


@pytest.mark.parametrize("steps", [[], [5, 50], [0.5, 0.1], [0.5, 1], [0.1, 0.1]])
def test_steps_must_be_rising_shares_that_leave_the_champion_some_traffic(steps):
    with pytest.raises(ValidationError, match="steps"):
        ReleaseRules(steps=steps)
