import pytest


@pytest.mark.parametrize(("approval", "stage"), [(True, "approval"), (False, "canary")])
def test_approval_says_whether_a_person_stands_between_shadow_and_canary(shop_with, approval, stage):
    shop = shop_with(release={"approval": approval})
    shop.offer()

    assert shop.step().stage == stage


def test_the_cost_of_a_false_positive_can_outweigh_that_of_a_miss(shop_with):
    shop = shop_with(labels={"costs": {"false_negative": 50, "false_positive": 2_500}})
    shop.offer(noise=1, bias=3)

    assert shop.step().stage == "failed"


def test_the_ab_test_counts_the_declared_unit_and_not_the_requests(shop_with):
    # The column has two values, so there are two units, and both arms serve each.
    shop = shop_with(release={"ab_test": True, "steps": [0.25]}, columns={"unit": "control"})
    shop.reach("ab_test", conversion=0.4)

    release = shop.step()

    assert release.stage == "ab_test"
    assert "both" in release.reason
