import pytest
import yaml

from monitoring.domain.errors import SpiaError
from monitoring.policy.normals import NEW_VERSION
from monitoring.store import incidents, monitors, references
from monitoring.workflows.on_call.incidents import retire_monitor
from tests.support.spine import Shop, at, finding, in_cents, older, shop_log, shop_settings
from tests.support.web import MARKUP, charts_of, text_of


def test_an_empty_fleet_says_what_to_do(ada):
    assert "spia init" in text_of(ada.get("").text)


def test_the_fleet_is_loud_about_a_monitor_that_is_stale_or_cannot_run(ada, shop, engine):
    with engine.begin() as connection:
        monitors.change(connection, "shop", stale_at=at(24 * 365 * 50))
    alarming = text_of(ada.get("").text)
    shop.run(6)
    stale = text_of(ada.get("").text)
    shop.log_file.unlink()
    with pytest.raises(SpiaError):
        shop.run(7)

    assert "1 model alarming" in alarming
    assert "amount is about" in alarming
    assert "1 model not being watched" in stale
    assert "2 Mar 2026, 08:00 CET" in stale
    assert "Cannot run" in text_of(ada.get("").text)
    assert "log.parquet" in text_of(ada.get("monitors/shop").text)


def test_a_monitor_that_has_never_run_is_listed_and_is_not_healthy(ada, spia_home):
    (spia_home / "monitors").mkdir()
    (spia_home / "monitors/shop.yaml").write_text(yaml.safe_dump(shop_settings({"file": "log.parquet"})))

    assert "0 of 1 model known to be healthy" in text_of(ada.get("").text)
    assert "Unpause or trigger that DAG" in text_of(ada.get("monitors/shop").text)
    (spia_home / "monitors/shop.yaml").write_text("name: shop\nsauce: {}")
    assert "did you mean 'source'" in text_of(ada.get("").text)


def test_a_retired_monitor_leaves_the_fleet_but_keeps_its_pages(ada, shop, engine):
    retire_monitor(engine, "shop", "ada")

    assert "shop" not in text_of(ada.get("").text)
    assert "shop Retired" in text_of(ada.get("monitors/shop").text)
    assert "amount is about" in text_of(ada.get("incidents/1").text)


def test_the_model_page_draws_what_was_stored(ada, shop):
    page = ada.get("monitors/shop").text
    charts, history = charts_of(page), shop.history()

    heat = charts["Heat map of columns over time"]
    assert (heat["names"][0], heat["rows"][0][3:], heat["zone"]) == ("amount", "333", "Europe/Rome")
    assert charts["Requests in a window"]["series"][0]["values"] == [result.rows for result in history]
    realised, estimated = (series["values"] for series in charts["ROC AUC"]["series"])
    assert realised == pytest.approx([result.quality.auc for result in history], rel=1e-4)
    assert estimated == pytest.approx([result.quality.estimated.auc for result in history], rel=1e-4)
    assert charts["amount: KS"]["series"][0]["values"] == pytest.approx(
        [result.columns["amount"].ks for result in history], rel=1e-4
    )
    assert charts["CUSUM of amount: KS"]["marks"] == [[at(3).timestamp(), "change"]]
    web = [result.quality.segments["channel"]["web"] for result in history]
    labelled = sum(one.labelled for one in web)
    assert f"channel web {sum(one.rows for one in web)} {labelled}" in text_of(page)
    assert f"{sum(one.auc * one.labelled for one in web) / labelled:.3f}" in text_of(page)


def test_the_period_and_the_column_can_be_chosen(ada, shop):
    def drawn(**query):
        return charts_of(ada.get("monitors/shop", params=query).text)

    assert drawn(period="2h")["Requests in a window"]["x"] == [at(4).timestamp(), at(5).timestamp()]
    assert "age: KS" in drawn(column="age")
    assert "Rows" in drawn(column="")
    assert "no results in this period" in ada.get("monitors/shop", params={"until": "2026-03-01"}).text


