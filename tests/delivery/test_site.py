"""The built site, served on this machine and read in Chromium."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urldefrag, urlparse

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
SITE = ROOT / "_build" / "html"
SOURCES = [*ROOT.glob("chapters/*.*"), *ROOT.glob("chapters/[!.]*/*.*")]
PAGES = sorted(
    path.relative_to(ROOT).with_suffix(".html").as_posix()
    for path in SOURCES
    if path.suffix in (".md", ".ipynb")
)
WITH_SLIDERS = [
    path.relative_to(ROOT).with_suffix(".html").as_posix()
    for path in sorted(SOURCES)
    if path.suffix == ".ipynb" and "slider-figure" in path.read_text(encoding="utf-8")
]
CHAPTER = "chapters/population/03-two-samples.html"
PHONE = {"width": 390, "height": 800}

# The page's words, folded solutions included, without code and typeset mathematics.
PROSE = """() => {
    const article = document.querySelector('article').cloneNode(true);
    const verbatim = 'pre, code, script, style, mjx-container, .sig, .mathjax_ignore td';
    article.querySelectorAll(verbatim).forEach(element => element.remove());
    return article.textContent;
}"""
RAW_MARKUP = [
    "\\(",
    "\\[",
    "\\frac",
    "$$",
    "**",
    "](",
    "```",
    ":::",
    ":math:",
    ":func:",
    "|---",
]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def address():
    assert SITE.is_dir(), "Build the book first: `make test-site` does."
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=SITE)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, address):
    """A tab that fails on a request to another host, a missing file or a script error."""
    tab, faults = browser.new_page(base_url=address), []

    def block(route):
        faults.append(f"request to {route.request.url}")
        route.abort()

    tab.route(lambda url: not url.startswith(address), block)
    tab.on("response", lambda r: r.status >= 400 and faults.append(f"{r.status} {r.url}"))
    tab.on("pageerror", lambda error: faults.append(str(error)))
    yield tab
    tab.close()
    assert not faults


def visit(page, name):
    page.goto(name)
    page.evaluate("window.MathJax?.startup?.promise")


@pytest.mark.parametrize("name", PAGES)
def test_page_is_whole_and_fits_a_phone(page, address, name):
    page.set_viewport_size(PHONE)
    visit(page, name)

    prose = page.evaluate(PROSE)
    assert not [markup for markup in RAW_MARKUP if markup in prose]
    assert "$" not in prose
    assert page.locator("mjx-merror, .problematic, article .xref.myst").count() == 0
    assert page.locator("article .math:not(:has(mjx-container))").count() == 0

    for image in page.locator("article img").all():
        assert image.evaluate("image => image.naturalWidth") > 0
        assert len(image.get_attribute("alt").split()) >= 5

    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    for link in set(page.eval_on_selector_all("a[href]", "links => links.map(a => a.href)")):
        if link.startswith(address):
            url, anchor = urldefrag(link)
            target = SITE / unquote(urlparse(url).path).lstrip("/")
            assert target.is_file(), link
            assert not anchor or f'id="{unquote(anchor)}"' in target.read_text("utf-8"), link


def test_the_front_door_leads_to_the_welcome_page(page):
    page.goto("index.html")
    page.wait_for_url("**/welcome.html")
    expect(page.locator("article h1")).to_contain_text("Counting the Crowd")


def test_search_finds_half_life(page):
    page.goto("search.html?q=half-life")
    expect(
        page.locator("#search-results a", has_text="Workers who leave").first
    ).to_be_visible()


def test_the_phone_menu_opens(page):
    page.set_viewport_size(PHONE)
    visit(page, CHAPTER)
    entry = page.locator("a.reference", has_text="6. Many samples").first
    expect(entry).not_to_be_in_viewport()
    page.locator("button.primary-toggle:visible").first.click()
    expect(entry).to_be_in_viewport()


def test_a_solution_unfolds(page):
    visit(page, CHAPTER)
    solution = page.locator(".tag_solution").first
    expect(solution.locator(".cell_output")).to_be_hidden()
    solution.locator("summary").click()
    expect(solution.locator(".cell_output")).to_be_visible()


def test_there_are_six_sliders_or_more():
    assert len(WITH_SLIDERS) >= 6


@pytest.mark.parametrize("name", WITH_SLIDERS)
def test_each_slider_moves_its_figure(page, name):
    visit(page, name)
    for figure in page.locator(".slider-figure:visible").all():
        rail, drawings = figure.locator(".slider-rail-touch-rect"), []
        rail.scroll_into_view_if_needed()
        box = rail.bounding_box()
        for share in (0.01, 0.99):
            page.mouse.click(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
            page.wait_for_timeout(400)
            drawings.append(figure.locator(".scatterlayer").inner_html())
        assert drawings[0] != drawings[1]
