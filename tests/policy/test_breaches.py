import pytest

from monitoring.domain.columns import ColumnResult
from monitoring.domain.settings.limits import ColumnLimits
from monitoring.policy.alarms.breaches import breaches
from tests.support.spine import LIVE

MEASURED = {"ks": 0.1, "psi": 0.2, "wasserstein": 30.0, "wasserstein_normed": 0.4, "missing_rate": 0.5}


@pytest.mark.parametrize("measure", ColumnLimits.model_fields)
def test_each_limit_holds_its_own_measure(measure):
    columns = {"amount": ColumnResult(kind="numeric", status="ok", **MEASURED)}

    def over(limit):
        alarms = breaches(columns, [], {"amount": ColumnLimits(**{measure: limit})}, LIVE, [])
        return [(alarm.column, alarm.detail) for alarm in alarms]

    assert over(MEASURED[measure]) == []
    assert over(MEASURED[measure] - 0.01) == [("amount", measure)]
