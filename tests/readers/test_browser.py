"""The built site in headless Chromium. `CHROMIUM` names the browser, if it is not on the path.

`HUQ_SITE` names another folder than `_build/html`, such as a preview.
"""

import os
import re
import shutil
import subprocess
import sys
import threading
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import BashSessionLexer

from book.chapter import read_chapter
from book.parameters import tagged
from book.project import COLAB_BRANCH, ROOT, configured_repository, load_pages, read_yaml
from book.site import toc_files

SITE = ROOT / os.environ.get("HUQ_SITE", "_build/html")
PAGES = toc_files(read_yaml(ROOT / "_toc.yml"))
BROWSERS = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
PHONE = {"width": 360, "height": 740}
FRAMES = ".book-figure:has([data-value])"
WITH_FRAMES = [
    name
    for name, page in load_pages(ROOT).items()
    if re.search(r"\bslider\(", (ROOT / "notebooks/src" / page.source).read_text(encoding="utf-8"))
]

TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
PROSE = """() => {
    const article = document.querySelector('article.bd-article').cloneNode(true);
    article.querySelectorAll('pre, code, script, .sig, mjx-container').forEach(n => n.remove());
    return article.textContent;
}"""
# What sticks out of the screen, unless it lies in a box that the reader can scroll.
STICKING_OUT = """() => {
    const scrolls = node => node.tagName != 'ARTICLE' && (
        ['auto', 'scroll'].includes(getComputedStyle(node).overflowX) || scrolls(node.parentElement)
    );
    return [...document.querySelectorAll('article.bd-article *')]
        .filter(node => node.getBoundingClientRect().right > innerWidth + 1)
        .filter(node => !node.closest('mjx-assistive-mml, svg *') && !scrolls(node.parentElement))
        .map(node => node.outerHTML.slice(0, 120));
}"""
# What is wider than its box with no hint that it scrolls, and hints at what is not.
MISLEADING = """() => [...document.querySelectorAll(
        'article :is(div.math, .pst-scrollable-table-container)'
    )].filter(box => {
        const drawn = box.querySelector('svg, table').getBoundingClientRect().width;
        const hint = box.previousElementSibling;
        const hinted = hint?.matches('.scroll-hint') && hint.checkVisibility();
        const excess = drawn - box.clientWidth;
        return hinted ? excess <= 0 : excess > 2;
    }).map(box => box.textContent.slice(0, 80))"""
# Words in a table that lie on two lines. In prose, a word may break at a hyphen or a slash.
BROKEN_WORDS = r"""() => [...document.querySelectorAll('article table')].flatMap(table => {
    if (table.matches('.definitions')) return [];  // Stacked, it is running text.
    const walker = document.createTreeWalker(table, NodeFilter.SHOW_TEXT), broken = [];
    for (let node; node = walker.nextNode(); ) {
        if (node.parentElement.closest('mjx-container')) continue;
        const words = node.parentElement.closest('code') ? /\S+/g : /\w+/g;
        for (const word of node.data.matchAll(words)) {
            const range = document.createRange();
            range.setStart(node, word.index);
            range.setEnd(node, word.index + word[0].length);
            if (new Set([...range.getClientRects()].map(r => r.top)).size > 1) broken.push(word[0]);
        }
    }
    return broken;
})"""
CUT_OUTPUT = """() => [...document.querySelectorAll(
        'article :is(.highlight-console .go, .highlight-text pre, .output.stream pre)'
    )].filter(node => node.getBoundingClientRect().right > innerWidth
        || node.scrollWidth > node.clientWidth + 1).map(node => node.textContent)"""
# Figures that have shrunk to the phone's width, and offer no way to enlarge them.
TOO_SMALL = """() => [...document.querySelectorAll('.book-figure img')]
    .filter(image => image.checkVisibility() && image.width < 0.8 * image.getAttribute('width'))
    .filter(image => !image.nextElementSibling?.checkVisibility()).map(image => image.alt)"""
