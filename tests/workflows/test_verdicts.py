from concurrent.futures import ThreadPoolExecutor

import pytest

from monitoring.domain.errors import InputError, RefusedError
from monitoring.domain.incidents import Verdict
from monitoring.domain.windows import Span
from monitoring.policy.normals import NEW_VERSION
from monitoring.store import incidents, references, retrainings
from monitoring.workflows.on_call.incidents import acknowledge, investigate, resolve, silence, silence_monitor
from monitoring.workflows.on_call.verdicts import give_verdict
from tests.support.postgres import execute
from tests.support.spine import Shop, at, in_cents, older, shop_log

LABELLED = {"score": "score", "label": "fraud", "labelled_at": "labelled_at"}


def alarmed(engine, tmp_path, log, **settings):
    """A shop that has been run up to the window that opens its first incident."""
    shop = Shop(engine, tmp_path, log, **settings)
    shop.hour = next(hour for hour in range(12) if shop.run(hour).result.findings)
    return shop


@pytest.fixture
def drifting(engine, tmp_path):
    """Its drift is only a warning."""
    return alarmed(engine, tmp_path, older(shop_log(hours=24), 1))


def what_was_said(shop):
    return [message.title.split(": ")[1] for message in shop.messages()]


def audited(database_url):
    return execute(database_url, "SELECT actor, action FROM spia.audit WHERE actor <> 'spia' ORDER BY id")


def test_incident_notifies_when_it_opens_escalates_and_recovers(engine, tmp_path):
    shop = Shop(engine, tmp_path, older(shop_log(hours=20), 1, 6))

    shop.run_each(0, 19)

    assert what_was_said(shop) == ["incident 1 opened", "incident 1 escalated", "incident 1 recovered"]
    assert shop.incidents()[0].since == at(1)


def test_acknowledged_incident_does_not_notify_for_persisting(drifting, database_url):
    for _ in range(2):
        acknowledge(drifting.engine, 1, "ada")

    assert drifting.run(drifting.hour + 4).result.response == "investigate"
    assert what_was_said(drifting) == ["incident 1 opened"]
    assert audited(database_url) == [("ada", "acknowledged")]


@pytest.mark.parametrize(("action", "target"), [(silence, 1), (silence_monitor, "shop")])
def test_silence_holds_messages_back_and_ends_with_one_reminder(drifting, action, target):
    action(drifting.engine, target, at(drifting.hour + 6), "ada")

    drifting.run(drifting.hour + 4)
    assert what_was_said(drifting) == ["incident 1 opened"]

    drifting.run_each(drifting.hour + 5, drifting.hour + 6)
    assert what_was_said(drifting) == ["incident 1 opened", "incident 1 is still open"]


def test_incident_resolved_too_early_is_followed_by_another(drifting):
    silence(drifting.engine, 1, at(99), "ada")
    for _ in range(2):
        resolve(drifting.engine, 1, "ada")

    drifting.run(drifting.hour + 1)

    assert what_was_said(drifting) == ["incident 1 opened", "incident 1 resolved", "incident 2 opened"]
    with pytest.raises(RefusedError, match="already resolved"):
        acknowledge(drifting.engine, 1, "ada")


def test_investigation_can_be_opened_by_hand(drifting):
    assert not drifting.incidents()[0].awaits_verdict

    investigate(drifting.engine, "shop", "ada")
    drifting.run(drifting.hour + 1)

    assert drifting.incidents()[0].awaits_verdict


def test_concept_shift_requests_one_retraining_however_often_it_is_said(drifting, database_url):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: give_verdict(drifting.engine, 1, Verdict.CONCEPT_SHIFT, "ada"), range(3)))

    assert len(drifting.read(retrainings.list_retrainings)) == 1
    assert audited(database_url) == [("ada", "gave a verdict"), ("ada", "requested")]


def test_verdict_changes_only_when_overruled_and_takes_its_effect_with_it(drifting):
    give_verdict(drifting.engine, 1, Verdict.BENIGN, "ada")
    with pytest.raises(RefusedError, match=r"benign from ada.*--overrule"):
        give_verdict(drifting.engine, 1, Verdict.FALSE_ALARM, "bob")

    give_verdict(drifting.engine, 1, Verdict.FALSE_ALARM, "bob", overrule=True)

    assert drifting.run(drifting.hour + 4).result.findings


