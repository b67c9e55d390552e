import subprocess
import sys
from datetime import timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import monitoring
from monitoring.cli.app import app
from monitoring.domain.findings import Signal
from monitoring.domain.readings import Key, Traces
from monitoring.domain.windows import Span
from monitoring.sources.log import open_log
from monitoring.web.periods import Period
from monitoring.web.reports import candidate_report
from monitoring.web.signals import Peaks
from monitoring.workflows.compare import compare
from monitoring.workflows.versions.retraining import retrain
from tests.support.spine import Shop, at, in_cents, shop_log
from tests.support.web import MARKUP, charts_of, chromium, draw_everything, text_of, watched_page


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def awkward():
    random = np.random.default_rng(0)
    reference = pd.DataFrame(
        {
            MARKUP: random.choice(["a", "b"], 500),
            "wild": random.normal(size=500),
            "tied": random.poisson(0.5, 500),
            "constant": 5.0,
            "emptied": 1.0,
            "never": np.nan,
            "dropped": 1.0,
            "many": [f"id{i}" for i in range(500)],
        }
    )
    current = reference.drop(columns="dropped").assign(
        constant=9.0, emptied=np.nan, added=1, **{MARKUP: MARKUP}
    )
    current.loc[:2, "wild"] = 1e18, np.inf, -np.inf
    return reference, current


def test_compare_gives_the_workflows_result_and_loads_no_template_or_server(awkward):
    script = (
        "import sys, monitoring; monitoring.compare({'a': [1.0, 2.0]}, {'a': [1.0, 3.0]}).to_dict();"
        "print({'jinja2', 'fastapi', 'sqlalchemy'} & set(sys.modules))"
    )

    assert (
        monitoring.compare(*awkward, ignore=["many"]).to_dict()
        == compare(*awkward, ignore=["many"]).to_dict()
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_a_report_on_awkward_columns_draws_in_a_browser_and_keeps_markup_as_text(awkward, browser, tmp_path):
    report = tmp_path / "report.html"
    report.write_text(html := monitoring.compare(*awkward).to_html(), "utf-8")

    with watched_page(browser, report.as_uri(), viewport={"width": 360, "height": 740}) as page:
        page.goto(report.as_uri())
        assert draw_everything(page) == 3
        assert page.locator("img").count() == 0
        assert page.get_by_role("heading", name=MARKUP).is_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.get_by_role("img", name="Distribution of constant").locator(".u-over").hover(
            position={"x": 5, "y": 5}
        )
        assert page.locator(".tip:visible").inner_text() == "5\nExpected: 100%\nCurrent: 0%"
    for chart in charts_of(html).values():
        assert [sum(series["values"]) for series in chart["series"]] == pytest.approx([1, 1], abs=1e-3)


def test_the_notebook_view_draws_inside_its_frame(awkward, browser):
    with watched_page(browser, "about:") as page:
        page.set_content(monitoring.compare(*awkward)._repr_html_())
        page.frame_locator("iframe").locator(".plot canvas").first.wait_for()
        assert "columns changed" in page.frame_locator("iframe").locator("h1").inner_text()


def test_a_report_on_a_hundred_columns_is_small():
    """Its size does not depend on the rows: it holds bins, never values."""
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 100))).add_prefix("column_")

    html = monitoring.compare(table, table + 2).to_html()

    assert len(charts_of(html)) == 100
    assert len(html.encode()) < 3_000_000


def test_a_replays_report_tells_when_it_would_have_alarmed(browser, tmp_path):
    shop, report = Shop(None, tmp_path, in_cents(shop_log(), 3)), tmp_path / "replay.html"
    period = ["--start", at(0).isoformat(), "--end", at(6).isoformat()]

    result = CliRunner().invoke(app, ["replay", str(shop.file), *period, "--html", str(report)])

    assert result.exit_code == 0, result.output
    html = report.read_text("utf-8")
    assert "would have alarmed in 3 of 6 windows" in text_of(html)
    assert charts_of(html)["Requests in a window"]["shades"] == [[at(3).timestamp(), at(6).timestamp()]]
    with watched_page(browser, report.as_uri(), color_scheme="dark") as page:
        page.goto(report.as_uri())
        assert draw_everything(page) == len(charts_of(html))


def test_a_candidates_report_draws_its_curves_in_a_file_and_in_the_dashboard(browser, engine, ada, tmp_path):
    log = shop_log()
    log["fraud"] = (log.age + 20 * log.score > 55).astype(float)
    shop = Shop(engine, tmp_path, log, columns={"label": "fraud"}, retrain={"family": "logistic_regression"})
    with open_log(shop.monitor) as opened:
        version = retrain(engine, shop.monitor, opened, "ada")
    report = tmp_path / "candidate.html"

    report.write_text(html := candidate_report(version), "utf-8")

    assert f"AUC-PR {version.report.validation['auc_pr']:.3f}" in text_of(html)
    assert "Odds ratios" in text_of(html)
    assert charts_of(ada.get(f"monitors/shop/versions/{version.version}").text) == charts_of(html)
    with watched_page(browser, report.as_uri()) as page:
        page.goto(report.as_uri())
        assert draw_everything(page) == 3


def test_one_bad_hour_still_shows_on_a_years_control_chart():
    period = Period(Span(at(0), at(24 * 365)), timedelta(hours=1), ZoneInfo("UTC"))
    peaks, keys = Peaks(period), (Key(Signal.VOLUME, "rows", None, None),)

    for hour, level in ((100, 0.1), (101, 1.0), (102, 0.2)):
        peaks.add(at(hour), Traces(keys, *np.array([[hour], [0], [0], [0], [level]], float)))

    (chart,) = peaks.charts(peaks.ranked(), [])
    assert len(period.x) <= 200
    assert [value for value in chart.reading.series[0].values if value is not None] == [101]
