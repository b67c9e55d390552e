import numpy as np
import pytest

from monitoring.store import monitors, references
from tests.support.spine import at, shop_monitor


@pytest.mark.parametrize("size", [1, 1 << 20, (2 << 20) + 1])
def test_packed_reference_comes_back_whole_whatever_its_size(engine, size):
    packed = np.random.default_rng(0).bytes(size)
    facts = dict.fromkeys(("name", "key", "section"), "") | {"features": [], "columns": {}, "notes": []}

    with engine.begin() as connection:
        monitors.register(connection, shop_monitor(), at(0))
        version = references.add(connection, "shop", packed, as_of=at(0), rows=1, **facts)

        assert references.read_packed(connection, version.id) == packed
