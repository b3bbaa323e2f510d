import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture
def open_page():
    """Open files in headless Chromium; the test fails on any request or script error."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs Chromium on PATH")
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def opened(path):
            page = browser.new_page(viewport={"width": 1300, "height": 900}, offline=True)
            allowed = (path.as_uri(), "data:")
            page.on("request", lambda r: r.url.startswith(allowed) or faults.append(r.url))
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("console", lambda m: m.type == "error" and faults.append(m.text))
            page.on("dialog", lambda dialog: faults.append(dialog.message))
            page.goto(path.as_uri())
            return page

        yield opened
        browser.close()
    assert faults == []
