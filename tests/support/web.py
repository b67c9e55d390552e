"""A host for the dashboard that stands in for Airflow, and a browser that reports what goes wrong in it."""

import json
import re
import shutil
from contextlib import contextmanager
from dataclasses import dataclass
from html import unescape

from fastapi import FastAPI
from playwright.sync_api import sync_playwright

from monitoring.web.app import create_app

MARKUP = "</script><img src=x onerror=alert(1)>{{7*7}}\"'"


@dataclass(frozen=True)
class Person:
    name: str
    acts: bool = True
    monitors: frozenset | None = None

    def readable(self, monitors):
        return {name for name in monitors if self.monitors is None or name in self.monitors}

    def may_act(self, monitor):
        return self.acts


PEOPLE = {
    "ada": Person("ada"),
    "vera": Person("vera", acts=False),
    "otto": Person("otto", monitors=frozenset({"other"})),
}


class CookieHost:
    """The cookie `user` is the whole login."""

    async def identify(self, request):
        return PEOPLE.get(request.cookies.get("user"))

    def login_url(self, request):
        return f"/login?next={request.url.path}"


def mounted(database):
    server = FastAPI(openapi_url=None)
    server.mount("/spia", create_app(CookieHost(), database))
    return server


def text_of(html):
    """What a reader sees, on one line."""
    body = re.sub(r"<(script|style)\b.*?</\1>", "", html, flags=re.S)
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", body)).split())


def charts_of(html):
    """The data of each chart, by its label."""
    found = re.findall(r'aria-label="([^"]*)"><script type="application/json">(.*?)</script>', html)
    return {unescape(label): json.loads(data) for label, data in found}


@contextmanager
def chromium():
    """The system's, or else the one that `playwright install chromium` fetched."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@contextmanager
def watched_page(browser, origin, **options):
    """Fails on a console error, an exception, a dialog, or a request that goes anywhere but `origin`."""
    context = browser.new_context(**options)
    page, problems = context.new_page(), []
    context.on("console", lambda message: message.type == "error" and problems.append(message.text))
    context.on("weberror", lambda failure: problems.append(str(failure.error)))
    context.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    # Such a request is stopped in the browser, and never leaves it.
    context.route(
        lambda url: not url.startswith(origin),
        lambda route: (problems.append(route.request.url), route.abort()),
    )
    try:
        yield page
    finally:
        context.close()
    assert problems == []


def draw_everything(page):
    """Returns how many charts there are, once each has a canvas."""
    page.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    plots = page.locator(".plot").count()
    assert page.locator(".plot canvas").count() == plots
    return plots


def paths(routers, method, monitor):
    """Every route's path below /spia/, so that a new route is tested without being listed."""
    routes = [route for router in routers for route in router.routes if method in route.methods]
    assert routes
    return [route.path_format.format(name=monitor, number=1, version="v1")[1:] for route in routes]
