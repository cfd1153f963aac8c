import shutil
from pathlib import Path

import pytest

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


class Tab:
    """A report in Chromium, which records its errors and whatever it asks for."""

    def __init__(self, context):
        self.page, self.errors, self.requests = context.new_page(), [], []
        self.page.on("console", lambda message: self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.page.on("dialog", lambda dialog: self.errors.append(dialog.message))
        context.on("request", lambda request: self.requests.append(request.url))

    def open(self, path):
        self.page.goto(path.resolve().as_uri())
        self.wait()

    def wait(self):
        self.page.wait_for_selector("#plot[aria-busy=false]")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.wait()

    def text(self, selector):
        return self.page.inner_text(selector)

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def type_stretch(self, start, end):
        """It leaves the focus in the second field."""
        self.press("m")
        self.page.keyboard.insert_text(start)
        self.press("Tab")
        self.page.keyboard.insert_text(end)

    def line(self, name):
        """What the plot draws under this name, by time."""
        lines = self.page.evaluate("document.getElementById('plot').data")
        return next(dict(zip(e["x"], e["y"], strict=True)) for e in lines if e["name"] == name)

    def save(self):
        with self.page.expect_download() as download:
            self.press("s")
        assert download.value.suggested_filename == "marks.csv"
        return Path(download.value.path()).read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET)


@pytest.fixture
def tab(browser):
    """Its zone is no series' own. It may log nothing, and ask for no file but a report."""
    with browser.new_context(timezone_id="America/Los_Angeles", offline=True) as context:
        context.set_default_timeout(120_000)
        yield (opened := Tab(context))
    assert opened.errors == []
    assert all(url.startswith("file:") and url.endswith("report.html") for url in opened.requests)
