from concurrent.futures import ThreadPoolExecutor

import pytest

from monitoring.domain.errors import InputError, RefusedError
from monitoring.domain.findings import Severity
from monitoring.domain.incidents import Verdict
from monitoring.policy.normals import NEW_VERSION
from monitoring.store import outbox, references, retrainings
from monitoring.workflows.on_call.incidents import acknowledge, investigate, resolve, silence, silence_monitor
from monitoring.workflows.on_call.status import statuses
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


@pytest.mark.parametrize(("silenced_at", "said"), [(0, []), (4, ["opened", "recovered"])])
def test_recovery_gets_through_a_monitors_silence_if_the_opening_did(engine, tmp_path, silenced_at, said):
    shop = Shop(engine, tmp_path, in_cents(shop_log(hours=16), 4, 5))
    shop.run_each(0, silenced_at)
    silence_monitor(engine, "shop", at(99), "ada")

    shop.run_each(silenced_at + 1, 15)

    assert not shop.incidents()[0].is_open
    assert what_was_said(shop) == [f"incident 1 {event}" for event in said]


def test_resolving_by_hand_closes_the_alert_in_a_silence_too(drifting):
    silence_monitor(drifting.engine, "shop", at(24 * 365 * 50), "ada")

    resolve(drifting.engine, 1, "ada")
    drifting.run(drifting.hour + 1)
    resolve(drifting.engine, 2, "ada")

    assert what_was_said(drifting) == ["incident 1 opened", "incident 1 resolved"]


def test_the_end_of_a_warning_closes_the_page_of_the_critical_incident_before_it(drifting):
    (opened,) = drifting.messages()
    paged = opened.model_copy(update={"key": "earlier", "severity": Severity.CRITICAL})
    with drifting.engine.begin() as connection:
        outbox.queue(connection, "shop", paged)

    resolve(drifting.engine, 1, "ada")

    assert (opened.severity, drifting.messages()[-1].severity) == ("warning", "critical")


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


@pytest.mark.parametrize(
    ("verdict", "hours"), [(Verdict.PIPELINE_BUG, 6), (None, 6), (Verdict.FALSE_ALARM, 8)]
)
def test_data_fault_stays_out_of_the_next_reference_unless_cleared(
    engine, tmp_path, database_url, verdict, hours
):
    shop = alarmed(engine, tmp_path, in_cents(shop_log(), 2, 3))
    shop.run(3)
    resolve(engine, 1, "ada")

    if verdict:
        give_verdict(engine, 1, verdict, "ada")
    shop.edit(reference={"start": at(-4), "end": at(4)})
    shop.run(4)

    assert execute(database_url, "SELECT rows FROM spia.reference_versions ORDER BY id")[-1] == (hours * 200,)


def test_reference_that_lies_in_a_data_fault_is_refused_with_the_cause(engine, tmp_path):
    shop = alarmed(engine, tmp_path, in_cents(shop_log(), 2))
    shop.run(5)
    shop.edit(reference={"start": at(2), "end": at(6)})

    with pytest.raises(InputError, match="data faults are left out"):
        shop.run(6)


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


def test_quality_alarm_that_rests_says_so_and_tells_once_when_an_incident_prolongs_it(engine, tmp_path):
    log = in_cents(shop_log(hours=20), 4, 9)
    shop = Shop(engine, tmp_path, log, columns=LABELLED, incidents={"relearn_after": "6h"})
    shop.run(0)
    with engine.begin() as connection:
        references.accept(connection, "shop", "release 1", at(1), NEW_VERSION)

    def after(hour):
        result = shop.run(hour).result
        with engine.connect() as connection:
            (status,) = statuses(connection, result.end)
        assert set(status.warnings) <= set(result.notes)
        told = what_was_said(shop).count("a loss of quality would not alarm")
        return result.quality_rest and result.quality_rest.cause, status.warnings, told

    rests = "the quality alarm rests since release 1, until a new reference is learned"
    blocked = f"{rests}, which cannot be while incident 1 is open"
    assert after(2) == ("release 1", [rests], 0)
    assert after(7) == ("release 1", [blocked], 0)
    assert after(8) == after(9) == ("release 1", [blocked], 1)
    shop.run(18)
    assert after(19) == (None, [], 1)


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
