"""A headless browser for the tests of pages. Import both fixtures: `browser` and `open_page`.

It is Chromium, or the Firefox whose path is in UNO_TEST_FIREFOX. Playwright 1.60 drives a stock
Firefox; 1.66 sends it a command that it does not know.
"""

import os
import shutil

import pytest

DESKTOP, PHONE = (1280, 900), (390, 720)
SMALL_SCREENS = [(1366, 650), (844, 390), (360, 640)]  # a laptop, and a phone held both ways
FIREFOX = os.environ.get("UNO_TEST_FIREFOX")
# A function from elements to the texts of those that the window, a scrolling part or another
# element hides in part, or whose own text is cut short. Of a fanned card, its corner must show.
OUT_OF_SIGHT = """(all) => !all.length ? ["nothing matches"] : all.filter((each) => {
  const box = each.getBoundingClientRect(), frames = [new DOMRect(0, 0, innerWidth, innerHeight)];
  for (let part = each.parentElement; part !== document.body; part = part.parentElement) {
    const { overflowY, display } = getComputedStyle(part);
    const clips = overflowY !== "visible" && display !== "contents";
    if (clips) frames.push(part.getBoundingClientRect());
  }
  const isInside = ({ top, bottom, left, right }) =>
    box.top > top - 1 && box.bottom < bottom + 1 && box.left > left - 1 && box.right < right + 1;
  const corner = document.elementFromPoint(box.left + 9, box.top + Math.min(12, box.height / 2));
  const isCut = each.scrollWidth > each.clientWidth + 1;
  return !frames.every(isInside) || !each.contains(corner) || isCut;
}).map((each) => each.textContent)"""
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
    program = FIREFOX or shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        if FIREFOX:
            launched = playwright.firefox.launch(executable_path=program, channel="moz-firefox")
        else:
            launched = playwright.chromium.launch(executable_path=program, args=_FLAGS)
        yield launched
        launched.close()


@pytest.fixture
def open_page(browser):
    """`open_page(path or address, size)`. An error, dialog or outside request fails the test."""
    contexts, problems = [], []

    def note_dialog(dialog):
        problems.append(f"opened a dialog: {dialog.message}")
        dialog.dismiss()

    def note_message(line):
        if line.type == "error" and "net::ERR_" not in line.text:  # of a server that has stopped
            problems.append(line.text)

    def open_at(place, size=DESKTOP, **settings):
        is_served = isinstance(place, str)
        own = ("data:", place) if is_served else "data:"

        def note_request(request):
            if not (request.is_navigation_request() or request.url.startswith(own)):
                problems.append(f"asked for {request.url}")

        viewport = {"width": size[0], "height": size[1]}
        contexts.append(browser.new_context(viewport=viewport, offline=not is_served, **settings))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", note_message)
        page.on("request", note_request)
        page.on("dialog", note_dialog)
        page.goto(place if is_served else place.resolve().as_uri())
        return page

    yield open_at
    for context in contexts:
        context.close()
    assert not problems


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > window.innerWidth")


def resize(page, size):
    """Give the window this size, and wait until the page has heard of it."""
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.evaluate("new Promise(requestAnimationFrame)")


def out_of_sight(page, selector):
    """The texts of those elements that are not wholly on the screen, or are cut short."""
    return page.eval_on_selector_all(selector, OUT_OF_SIGHT)
