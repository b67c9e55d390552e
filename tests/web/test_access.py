import re

import pytest
from fastapi.testclient import TestClient

from monitoring.store.database import connect
from monitoring.web.app import ROUTERS
from monitoring.workflows.releases.starting import promote
from monitoring.workflows.versions.registry import add_external
from tests.support.postgres import execute
from tests.support.stack import free_port
from tests.support.web import mounted, paths, text_of

PAGES, ACTIONS = paths(ROUTERS, "GET", "shop"), paths(ROUTERS, "POST", "shop")
FORM = {"duration": "1h", "verdict": "false_alarm", "revision": 2}


@pytest.fixture
def audited(shop, engine, database_url):
    """Counts the audit rows, once there is something for every route to show or act on."""
    for version in ("v1", "v2"):
        add_external(engine, shop.monitor, version, "ada")
        promote(engine, shop.monitor, version, "ada")
    return lambda: execute(database_url, "SELECT count(*) FROM spia.audit")


def test_every_route_refuses_an_anonymous_request(visit, audited):
    nobody, before = visit(None), audited()

    for path in (*PAGES, "openapi.json", "docs", "nothing/here"):
        assert nobody.get(path, headers={"Accept": "*/*"}).status_code == 401, path
        sent = nobody.get(path, follow_redirects=False)
        assert (sent.status_code, sent.headers["location"], sent.text) == (
            303,
            f"/login?next=/spia/{path}",
            "",
        )
    assert {nobody.post(path, data=FORM).status_code for path in ACTIONS} == {401}
    assert audited() == before


def test_a_viewer_sees_every_page_but_has_no_button_and_cannot_act(visit, audited):
    vera, before = visit("vera"), audited()

    for path in PAGES:
        page = vera.get(path)
        assert (page.status_code, 'method="post"' in page.text) == (200, False), path
    assert {vera.post(path, data=FORM).status_code for path in ACTIONS} == {403}
    assert audited() == before


def test_a_monitor_that_one_may_not_read_looks_as_if_it_did_not_exist(visit, audited):
    otto, before = visit("otto"), audited()
    missing = text_of(otto.get("incidents/999").text)

    for path in set(PAGES) - {"", "metrics"}:
        page = otto.get(path)
        assert (page.status_code, text_of(page.text)) == (404, missing), path
    assert "shop" not in text_of(otto.get("").text) + otto.get("metrics").text
    assert {otto.post(path, data=FORM).status_code for path in ACTIONS} == {404}
    assert audited() == before


def test_only_the_dashboards_own_forms_or_a_script_with_a_token_may_act(ada, audited):
    del ada.headers["Sec-Fetch-Site"]
    before = audited()
    foreign = [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Origin": "http://testserver:81"},
        {"Origin": "http://elsewhere.test"},
        {"Origin": "null"},
        {"Authorization": "Basic YTpi"},
        {},
    ]
    own = [{"Sec-Fetch-Site": "same-origin"}, {"Origin": "http://testserver"}, {"Authorization": "Bearer t"}]

    refused = {
        ada.post(path, data=FORM, headers=headers).status_code for path in ACTIONS for headers in foreign
    }

    assert (refused, audited()) == ({403}, before)
    assert {ada.post("incidents/1/acknowledge", headers=headers).status_code for headers in own} == {200}


def test_the_metrics_token_opens_the_metrics_and_nothing_else(visit, monkeypatch):
    def status(path, token):
        headers = {"Accept": "*/*", "Authorization": f"Bearer {token}"}
        return visit(None).get(path, headers=headers).status_code

    assert (status("metrics", "s3cret"), status("metrics", "")) == (401, 401)
    monkeypatch.setenv("SPIA_METRICS_TOKEN", "s3cret")
    assert (status("metrics", "s3cret"), status("metrics", "guess")) == (200, 401)
    assert {status(path, "s3cret") for path in set(PAGES) - {"metrics"}} == {401}


def test_a_page_may_run_only_its_own_script_and_be_framed_only_by_airflow(ada):
    policy = ada.get("").headers["content-security-policy"]

    assert re.search(r"default-src 'none'.*script-src 'sha256-[^ ]+';.*frame-ancestors 'self'", policy)
    assert "unsafe" not in policy


def test_a_database_that_is_away_is_said_so_without_its_password():
    url = f"postgresql://spia:hunter2@127.0.0.1:{free_port()}/spia"
    client = TestClient(mounted(lambda: connect(url)), cookies={"user": "ada"})

    page = client.get("/spia/", headers={"Accept": "text/html"})

    assert page.status_code == 503
    assert "Cannot reach Spia's database" in text_of(page.text)
    assert "hunter2" not in page.text
