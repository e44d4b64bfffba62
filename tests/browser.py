"""Headless Chromium for the tests of pages. Import both fixtures: `browser` and `open_page`."""

import shutil

import pytest

DESKTOP, PHONE = (1280, 900), (375, 740)
# Chromium would otherwise look for updates and accounts at every start.
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=_FLAGS)
        yield chromium
        chromium.close()


@pytest.fixture
def open_page(browser):
    """`open_page(path, size)` gives a page, offline. An error, dialog or request fails the test."""
    contexts, problems = [], []

    def note_request(request):
        if not (request.is_navigation_request() or request.url.startswith("data:")):
            problems.append(f"asked for {request.url}")

    def note_dialog(dialog):
        problems.append(f"opened a dialog: {dialog.message}")
        dialog.dismiss()

    def open_file(path, size=DESKTOP, **settings):
        viewport = {"width": size[0], "height": size[1]}
        contexts.append(browser.new_context(viewport=viewport, offline=True, **settings))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("request", note_request)
        page.on("dialog", note_dialog)
        page.goto(path.resolve().as_uri())
        return page

    yield open_file
    for context in contexts:
        context.close()
    assert not problems


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > window.innerWidth")