def test_note_that_is_too_long_is_refused_and_nothing_changes(drifting):
    with pytest.raises(InputError, match="at most 10,000 characters"):
        give_verdict(drifting.engine, 1, Verdict.BENIGN, "ada", "x" * 10_001)

    assert drifting.incidents()[0].verdict is None


def test_pipeline_bug_keeps_its_windows_out_of_the_next_reference(engine, tmp_path, database_url):
    shop = alarmed(engine, tmp_path, in_cents(shop_log(), 2, 3))
    shop.run(3)
    resolve(engine, 1, "ada")

    give_verdict(engine, 1, Verdict.PIPELINE_BUG, "ada")
    shop.edit(reference={"start": at(-4), "end": at(4)})
    shop.run(4)

    assert shop.read(incidents.quarantined) == [Span(at(2), at(4))]
    assert execute(database_url, "SELECT rows FROM spia.reference_versions ORDER BY id")[-1] == (6 * 200,)


def test_benign_is_quiet_at_once_still_sees_other_faults_and_relearns_later(engine, tmp_path):
    log = in_cents(older(shop_log(hours=24), 1), 22)
    shop = alarmed(engine, tmp_path, log, incidents={"relearn_after": "12h"})
    old = shop.history()[0].reference

    give_verdict(engine, 1, Verdict.BENIGN, "ada")
    waiting, learned = shop.run(13).result, shop.run(14).result
    broken = shop.run(22).result

    assert not any(result.findings for result in shop.history()[shop.hour + 1 : 22])
    assert (waiting.reference, "expected since incident 1" in waiting.notes[-1]) == (old, True)
    assert learned.reference != old
    assert learned.columns["age"].ks < 0.15 < waiting.columns["age"].ks
    assert broken.findings[0].column == "amount"


def test_new_normal_outlives_other_settings_but_not_a_reference_chosen_by_hand(engine, tmp_path):
    shop = alarmed(engine, tmp_path, older(shop_log(hours=18), 1), incidents={"relearn_after": "12h"})
    give_verdict(engine, 1, Verdict.BENIGN, "ada")
    learned = [shop.run(hour).result for hour in (13, 14)][-1]

    shop.edit(false_alarms_per_month=0.5)
    tuned = shop.run(15).result
    shop.edit(reference={"start": at(-20), "end": at(0)})
    chosen = shop.run(17).result

    assert tuned.reference != learned.reference
    assert tuned.columns["age"].ks < 0.15
    assert chosen.findings[0].column == "age"


def test_rollback_brings_back_the_reference_from_before_the_promotion(engine, tmp_path):
    log = shop_log(hours=16)
    log.loc[log.hour.between(1, 9), "score"] **= 0.3
    shop = Shop(engine, tmp_path, log, columns={"score": "score"}, incidents={"relearn_after": "6h"})
    shop.run(0)
    with engine.begin() as connection:
        references.accept(connection, "shop", "release 1", at(1), NEW_VERSION)
    shop.run(7)
    shop.run(9)

    with engine.begin() as connection:
        references.withdraw(connection, "shop", "release 1")
    shop.run(15)

    history = shop.history()
    assert [result.reference == history[0].reference for result in history] == [True] * 8 + [False] * 2 + [
        True
    ] * 6
    assert shop.incidents() == []


@pytest.mark.parametrize(("unit_bug", "requests"), [(False, 1), (True, 0)])
def test_confirmed_loss_retrains_once_unless_the_data_is_at_fault(engine, tmp_path, unit_bug, requests):
    log = shop_log()
    log.loc[log.hour >= 0, "fraud"] = 1 - log.fraud
    shop = Shop(engine, tmp_path, in_cents(log, 0) if unit_bug else log, columns=LABELLED, retrain={})

    outcomes = [shop.run(hour) for hour in (9, 9, 10)]

    assert "quality" in {finding.signal for finding in outcomes[0].result.findings}
    assert sum(outcome.retraining_requested for outcome in outcomes) == requests
    assert len(shop.read(retrainings.list_retrainings)) == requests
