"""The built site in headless Chromium, served on loopback."""

import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Build a copy of the book, asking for one chapter to run whose data cannot be had."""
    copy = tmp_path_factory.mktemp("book")
    for name in ("book", "notebooks", "benchmarks", "data"):
        shutil.copytree(ROOT / name, copy / name)
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(ROOT / name, copy)
    with ThreadingHTTPServer(("127.0.0.1", 0), QuietHandler) as proxy:  # it refuses to tunnel
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        offline = {"https_proxy": f"http://127.0.0.1:{proxy.server_port}", "no_proxy": ""}
        empty = {"PALEOSURV_DATA": "", "PALEOSURV_CACHE": str(copy / "cache")}
        done = subprocess.run(
            [sys.executable, "-m", "paleosurv_lib", "book", "--only", "body_mass"],
            cwd=copy,
            env=os.environ | offline | empty,
            capture_output=True,
            text=True,
        )
        proxy.shutdown()
    assert done.returncode == 0, done.stdout + done.stderr
    return copy / "_build" / "html", done.stdout


@pytest.fixture(scope="module")
def pages(build):
    paths = [*build[0].glob("book/**/*.html"), *build[0].glob("notebooks/*.html")]
    return {path: BeautifulSoup(path.read_bytes(), "html.parser") for path in sorted(paths)}


@pytest.fixture(scope="module")
def visit(build, needs):
    """Open a page at phone width in the dark theme, and fail on any request that goes wrong."""
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    needs(chromium, "put chromium on the PATH, or name a browser in CHROMIUM")
    handler = partial(QuietHandler, directory=build[0])
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        home, faults = f"http://127.0.0.1:{server.server_port}/", []
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        page = browser.new_page(viewport={"width": 390, "height": 800}, color_scheme="dark")
        page.set_default_timeout(120_000)
        page.route(
            lambda url: not url.startswith(home),
            lambda route: (faults.append(route.request.url), route.abort()),
        )
        page.on("response", lambda reply: reply.status < 400 or faults.append(reply.url))

        def visit(path):
            page.goto(home + Path(path).relative_to(build[0]).as_posix())
            page.evaluate("window.MathJax?.startup?.promise")
            assert not faults
            return page

        yield visit
        browser.close()
        server.shutdown()


def test_a_chapter_without_its_data_keeps_its_outputs_and_says_so(build, pages):
    site, printed = build
    assert "keeps its stored outputs" in printed
    noticed = [path.stem for path, page in pages.items() if "Stored results" in page.article.text]
    assert noticed == ["body_mass"]
    assert pages[site / "notebooks/body_mass.html"].select(".cell_output img")


def test_internal_links_lead_somewhere(pages):
    anchors = {path: {tag["id"] for tag in page.select("[id]")} for path, page in pages.items()}
    for path, page in pages.items():
        for link in (urlsplit(tag["href"]) for tag in page.select("a[href]")):
            if not link.scheme:
                target = (path.parent / unquote(link.path)).resolve() if link.path else path
                assert target.exists(), (path.name, link)
                if link.fragment and target in anchors:
                    assert unquote(link.fragment) in anchors[target], (path.name, link)


def test_every_page_loads_offline_with_its_images_and_maths(pages, visit):
    assert len(pages) > 30
    for path, source in pages.items():
        page = visit(path)
        broken = "images => images.filter(i => !i.naturalWidth || !i.alt).map(i => i.src)"
        assert page.locator("article img").evaluate_all(broken) == []
        assert page.locator("article mjx-container").count() >= len(source.select("article .math"))
        assert page.locator("mjx-merror").count() == 0, path.name
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path.name


def test_every_slider_changes_its_figure(pages, visit):
    figures = 0
    for path in (path for path, page in pages.items() if page.select(".slider-figure")):
        for figure in visit(path).locator(".slider-figure").all():
            figures += 1
            for slider in figure.locator("input").all():
                before = figure.locator("svg g").inner_html()
                slider.press("End" if slider.input_value() == "0" else "Home")
                assert figure.locator("svg g").inner_html() != before
    assert figures >= 3


def test_a_solution_opens(build, visit):
    solution = visit(build[0] / "notebooks/thin_ice.html").locator(".solution").first
    closed = solution.bounding_box()["height"]
    solution.locator("button.toggle-button").click()
    expect(solution).not_to_contain_class("toggle-hidden")
    assert solution.bounding_box()["height"] > closed


def test_search_finds_a_chapter(build, visit):
    page = visit(build[0] / "search.html")
    page.goto(page.url + "?q=supertree")
    page.locator("#search-results a[href*='supertree.html']").first.wait_for()
    assert page.locator("#search-results li").count() > 1