# For each number that can be seen, whether a reader sees its first character too.
SIGNS_SEEN = """box => [...box.querySelectorAll('td:not(:first-child) p')].flatMap(p => {
    const range = document.createRange();
    range.selectNodeContents(p);
    const {left, right, top, height} = range.getBoundingClientRect();
    const seen = x => document.elementFromPoint(x, top + height / 2) == p;
    return seen(right - 2) ? [seen(left + 2)] : [];
})"""
# Hidden code with nothing to read between it and the next.
STACKED = (
    "div.cell:has(> details:only-child):not(.tag_solution) + div.cell:not(.tag_solution) > details"
)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def address():
    assert (SITE / "index.html").exists(), "run `make book` first"
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=SITE)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    assert program, f"none of {BROWSERS} is installed"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def tab(browser, address):
    """A page that fails the test on a script error, a missing file or an outside request."""
    faults = []

    def refuse(route):
        faults.append(f"outside request: {route.request.url}")
        route.abort()

    context = browser.new_context(base_url=address, viewport={"width": 1280, "height": 900})
    context.route(lambda url: not url.startswith(address), refuse)
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda m: m.type == "error" and faults.append(f"{m.text} {m.location}"))
    yield page
    context.close()
    assert faults == []


@cache
def anchors(path):
    return set(re.findall(r'\bid="([^"]+)"', path.read_text(encoding="utf-8")))


def resolves(url):
    parts = urlsplit(url)
    path = SITE / unquote(parts.path).lstrip("/")
    return path.is_file() and (not parts.fragment or unquote(parts.fragment) in anchors(path))


@pytest.mark.parametrize("name", PAGES)
def test_page(tab, address, name):
    tab.goto(f"{name}.html")
    tab.evaluate("() => window.MathJax?.startup?.promise")
    expect(tab.locator("article.bd-article h1").first).to_be_visible()

    solutions = tab.locator("details:has(> summary:has-text('Show solution'))")
    chapter = load_pages(ROOT).get(name.removeprefix("notebooks/"))
    cells = read_chapter(ROOT, chapter).cells if chapter else []
    assert solutions.count() == sum(tagged(cell, "solution") for cell in cells)
    for solution in solutions.all():
        expect(solution.locator("pre").first).to_be_hidden()
        solution.locator("summary").click()
        expect(solution.locator("pre").first).to_be_visible()
        expect(solution.locator(".cell_output")).to_be_visible()

    assert tab.locator(STACKED).count() == 0
    assert tab.locator(".math:not(:has(mjx-container)), [data-mjx-error]").count() == 0
    assert re.findall(r".{0,30}(?:\$|\\[a-z(\[]|\*\*|\]\().{0,30}", tab.evaluate(PROSE)) == []

    links = tab.locator("a[href]").evaluate_all("links => links.map(link => link.href)")
    if "HUQ_SITE" not in os.environ:  # A preview lacks the pages that it links to.
        assert [url for url in links if url.startswith(address) and not resolves(url)] == []
    images = tab.locator("article.bd-article img")
    assert all(images.evaluate_all("all => all.map(image => image.naturalWidth && image.alt)"))

    tab.set_viewport_size(PHONE)
    tab.locator("article details").evaluate_all("all => all.forEach(fold => fold.open = true)")
    tab.wait_for_function("document.documentElement.scrollWidth <= innerWidth", timeout=5000)
    assert tab.evaluate(STICKING_OUT) == []
    tab.evaluate(TWO_FRAMES)
    for faults in (MISLEADING, BROKEN_WORDS, CUT_OUTPUT, TOO_SMALL):
        assert tab.evaluate(faults) == []


def open_with(tab, content):
    """The page on running the book, on a phone, with this HTML at the top of its text."""
    html = (SITE / "book/running.html").read_text(encoding="utf-8")
    body = html.replace('<article class="bd-article">', f'<article class="bd-article">{content}', 1)
    tab.route("**/running.html", lambda route: route.fulfill(body=body, content_type="text/html"))
    tab.set_viewport_size(PHONE)
    tab.goto("book/running.html")


