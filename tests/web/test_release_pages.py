import re

import pytest

from monitoring.web.pages.releases import gates
from monitoring.workflows.releases.rollback import roll_back
from monitoring.workflows.releases.starting import promote
from monitoring.workflows.versions.registry import add_external
from tests.support.releases import Shop
from tests.support.web import charts_of, text_of


@pytest.fixture
def served(engine, database_url, monkeypatch):
    return Shop(engine, database_url, monkeypatch)


def road(release, now):
    return [gate.state for gate in gates(release, now)]


def test_a_release_shows_its_evidence_and_is_approved_with_a_button(ada, served):
    waiting = served.reach("approval")
    table = waiting.looks[0].result.table
    before = text_of(ada.get("releases/1").text)

    after = text_of(ada.post("releases/1/approve", data={"note": "looks good"}).text)

    assert f"All rows {table.only_challenger:,} {table.only_champion:,}" in before
    assert "v2 serves 25% of the traffic" in before
    assert (served.release().approved_by, served.routing()) == ("ada", ("v1", "v2", 0.25))
    assert "looks good" in after
    assert "Roll back to v1" in after


def test_a_second_click_on_roll_back_does_not_undo_a_second_version(ada, served):
    served.reach("promoted")
    revision = re.search(r'name="revision" value="(\d+)"', ada.get("monitors/shop/versions").text)[1]
    evidence = text_of(ada.get("releases/1").text)

    first, second = (ada.post("monitors/shop/rollback", data={"revision": revision}) for _ in range(2))

    assert "Error rate p99, ms v1" in evidence
    assert (first.status_code, second.status_code, served.routing()[0]) == (200, 409, "v1")
    assert "has changed since you saw it" in second.text
    assert road(served.release(), served.now) == ["passed"] * 4 + ["stopped"]


def test_the_road_shows_where_a_release_stands_and_where_it_stopped(ada, served):
    canary = served.reach("canary", errors=0.2)
    halfway = canary.since + canary.plan.steps[0].expected / 2
    failed = served.step()
    served.reach("shadow", "v3")
    ada.post("releases/2/reject")

    assert road(canary, halfway) == ["passed", "passed", "open", "ahead", "ahead"]
    assert gates(canary, halfway)[2].progress == pytest.approx(0.5)
    assert road(failed, served.now) == ["passed", "passed", "stopped", "ahead", "ahead"]
    assert road(served.release(2), served.now) == ["stopped", *["ahead"] * 4]


def test_a_promotion_and_its_rollback_are_marked_on_the_charts(ada, shop, engine):
    for version in ("v1", "v2"):
        add_external(engine, shop.monitor, version, "ada")
        promoted = promote(engine, shop.monitor, version, "ada")
    roll_back(engine, "shop", "ada")

    marks = charts_of(ada.get("monitors/shop").text)["Requests in a window"]["marks"]

    assert [label for _, label in marks] == ["v1 live", "v2 live", "v2 out"]
    assert marks[1][0] == promoted.promoted_at.timestamp()
