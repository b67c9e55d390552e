import pytest

from monitoring.domain.normals import NewNormal
from monitoring.domain.windows import Span
from monitoring.policy.normals import NEW_VERSION, accepted_by_verdict, hold_back, span_to_learn
from tests.support.spine import at, finding, result_of, shop_monitor


def normal(accepted=()):
    return NewNormal(id=1, cause="incident 1", since=at(0.5), accepted=accepted)


@pytest.mark.parametrize(
    ("later", "alarms"),
    [
        (finding("distribution", "age"), False),
        (finding("tail", "age"), False),
        (finding("classifier"), False),
        (finding("distribution", "age", data_fault=True), True),
        (finding("missing", "age"), True),
        (finding("distribution", "amount"), True),
        (finding("quality"), True),
        (finding("volume"), True),
    ],
)
def test_benign_shift_holds_back_itself_and_its_effects_only(later, alarms):
    accepted = accepted_by_verdict([finding("distribution", "age")])

    result = hold_back(result_of(5, later), [normal(accepted)])

    assert bool(result.findings) is alarms
    assert bool(result.notes) is not alarms


def test_accepted_change_in_traffic_does_not_hide_an_outage():
    growth, outage = finding("volume"), finding("volume", severity="critical")
    mild, severe = ([normal(accepted_by_verdict([accepted]))] for accepted in (growth, outage))

    assert not hold_back(result_of(5, growth), mild).findings
    assert hold_back(result_of(5, outage), mild).findings
    assert hold_back(result_of(5, outage, rows=0), severe).findings


def test_promotion_holds_back_scores_from_then_on_and_never_inputs():
    score, drift = finding("score"), finding("distribution", "age")

    assert hold_back(result_of(0, score, drift), [normal(NEW_VERSION)]).findings == (drift,)
    assert hold_back(result_of(-1, score), [normal(NEW_VERSION)]).findings == (score,)


def test_reference_is_learned_when_old_enough_and_when_full():
    monitor = shop_monitor(incidents={"relearn_after": "6h"})
    learned, learned_at = {}, None

    for hour in range(100):
        if span := span_to_learn(monitor, normal().since, learned_at, at(hour)):
            learned[hour], learned_at = span, at(hour)

    assert learned == {7: Span(at(1), at(7)), 25: Span(at(1), at(25))}
