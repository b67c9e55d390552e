import pandas as pd
import pytest

from monitoring.policy.alarms.instruments import MOST_ROWS, SAMPLED_ROWS
from tests.support.spine import Shop, shop_log


@pytest.mark.parametrize(("rows", "measured"), [(MOST_ROWS, MOST_ROWS), (MOST_ROWS + 1, SAMPLED_ROWS)])
def test_window_past_the_limit_is_measured_on_a_sample_and_says_so(engine, tmp_path, rows, measured):
    log = shop_log(hours=1)
    flood = log[log.hour == 0].sample(rows, replace=True, random_state=0)

    result = Shop(engine, tmp_path, pd.concat([log[log.hour < 0], flood])).run(0).result

    assert (result.rows, result.columns["age"].count) == (rows, measured)
    assert ("seeded sample of 100,000 of 500,001 rows" in " ".join(result.notes)) == (measured < rows)