def open_with_table(tab, name):
    cells = f"<td><p>{name}</p></td>" + "<td><p>-1234.5</p></td>" * 12
    table = f'<table class="table"><tr>{cells}</tr></table>'
    open_with(tab, f'<div id="wide" class="pst-scrollable-table-container">{table}</div>')


def test_a_wide_table_says_so_and_keeps_its_first_column(tab):
    open_with_table(tab, "a_long_name")
    expect(tab.locator(".scroll-hint:has(+ #wide)")).to_be_visible()
    first, last = tab.locator("#wide td").first, tab.locator("#wide td").last
    before = first.bounding_box()
    tab.locator("#wide").evaluate("box => box.scrollLeft = box.scrollWidth")
    assert first.bounding_box()["x"] == pytest.approx(before["x"], abs=1)
    assert before["x"] + before["width"] < last.bounding_box()["x"] < PHONE["width"]
    tab.set_viewport_size({"width": 3000, "height": 900})
    tab.locator("#wide td:not(:first-child)").evaluate_all("all => all.forEach(td => td.remove())")
    expect(tab.locator(".scroll-hint:has(+ #wide)")).to_be_hidden()


@pytest.mark.parametrize("name", ["a_long_name", "long_name_" * 6])
def test_a_scrolled_table_shows_no_number_without_its_sign(tab, name):
    open_with_table(tab, name)
    box = tab.locator("#wide")
    end = box.evaluate("box => box.scrollWidth - box.clientWidth")
    for position in range(end - 100, end, 7):
        box.evaluate("(box, position) => box.scrollLeft = position", position)
        tab.evaluate(TWO_FRAMES)
        assert set(box.evaluate(SIGNS_SEEN)) == {True}
    assert tab.evaluate(BROKEN_WORDS) == []


def test_an_option_and_its_meaning_are_seen_together_on_a_phone(tab):
    tab.set_viewport_size(PHONE)
    tab.goto("book/reference/runs.html")
    row = tab.locator("tr", has_text="--out FOLDER")
    for cell in row.locator("td").all():
        box = cell.bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= PHONE["width"]
    label = row.locator("p").nth(1).evaluate("p => getComputedStyle(p, '::before').content")
    assert "default" in label


def test_a_figure_can_be_enlarged_on_a_phone(tab):
    tab.goto("notebooks/bias_metrics.html")
    tab.set_viewport_size(PHONE)
    tab.get_by_role("button", name="Enlarge the figure").first.click()
    image, box = tab.locator("dialog.enlarged img"), tab.locator("dialog.enlarged > div")
    assert image.bounding_box()["width"] > int(image.get_attribute("width")) > PHONE["width"]
    box.evaluate("box => box.scrollLeft = box.scrollWidth")
    assert image.bounding_box()["x"] + image.bounding_box()["width"] <= PHONE["width"]
    tab.locator("dialog.enlarged").get_by_role("button", name="Close").click()
    expect(image).to_have_count(0)


@pytest.mark.parametrize(("terms", "scrolls"), [(10, False), (30, True)])
def test_a_wide_equation_shrinks_or_says_that_it_goes_on(tab, terms, scrolls):
    mathjax = next(SITE.glob("_static/mathjax-*.js")).name
    equation = rf'<div id="wide" class="math">\[{" + ".join("x" * terms)}\]</div>'
    open_with(tab, f'{equation}<script defer src="../_static/{mathjax}"></script>')
    hint, drawing = tab.locator(".scroll-hint:has(+ #wide)"), tab.locator("#wide svg")
    expect(hint).to_have_count(1)
    expect(hint).to_be_visible(visible=scrolls)
    assert drawing.bounding_box()["x"] >= 0
    tab.locator("#wide").evaluate("box => box.scrollLeft = box.scrollWidth")
    assert drawing.bounding_box()["x"] + drawing.bounding_box()["width"] <= PHONE["width"]


