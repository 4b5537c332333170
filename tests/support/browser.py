"""Real Chromium, and the steps that a person takes in the web app."""

import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.programs import require

_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# The first line spares each context the toolbar's own renderers, which are half of its cost.
# The list replaces Playwright's, so the second line repeats what matters of that.
_UNUSED = """
    WebUIOmniboxPopup WebUIOmniboxAimPopup InitialWebUI SpareRendererForSitePerProcess
    PaintHolding HttpsUpgrades OptimizationHints PreconnectToSearch AimEnabled LensOverlay
"""


@contextmanager
def chromium():
    """Keep it to one module: while it is open, no async test can run."""
    # The same engine without the browser's own interface, which is much of each context's cost.
    path = shutil.which("chromium-headless-shell") or require("chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        options = [*_OFFLINE, f"--disable-features={','.join(_UNUSED.split())}"]
        yield playwright.chromium.launch(executable_path=path, args=options)


@contextmanager
def watched_page(browser, **options):
    """Fails on a script error, a breach of the security policy or a request to another host."""
    faults = []

    def on_console(message):
        if re.search("Content Security Policy|Trusted", message.text):
            faults.append(message.text)

    def on_request(request):
        if not request.url.startswith("http://127.0.0.1:"):
            faults.append(request.url)

    defaults = {"locale": "en-GB", "reduced_motion": "reduce"}
    with browser.new_context(**defaults | options) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", on_console)
        page.on("request", on_request)
        yield page
    assert faults == []


def sign_in_link(system):
    return re.search(r"http://\S+/sign-in#\S+", system.output)[0]


def sign_in(page, system):
    page.goto(sign_in_link(system))
    page.wait_for_url(system.url + "/")


def send(page, text):
    page.fill("#message", text)
    page.press("#message", "Enter")


def answered(page, turns=1):
    """The newest turn, once that many have ended."""
    expect(page.locator(".turn[aria-busy=false]")).to_have_count(turns)
    return page.locator(".turn").last