def test_an_empty_window_is_not_drawn_as_quiet(ada, engine, tmp_path):
    log = shop_log()
    Shop(engine, tmp_path, log[log.hour != 1]).run(2)

    rows = charts_of(ada.get("monitors/shop").text)["Heat map of columns over time"]["rows"]

    assert {(row[0] == " ", row[1] == " ") for row in rows} == {(False, True)}


def test_an_incident_says_what_changed_since_when_whether_it_hurts_and_what_to_do(ada, shop):
    page = ada.get("incidents/1").text

    for answer in (
        "Distribution in amount",
        "2 Mar 2026, 04:00 CET",
        "scored bad data",
        "Mend the pipeline",
    ):
        assert answer in text_of(page)
    expected, current = (series["values"] for series in charts_of(page)["Distribution of amount"]["series"])
    assert (expected[-1], current[-1]) == (pytest.approx(0.1, abs=0.01), 1)


def test_an_incident_leads_with_the_broken_column_and_not_with_the_loss_that_it_causes(ada, shop, engine):
    (incident,) = shop.incidents()
    findings = (finding("quality"), *incident.findings)
    with engine.begin() as connection:
        incidents.save(connection, incident.changed(findings=findings, peak=None))

    assert "What changed Distribution in amount" in text_of(ada.get("incidents/1").text)


def test_drift_without_labels_is_not_called_harmless(ada, engine, tmp_path):
    Shop(engine, tmp_path, older(shop_log(), 1)).run(4)

    assert "Does it hurt? Not known yet" in text_of(ada.get("incidents/1").text)


def test_an_outage_points_at_the_service_and_not_at_the_columns(ada, engine, tmp_path):
    log = shop_log()
    Shop(engine, tmp_path, log[log.hour < 2]).run(3)

    page = ada.get("incidents/1").text

    assert "What to do Look at the service" in text_of(page)
    assert charts_of(page)["Requests in a window"]["series"][0]["values"] == [200, 200, 0, 0]


def test_an_outage_after_a_pipeline_bug_is_not_explained_by_it(ada, engine, tmp_path):
    log = in_cents(shop_log(), 1, 2)
    shop = Shop(engine, tmp_path, log[log.hour < 5])
    shop.run(2)
    ada.post("incidents/1/verdict", data={"verdict": "pipeline_bug"})

    shop.run(7)

    page = text_of(ada.get("incidents/1").text)
    assert "What to do Look at the service" in page
    assert "Earlier: data fault" in page
    assert "mend the pipeline" not in page + shop.messages()[-1].body


def test_what_was_not_measured_is_not_shown_as_none(ada, shop):
    measured = ada.get("monitors/shop").text
    shop.write(shop_log(hours=6).assign(version="v1"))
    shop.run(6)

    assert "Columns alarming 1 of 3" in text_of(measured)
    assert "Columns alarming Unknown" in text_of(ada.get("monitors/shop").text)
    assert [series["label"] for series in charts_of(measured)["Downtime"]["series"]] == ["Downtime"]


def test_a_quality_alarm_that_rests_is_said_on_every_overview(ada, shop, engine):
    with engine.begin() as connection:
        references.accept(connection, "shop", "release 1", at(6), NEW_VERSION)
    shop.run(6)

    for page in ("", "monitors/shop"):
        assert "The quality alarm rests since release 1" in text_of(ada.get(page).text)
    assert 'spia_quality_alarm_resting{monitor="shop"} 1' in ada.get("metrics").text


def test_a_past_incident_shows_its_worst_window_and_outlives_its_details(ada, engine, tmp_path):
    shop = Shop(engine, tmp_path, in_cents(shop_log(), 1, 2))
    shop.run(9)
    page = ada.get("incidents/1").text
    shop.edit(keep_details="2h")
    shop.run(10)

    assert "Resolved" in text_of(page)
    assert "Its windows stay out of training and references, unless" in text_of(page)
    assert charts_of(page)["Distribution of amount"]["series"][1]["values"][-1] == 1
    assert "were deleted" in text_of(ada.get("incidents/1").text)
    assert "amount is about" in text_of(ada.get("monitors/shop/incidents").text)