def test_what_a_command_prints_is_not_cut_off(tab):
    session = f"$ huq fit {'--out rule ' * 9}\n{'A long sentence goes on. ' * 9}\n"
    open_with(
        tab, highlight(session, BashSessionLexer(), HtmlFormatter(cssclass="highlight-console"))
    )
    expect(tab.locator(".highlight-console .go").first).to_contain_text("A long sentence")
    assert tab.evaluate(CUT_OUTPUT) == []


def test_a_command_is_copied_without_its_prompt_and_output(tab):
    session = "$ huq fit a.csv \\\n  --out b\nSaved in b.\n\nDone."
    open_with(tab, f'<div class="highlight"><pre>{session}</pre></div>')
    tab.context.grant_permissions(["clipboard-read"])
    tab.locator(".copybtn").first.click()
    assert tab.evaluate("navigator.clipboard.readText()") == "huq fit a.csv \\\n  --out b"


def test_the_front_door_leads_to_the_welcome_page(tab):
    tab.goto("index.html")
    tab.wait_for_url(f"**/{PAGES[0]}.html")
    expect(tab.locator("article.bd-article h1")).to_be_visible()


def test_search(tab):
    tab.goto(f"{PAGES[0]}.html")
    tab.locator(".search-button-field:visible").first.click()
    tab.keyboard.type("Mahalanobis\n")
    expect(tab.locator(".search-summary")).to_contain_text("Search finished", timeout=30_000)
    chapters = tab.locator("#search-results li:has(a[href*='notebooks/'])")
    expect(chapters.first.locator("a")).to_have_attribute("href", re.compile("aleatoric_epistemic"))
    expect(chapters.first.locator(".context")).to_contain_text("Mahalanobis distance")


def test_equally_good_results_come_in_the_books_order(tab):
    tab.goto("search.html?q=use_book_style")
    expect(tab.locator(".search-summary")).to_contain_text("Search finished", timeout=30_000)
    links = tab.locator("#search-results a[href*='notebooks/']").all()
    found = [
        PAGES.index(link.get_attribute("href").split(".html")[0].lstrip("./")) for link in links
    ]
    assert len(found) > 1
    assert found == sorted(found)


@pytest.mark.parametrize("command", ["fit", "triage", "audit"])
def test_a_search_for_a_command_finds_its_page_first(tab, command):
    tab.goto(f"search.html?q=huq+{command}")
    first = tab.locator("#search-results li a").first
    expect(first).to_have_attribute(
        "href", re.compile(rf"reference/\w+\.html#huq-{command}$|reference/{command}\.html$")
    )


@pytest.mark.parametrize("name", ["use_book_style", "assert_allclose"], ids=["hidden", "visible"])
def test_excerpts_show_no_code(tab, name):
    tab.goto(f"search.html?q={name}")
    expect(tab.locator(".search-summary")).to_contain_text("Search finished", timeout=30_000)
    chapters = tab.locator("#search-results li:has(a[href*='notebooks/'])")
    expect(chapters.locator(".context")).to_have_count(chapters.count())
    excerpts = chapters.locator(".context").all_inner_texts()
    assert excerpts
    assert [text for text in excerpts if re.search(f"{name}|Show code|download the", text)] == []


def test_each_of_huqs_sliders_moves_the_regions_or_the_curve(tab):
    tab.goto("notebooks/huq_step_by_step.html")
    figure = tab.locator(".huq-sliders").first
    parts = ["[data-curve]", "[data-region=mixed]", "[data-region=ambiguous]"]
    for control, part in zip(figure.locator("input").all(), parts, strict=True):
        drawn = []
        for key in ("Home", "End"):
            control.press(key)
            drawn.append(figure.locator(part).evaluate("node => node.outerHTML"))
        assert drawn[0] != drawn[1]
    expect(figure.locator("output")).to_have_text(["1", "0.5", "1"])


