"""The dashboard inside the real Airflow, in a real browser."""

import re
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from playwright.sync_api import expect

from monitoring.web.app import ROUTERS
from monitoring.workflows.versions.registry import add_model
from tests.support.live_traffic import deploy, model
from tests.support.postgres import execute
from tests.support.spine import Webhook
from tests.support.stack import wait_for
from tests.support.stack_monitors import HOUR, recent_log, this_hour, watch
from tests.support.web import MARKUP, chromium, draw_everything, paths, watched_page

pytestmark = pytest.mark.airflow
MINUTE = timedelta(minutes=1)
NAME = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def notification(stack):
    """Of a unit bug in `paged`. Meanwhile the release of `released` goes through shadow."""
    end = datetime.now(UTC).replace(second=0, microsecond=0)
    later = {"start_at": end + timedelta(days=1), "release": {"strategy": "blue_green"}}
    monitor = deploy(stack, "released", end - 4 * MINUTE, end, **later)
    add_model(stack.engine, monitor, model(0), "v2", "ada", trained_until=end - MINUTE)
    log = recent_log().rename(columns={"amount": NAME})
    log.loc[log.ts >= this_hour() - 3 * HOUR, NAME] *= 100
    with Webhook() as hook:
        columns = {"timestamp": "ts", "features": [NAME, "age"], "score": "score", "label": "label"}
        watch(stack, "paged", log, columns=columns, notify=[f"json://{hook.host}/"])
        yield wait_for(lambda: hook.received, "the notification")[0]
        for name in ("paged", "released"):
            (stack.monitors / f"{name}.yaml").unlink()


@pytest.fixture(scope="module")
def link(notification):
    return re.search(r"http\S+/spia/incidents/\d+", notification["message"])[0]


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with chromium() as browser:
        yield browser


@contextmanager
def arriving(browser, stack, user, url, **options):
    """Open `url` with no login, as someone does who follows a link."""
    with watched_page(browser, stack.url, **options) as page:
        page.set_default_timeout(60_000)
        page.goto(url)
        page.locator("input[name=username]").fill(user)
        page.locator("input[name=password]").fill(stack.password(user))
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url(url)
        yield page


def verdict_of(stack):
    return execute(
        stack.database_url, "SELECT verdict, verdict_by FROM spia.incidents WHERE monitor = 'paged'"
    )


def test_airflow_has_the_plugin_once_and_every_route_needs_its_login(stack):
    with httpx.Client(base_url=f"{stack.url}/spia/", timeout=60, trust_env=False) as nobody:
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": "_token=wrong"}):
            for method in ("GET", "POST"):
                statuses = {
                    nobody.request(method, path, headers=headers).status_code
                    for path in paths(ROUTERS, method, "paged")
                }
                assert statuses <= {401, 403}

    assert [plugin["name"] for plugin in stack.api("GET", "plugins")["plugins"]].count("spia") == 1
    assert stack.api("GET", "plugins/importErrors")["import_errors"] == []


def test_a_viewer_can_look_and_scrape_but_cannot_act(stack, link):
    vera = stack.client("vera")

    assert "You can look, but not act" in vera.get(link).text
    assert 'spia_incident_open{monitor="paged",severity="critical"} 1.0' in vera.get("/spia/metrics").text
    assert vera.post(f"{link}/verdict", data={"verdict": "benign"}).status_code == 403
    assert verdict_of(stack) == [(None, None)]


def test_a_form_on_another_site_cannot_act_with_the_visitors_login(stack, browser, link):
    """A page on another port is sent the login cookie, so only Spia's own check stands in its way."""
    with arriving(browser, stack, "ursula", link) as page:
        login = page.context.storage_state()
    with Webhook() as other_site, browser.new_context(storage_state=login) as context:
        page = context.new_page()
        form = f'<form method=post action="{link}/verdict"><button name=verdict value=benign>Win</button>'
        page.route(
            f"http://{other_site.host}/", lambda route: route.fulfill(content_type="text/html", body=form)
        )
        page.goto(f"http://{other_site.host}/")
        page.get_by_role("button").click()
        expect(page.locator("main")).to_contain_text("Only the dashboard's own forms may act")

    assert verdict_of(stack) == [(None, None)]


def test_a_notifications_link_leads_through_the_login_to_a_verdict_on_a_phone(
    stack, browser, notification, link
):
    with arriving(browser, stack, "ursula", link, viewport={"width": 360, "height": 740}) as page:
        expect(page.locator("h1")).to_contain_text(f"{NAME} is about")
        assert draw_everything(page) >= 3
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.get_by_role("button", name="Acknowledge").click()
        expect(page.get_by_text("Acknowledged by ursula")).to_be_visible()
        page.get_by_label("Pipeline bug").check()
        page.get_by_label("Note").fill(MARKUP)
        page.get_by_role("button", name="Give the verdict").click()
        expect(page.locator(".timeline")).to_contain_text(MARKUP)
        page.get_by_role("link", name="paged").click()
        expect(page.get_by_role("heading", name=f"Signals of {NAME}")).to_be_visible()
        assert draw_everything(page) >= 10
        assert page.locator("img").count() == 0

    assert NAME in notification["title"]
    assert verdict_of(stack) == [("pipeline_bug", "ursula")]


def test_a_release_is_approved_and_rolled_back_inside_airflows_own_page(stack, browser, notification):
    def champion():
        return execute(stack.database_url, "SELECT champion FROM spia.routing WHERE monitor = 'released'")[0][
            0
        ]

    waiting = "SELECT 1 FROM spia.releases WHERE monitor = 'released' AND stage = 'approval'"
    wait_for(lambda: execute(stack.database_url, waiting), "the shadow gate")

    with arriving(browser, stack, "admin", f"{stack.url}/spia/", color_scheme="dark") as page:
        page.goto(f"{stack.url}/plugin/spia")
        spia = page.frame_locator("iframe")
        spia.get_by_role("row", name="released").get_by_role("link", name="Awaits approval").click()
        spia.get_by_role("button", name="Approve").click()
        expect(spia.locator("header .badge").first).to_have_text("Promoted")
        assert champion() == "v2"
        spia.get_by_text("Roll back…").click()
        spia.get_by_role("button", name="Roll back to v1").click()
        expect(spia.get_by_role("row", name="v1 → v2")).to_contain_text("Rolled back")
        assert champion() == "v1"