def test_the_buttons_acknowledge_silence_and_give_the_verdict_in_the_visitors_name(ada, shop):
    ada.post("incidents/1/acknowledge")
    ada.post("incidents/1/silence", data={"duration": "4h"})
    ada.post("incidents/1/verdict", data={"verdict": "false_alarm"})
    late = ada.post("incidents/1/verdict", data={"verdict": "benign"})
    page = ada.post(
        "incidents/1/verdict", data={"verdict": "pipeline_bug", "overrule": "true", "note": "cents"}
    )

    (incident,) = shop.incidents()
    assert (late.status_code, "false_alarm" in late.text) == (409, True)
    assert (incident.acknowledged_by, incident.verdict, incident.note) == ("ada", "pipeline_bug", "cents")
    for event in ("Silenced until", "Gave a verdict : false alarm", "Gave a verdict : pipeline bug"):
        assert event in text_of(page.text)


def test_bad_input_is_explained_and_changes_nothing(ada, shop):
    before = shop.incidents()
    answers = [
        (400, "is not a duration", ada.get("monitors/shop?period=soon")),
        (400, "at most 12,000 windows", ada.get("monitors/shop?period=999w")),
        (400, "until", ada.get("monitors/shop?until=9999-12-31")),
        (404, "does not exist", ada.get(f"incidents/{10**30}")),
        (404, "does not exist", ada.get("monitors/a%00b")),
        (404, "does not exist", ada.get("monitors/shop/versions/%00")),
        (400, "at most 90d", ada.post("incidents/1/silence", data={"duration": "99999999w"})),
        (400, "pipeline_bug", ada.post("incidents/1/verdict", data={"verdict": "maybe"})),
        (400, "note", ada.post("incidents/1/acknowledge", data={"note": "a\0b"})),
        (413, "Shorten the note", ada.post("incidents/1/acknowledge", data={"note": "a" * 300_000})),
        (409, "nothing to roll back", ada.post("monitors/shop/rollback", data={"revision": 1})),
    ]

    for status, cause, answer in answers:
        assert (answer.status_code, cause in text_of(answer.text)) == (status, True), answer.url
    assert shop.incidents() == before


def test_markup_in_a_column_a_category_or_a_note_stays_text(ada, engine, tmp_path):
    log = shop_log()
    log = log.assign(channel=log.channel.where(log.hour < 1, MARKUP)).rename(columns={"channel": MARKUP})
    Shop(engine, tmp_path, log, columns={"features": ["age", MARKUP]}).run(2)
    ada.post("incidents/1/verdict", data={"verdict": "pipeline_bug", "note": MARKUP})

    for path in ("", "monitors/shop", "monitors/shop/incidents", "incidents/1"):
        page = ada.get(path).text
        assert (MARKUP in text_of(page), "<img" in page) == (True, False), path
    assert MARKUP in charts_of(ada.get("monitors/shop").text)["Heat map of columns over time"]["names"]


def test_a_sensitive_columns_values_are_on_no_page(ada, engine, tmp_path):
    log = shop_log()
    log["channel"] = log.channel.map("secret-{}".format).where(log.hour < 1, "secret-new")
    log["amount"] = 777_000 + in_cents(log, 1).amount
    Shop(engine, tmp_path, log, columns={"sensitive": ["amount", "channel"]}).run(2)

    pages = [
        ada.get(path).text
        for path in ("", "incidents/1", "monitors/shop?column=channel", "monitors/shop?column=amount")
    ]

    assert "Distribution of amount" in charts_of(pages[1])
    assert not [page for page in pages if "secret" in page or "777," in page]