def test_reset_returns_the_sliders_and_the_figure_to_their_start(tab):
    tab.goto("notebooks/huq_step_by_step.html")
    figure = tab.locator(".huq-sliders").first
    start = figure.inner_html()
    for control in figure.locator("input").all():
        control.press("End")
    assert figure.inner_html() != start
    figure.get_by_role("button", name="Reset").click()
    assert figure.inner_html() == start


def test_the_sliders_readout_counts_the_rows_that_are_marked(tab):
    tab.goto("notebooks/huq_step_by_step.html")
    figure = tab.locator(".huq-sliders").first
    alpha = figure.locator("input").first
    alpha.press("Home")
    for _ in range(int(alpha.get_attribute("max")) + 1):
        marked = figure.locator("[data-reviewed]").get_attribute("d").count("M")
        expect(figure.locator("[data-count]").first).to_have_text(str(marked))
        alpha.press("ArrowRight")
    expect(tab.locator(".text_html:has(.huq-sliders) + p").first).to_contain_text("send fewer")


def test_the_first_pages_caption_follows_its_slider(tab):
    tab.goto("notebooks/welcome.html")
    figure = tab.locator(FRAMES)
    for key in ("Home", "End"):
        figure.locator("input").press(key)
        expect(figure.locator("p:visible")).to_contain_text(figure.locator("output").inner_text())


def test_the_paragraph_after_a_sliders_captions_is_ordinary_text(tab):
    tab.goto("notebooks/welcome.html")
    after = tab.locator(".text_html:has([data-value] > p) + p")
    prose = tab.locator("h2 + p").first
    expect(after).to_have_css("font-size", prose.evaluate("p => getComputedStyle(p).fontSize"))


@pytest.mark.parametrize("name", WITH_FRAMES)
def test_a_slider_moves_its_figure(tab, name):
    tab.goto(f"notebooks/{name}.html")
    figure = tab.locator(FRAMES).first
    control, seen = figure.locator("input"), []
    control.press("Home")
    for _ in range(int(control.get_attribute("max")) + 1):
        image = figure.locator("img:visible")
        seen.append((figure.locator("output").inner_text(), image.get_attribute("src")))
        control.press("ArrowRight")
    values, images = map(set, zip(*seen, strict=True))
    assert len(values) == len(images) == len(seen) > 1


@pytest.fixture(scope="module")
def published_site(tmp_path_factory):
    """The site as GitHub Actions builds it, which knows the repository's address."""
    out = tmp_path_factory.mktemp("published")
    shutil.copytree(ROOT / "_build/executed", out / "executed")
    environment = {"GITHUB_REPOSITORY": "owner/name", "GITHUB_SHA": "0" * 40} | os.environ
    command = [sys.executable, "-m", "book.build", "--out", out]
    subprocess.run(command, cwd=ROOT, env=environment, check=True)
    return out / "html"


def test_each_colab_button_points_at_a_notebook_that_needs_no_upload(published_site):
    workflow = (ROOT / ".github/workflows/book.yml").read_text(encoding="utf-8")
    assert f"HEAD:refs/heads/{COLAB_BRANCH}" in workflow
    configured = configured_repository(ROOT)
    branch, copies = (
        (configured.branch, ROOT) if configured else (COLAB_BRANCH, published_site / "_sources")
    )
    button = (
        rf'href="https://colab\.research\.google\.com/github/[^/]+/[^/]+/blob/{branch}/([^"]+)"'
    )
    notebooks = [page.path for page in load_pages(ROOT).values()]
    for name in PAGES:
        targets = re.findall(button, (published_site / f"{name}.html").read_text(encoding="utf-8"))
        # The theme's button, and the link under the title.
        assert targets == [f"{name}.ipynb"] * 2 * (f"{name}.ipynb" in notebooks)
    for path in notebooks:
        assert "git+https://github.com/" in (copies / path).read_text(encoding="utf-8")
