from hypothesis import given
from hypothesis import strategies as st

from monitoring.domain.findings import Response, Severity, Signal
from monitoring.domain.incidents import Verdict
from monitoring.policy.pyramid import Standing, climb
from tests.support.spine import at, finding, result_of, shop_monitor

DRIFT = finding("distribution", "age")
LOSS = finding("quality")
UNIT_BUG = finding("distribution", "amount", data_fault=True)
OUTAGE = finding("volume", since=1, severity="critical")


def walk(hours, standing=None, first=0, **settings):
    """The step of each hour, given its findings."""
    monitor, standing, steps = shop_monitor(**settings), standing or Standing(), []
    for hour, findings in enumerate(hours, first):
        steps.append(climb(monitor, standing, result_of(hour, *findings)))
        standing = steps[-1].standing
    return steps


def responses(steps):
    return [step.result.response for step in steps]


def events(steps):
    return [(step.result.start.hour, event) for step in steps for _, event in step.changes if event]


def after_verdict(verdict, findings):
    return Standing(walk([findings])[0].standing.incident.changed(verdict=verdict))


def test_finding_that_persists_is_investigated_and_then_recovers():
    steps = walk([[DRIFT]] * 5 + [[]] * 3)

    assert responses(steps) == ["alert"] * 3 + ["investigate"] * 2 + ["none"] * 3
    assert events(steps) == [(0, "opened"), (3, "escalated"), (7, "recovered")]


def test_settings_move_the_investigation_and_the_recovery():
    steps = walk([[DRIFT]] * 2 + [[]], incidents={"investigate_after": "1h", "recover_after": "1h"})

    assert events(steps) == [(0, "opened"), (1, "escalated"), (2, "recovered")]


def test_severe_finding_is_investigated_at_once():
    assert responses(walk([[OUTAGE]])) == ["investigate"]


def test_finding_that_comes_and_goes_is_one_incident():
    steps = walk([[DRIFT], [], []] * 4, incidents={"investigate_after": "1d"})

    assert events(steps) == [(0, "opened")]


def test_resolved_incident_is_remembered_by_its_peak():
    echo = finding("distribution", "amount")

    steps = walk([[UNIT_BUG], [echo], [], [], []])

    assert steps[1].standing.incident.findings == (echo,)
    assert steps[-1].changes[0].incident.findings == (UNIT_BUG,)


def test_windows_without_rows_are_no_recovery():
    standing = walk([[DRIFT]])[0].standing

    assert climb(shop_monitor(), standing, result_of(9, rows=0)).standing.incident
    assert not climb(shop_monitor(), standing, result_of(9, rows=1)).standing.incident


def test_more_drift_is_no_news_but_a_new_kind_of_trouble_or_another_broken_column_is():
    nulls = finding("missing", "channel", data_fault=True)
    hours = [[DRIFT], [DRIFT, finding("score")], [UNIT_BUG], [DRIFT], [UNIT_BUG], [UNIT_BUG, nulls]]

    steps = walk(hours, incidents={"investigate_after": "1d"})

    assert events(steps) == [(0, "opened"), (2, "escalated"), (5, "escalated")]


def test_acknowledgement_outlasts_persistence_but_not_a_turn_for_the_worse():
    standing = Standing(walk([[DRIFT]])[0].standing.incident.changed(acknowledged_by="ada"))

    steps = walk([[DRIFT], [DRIFT.model_copy(update={"severity": Severity.CRITICAL})]], standing, first=5)

    assert [step.standing.incident.acknowledged_by for step in steps] == ["ada", None]


def test_outage_hides_the_drift_that_began_with_it_and_nothing_else():
    caused, fault = finding("classifier", since=1), finding("missing", "age", since=1, data_fault=True)

    (step,) = walk([[OUTAGE, DRIFT, caused, fault]], first=2)

    assert step.result.findings == (OUTAGE, DRIFT, fault)
    assert "outage" in step.result.notes[0]


def test_lasting_loss_retrains_only_with_a_retrain_section():
    assert responses(walk([[LOSS]] * 4, retrain={})) == ["alert"] * 3 + ["retrain"]
    assert responses(walk([[LOSS]] * 4))[-1] == "investigate"
    assert responses(walk([[LOSS]] * 4, retrain={"on_loss": False}))[-1] == "investigate"


def test_drift_alone_never_retrains():
    assert "retrain" not in responses(walk([[DRIFT]] * 50, retrain={}))


def test_loss_under_a_data_fault_never_retrains():
    assert "retrain" not in responses(walk([[UNIT_BUG, LOSS]] * 2 + [[LOSS]] * 50, retrain={}))


def test_late_labels_of_a_past_data_fault_do_not_retrain_but_a_loss_that_outlasts_them_does():
    steps = walk([[UNIT_BUG]] + [[]] * 47 + [[LOSS]] * 30, retrain={}, labels={"matures_after": "2d"})

    assert responses(steps).index("retrain") == 72


def test_failed_release_rolls_back():
    assert responses(walk([[finding("release"), LOSS]], retrain={})) == ["rollback"]


def test_incident_with_a_verdict_is_not_investigated_again():
    steps = walk([[DRIFT, LOSS]] * 5, after_verdict(Verdict.CONCEPT_SHIFT, [DRIFT]), first=1)

    assert responses(steps) == ["alert"] * 5
    assert events(steps) == []


def test_trouble_that_the_verdict_does_not_explain_opens_another_incident():
    (step,) = walk([[DRIFT, UNIT_BUG]], after_verdict(Verdict.FALSE_ALARM, [DRIFT]), first=1)

    old, new = step.changes
    assert (old.event, old.incident.resolved_at) == ("replaced", at(1))
    assert (new.event, new.incident.verdict) == ("opened", None)


FINDINGS = st.builds(
    finding,
    st.sampled_from(Signal),
    st.sampled_from([None, "age"]),
    severity=st.sampled_from(Severity),
    data_fault=st.booleans(),
)


@given(st.lists(st.lists(FINDINGS, max_size=3), max_size=20))
def test_response_is_none_exactly_without_findings_and_findings_have_an_open_incident(hours):
    for findings, step in zip(hours, walk(hours, retrain={}), strict=True):
        assert (step.result.response is Response.NONE) == (not step.result.findings) == (not findings)
        assert not findings or step.standing.incident.findings == step.result.findings
