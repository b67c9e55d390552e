import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from monitoring.domain.releases import Route
from monitoring.serving.assignment import assign, bucket
from tests.support.postgres import execute

MANUAL = (Path(__file__).parents[2] / "docs/serving.md").read_text()
UNITS = [str(unit) for unit in range(20_000)]


def route(**fields):
    return Route(monitor="shop", champion="a", challenger="b", changed_at=datetime.now(UTC), **fields)


def challenged(**fields):
    routing = route(**fields)
    return {unit for unit in UNITS if assign(routing, unit).version == "b"}


def test_the_hash_has_the_documented_values_in_python_and_in_sql(database_url):
    vectors = re.findall(r"^\| `(.+)` \| `(.+)` \| `([0-9a-f]{8})` \|", MANUAL, re.MULTILINE)
    query = re.search(r"```sql\n(SELECT \('x'.*?)```", MANUAL, re.DOTALL)[1]

    assert len(vectors) == 5
    for salt, unit, digits in vectors:
        assert bucket(salt, unit) == int(digits, 16) / 2**32
        bound = query.replace(":salt", "%s").replace(":unit", "%s")
        assert execute(database_url, bound, (salt, unit)) == [(bucket(salt, unit),)]


def test_raising_the_share_moves_nobody_back():
    none, few, more = (challenged(salt="r1", share=share) for share in (0, 0.1, 0.25))

    assert none == set()
    assert few < more
    assert [len(few), len(more)] == pytest.approx([2_000, 5_000], rel=0.06)


def test_each_release_draws_afresh_but_the_control_slice_stays():
    first, second = (challenged(salt=salt, share=0.25) for salt in ("r1", "r2"))
    routes = [route(salt=salt, control_share=0.1) for salt in ("r1", "r2")]
    control, later = ({unit for unit in UNITS if assign(routing, unit).control} for routing in routes)

    assert control == later
    assert [len(first & second), len(first & control)] == pytest.approx([1_250, 500], rel=0.12)
