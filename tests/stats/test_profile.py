import numpy as np
import pyarrow as pa
import pytest

from monitoring.domain.arrays import pack, unpack
from monitoring.domain.columns import Status
from monitoring.sources.features import as_features
from monitoring.stats.categorical import KNOWN_LEVELS, CategoricalProfile
from monitoring.stats.classifier import classifier_test
from monitoring.stats.numeric import EXACT_ROWS
from monitoring.stats.profile import Profile, build_profile, measure_column
from tests.support.tables import mixed, sample


def results(profile, frame):
    window = as_features(frame)
    present = dict(zip(window.column_names, window.columns, strict=True))
    return {
        name: measure_column(column, present.get(name)).result for name, column in profile.columns.items()
    }


def text(levels):
    return pa.chunked_array([levels], pa.string())


def test_a_stored_profile_gives_the_same_results():
    profile, window = build_profile(as_features(mixed(0, 1_000))), mixed(1, 200)

    stored = unpack(Profile, pack(profile))

    assert results(stored, window) == results(profile, window)
    assert classifier_test(stored.sample, sample(window)) == classifier_test(profile.sample, sample(window))


def test_values_beyond_the_reference_land_in_the_open_bin_after_storage():
    random = np.random.default_rng(0)
    profile = unpack(Profile, pack(build_profile(pa.table({"x": random.random(1_000)}))))

    bins = results(profile, {"x": np.r_[random.random(600), np.full(400, 50.0)]})["x"].bins

    assert sum(bins) == 1_000
    assert bins[-1] >= 400


def test_a_sensitive_column_shows_no_value_and_stores_no_level():
    frame = {"name": ["Ada Lovelace", "Mary Somerville"] * 50, "salary": [77777.0, 88888.0] * 50}
    profile = build_profile(as_features(frame), sensitive=["name", "salary"])

    found = results(profile, {"name": ["Ada Lovelace", "Emmy Noether"], "salary": [77777.0, 99999.0]})

    shown = repr([found, [column.summary for column in profile.columns.values()]])
    assert not any(value in shown for value in ("Ada", "Emmy", "77777", "99999"))
    assert b"Lovelace" not in pack(profile)
    assert found["name"].new_category_rate == 0.5


def test_a_rare_level_is_pooled_but_not_taken_for_new():
    profile = CategoricalProfile.of(text(["common"] * 1_000 + [f"rare{i}" for i in range(3_000)]))

    measured = profile.measure(text(["common", "rare7", "never", "never", None]))

    assert measured.result.bins == (1, 3)
    assert measured.result.new_categories == {"never": 0.5}
    assert measured.result.missing_rate == 0.2
    assert measured.unseen == {"never": 2}
    assert measured.counts[profile.positions["rare7"]] == 1


def test_the_expected_share_of_new_levels_matches_a_healthy_window():
    profile = build_profile(as_features(mixed(0, 5_000)))

    rate = results(profile, mixed(1, 5_000))["merchant"].new_category_rate

    assert rate == pytest.approx(profile.columns["merchant"].expected_new_rate, abs=0.02)
    assert rate > 0.05


def test_what_the_profile_leaves_out_is_disclosed():
    rows = np.arange(EXACT_ROWS + 1)

    thinned, capped = build_profile(
        pa.table({"x": rows / 2, "y": (rows % (KNOWN_LEVELS + 1)).astype(str)})
    ).notes

    assert "200,000 evenly spaced quantiles" in thinned
    assert "y has over 10,000 categories" in capped


def test_a_lost_or_retyped_column_does_not_stop_the_others():
    profile = build_profile(as_features(mixed(0, 100)))
    window = mixed(1, 100).drop(columns="age").assign(amount="lots", channel=None)

    statuses = {name: result.status for name, result in results(profile, window).items()}

    assert [statuses[name] for name in ("age", "amount", "channel", "items")] == [
        Status.ABSENT,
        Status.TYPE_CHANGED,
        Status.EMPTY,
        Status.OK,
    ]


def test_a_column_of_nothing_but_malformed_values_has_changed_type():
    profile = build_profile(pa.table({"x": [1.0, 2.0]}))

    result = measure_column(profile.columns["x"], pa.chunked_array([pa.nulls(3, pa.float64())]), 3).result

    assert (result.status, result.malformed) == (Status.TYPE_CHANGED, 3)


def test_one_malformed_value_in_a_window_of_one_row_is_no_change_of_type():
    profile = build_profile(pa.table({"x": [1.0, 2.0]}))

    result = measure_column(profile.columns["x"], pa.chunked_array([pa.nulls(1, pa.float64())]), 1).result

    assert (result.status, result.malformed, result.missing_rate) == (Status.EMPTY, 1, 1)
