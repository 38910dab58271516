"""The leaderboard, driven in Chromium."""

import os
import random
import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

import detectbench

import tiny
from helpers import pairs
from tiny import TEXTS

HOSTILE = '<script>alert(1)</script><img src="x">&_'


@pytest.fixture(scope="module")
def site(tmp_path_factory, paths):
    """Three entries and a control on a suite of 100 documents, and one result outside it."""
    root = tmp_path_factory.mktemp("site")
    folders, suite = (
        (f"cache_dir={root}/cache", f"results_dir={root}/results"),
        root / "demo.suite.json",
    )
    words = tiny.overrides(paths, ["none", "whitespace", "homoglyph", "truncate"])
    detectbench.freeze(suite, *words, *folders, data=pairs(100))

    def detector(gap, robust):
        def machine(text):
            return text in TEXTS[100:] or (robust and text not in TEXTS)

        return lambda texts: [random.Random(t + str(gap)).gauss(gap * machine(t), 1) for t in texts]

    own = {
        "steady": detector(3, True),
        HOSTILE: detector(3.01, True),
        "brittle": detector(9, False),
    }
    detectbench.run(f"suite={suite}", "detector=newlines", *folders, detectors=own, progress=False)
    for number, name in enumerate([*own, "newlines"]):
        place = root / "entries" / ("measured" if name != HOSTILE else "") / f"{number}.json"
        stated = {
            "training_data": "Data, and more" if number == 2 else "none",
            "links": {"code": "https://example.org/?a=<b>"},
        }
        detectbench.submit(root / "results", place, detector=name, description=HOSTILE, **stated)
    other = f"cache_dir={root}/cache", f"results_dir={root}/other", "limit=20"
    detectbench.run(*tiny.overrides(paths, ["number"], ["logrank"]), *other, progress=False)
    detectbench.build_leaderboard([root / "entries", suite, root / "other"], root / "www" / "board")
    return root / "www" / "board"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := os.environ.get("CHROMIUM") or shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH, and CHROMIUM names none")
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def page(browser, site):
    """It fails the test on any console error or dialog, and on any request that leaves the site."""
    page, faults = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    for event in "pageerror", "dialog", "requestfailed":
        page.on(event, faults.append)
    page.on(
        "request",
        lambda r: r.url.startswith(("file:", "data:", "http://127.0.0.1:")) or faults.append(r.url),
    )
    page.goto((site / "index.html").as_uri())
    yield page
    page.close()
    assert faults == []


def column(page, number):
    page.wait_for_function("document.querySelector('main').dataset.shown === location.hash")
    return page.locator(f"tbody tr > :nth-child({number})").all_inner_texts()


def names(page):
    column(page, 1)
    return page.locator("tbody th a").all_inner_texts()


def test_the_first_screen(page):
    assert column(page, 1) == ["1=", "1=", "3", "–"]
    assert set(names(page)[:2]) == {"steady", HOSTILE}
    assert names(page)[2:] == ["brittle", "newlines"]
    assert column(page, 5)[2] == "100.0"
    marks = [row.locator(".mark").all_inner_texts() for row in page.locator("tbody tr").all()]
    assert sorted(marks[:2]) == [[], ["self-reported"]]
    assert marks[2:] == [["trained on this data"], ["control"]]
    assert "truncate" not in column(page, 6)


def test_sorting_and_switches_by_keyboard_are_kept_in_the_address(page):
    before = column(page, 3)
    page.get_by_role("link", name="No attack, %").press("Enter")
    assert names(page)[0] == "brittle"
    page.keyboard.press("Enter")
    assert names(page)[-1] == "brittle"
    page.get_by_label("False-positive rate").press("ArrowDown")
    expect(page.locator("h2")).to_contain_text("Gated TPR at 1% FPR")
    page.get_by_label("Rewrites").select_option("raw")
    page.get_by_label("Find a detector").press_sequentially("stea")
    page.reload()
    assert names(page) == ["steady"]
    assert column(page, 3)[0] not in before
    expect(page.locator("h2")).to_contain_text("Raw TPR at 1% FPR")


def test_a_detectors_page_has_its_command(page):
    page.get_by_role("link", name="newlines").click()
    expect(page.locator("pre")).to_contain_text("detectbench run suite=demo.suite.json")


def test_a_detectors_page_keeps_its_text_as_text(page):
    page.get_by_role("link", name=HOSTILE).click()
    expect(page.locator("h2").first).to_contain_text(HOSTILE)
    expect(page.locator("pre")).to_have_text("No command was given.")  # It is a Python function.
    assert page.locator("dd a").get_attribute("href") == "https://example.org/?a=<b>"
    expect(page.locator(".legendtext")).to_have_count(4)
    page.get_by_role("link", name="ROC", exact=True).click()
    expect(page.locator(".legendtext").filter(has_text=HOSTILE)).to_have_count(1)
    assert page.evaluate("document.querySelector('.plot').layout.xaxis.type") == "log"
    assert page.locator("main img, main script").count() == 0


def test_the_other_views(page):
    page.get_by_role("link", name="Heat map").click()
    assert column(page, 2)[2] == "100"
    page.get_by_role("link", name="Attacks").click()
    assert column(page, 1)[2:] == ["none", "truncatecontrol"]
    assert page.get_by_role("link", name="See texts").count() == 0
    page.get_by_role("link", name="Paper").click()
    assert column(page, 10)[0] == "66.67"
    expect(page.locator("h2")).to_contain_text("published, not measured here")


def test_results_outside_a_suite_stand_apart_with_their_examples(page):
    page.get_by_label("Suite").select_option("other")
    assert names(page) == ["logrank"]
    page.get_by_label("False-positive rate").select_option("1")
    assert column(page, 3) == ["–"]
    page.get_by_role("link", name="Attacks").click()
    page.get_by_role("link", name="See texts").click()
    expect(page.locator("article")).to_have_count(3)


def test_the_downloads(page, site):
    files = [
        site / page.get_by_role("link", name=name).get_attribute("href")
        for name in ("CSV", "LaTeX")
    ]
    assert len(files[0].read_text().splitlines()) == 5
    assert r"\textless{}script\textgreater{}alert(1)" in files[1].read_text()


@pytest.mark.parametrize(
    "view",
    ["ranking", "heat", "attacks", "roc", "paper", "detector&detector=steady", "constructor"],
)
def test_no_view_is_wider_than_a_phone(page, view):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{page.url}#view={view}")
    column(page, 1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_no_local_path_and_no_private_text_is_in_the_site(site):
    whole = "".join(
        path.read_text("utf-8") for path in site.rglob("*.*") if "plotly" not in path.name
    )
    assert str(site.parents[2]) not in whole
    assert not shows_private_text(site)


def shows_private_text(site):
    """Whether a file has all the words of the suite's first machine text. Markup parts them."""
    words = set(re.findall(r"[a-z]+", TEXTS[100]))
    pages = (path.read_text("utf-8") for path in site.glob("data/*"))
    return any(words <= set(re.findall(r"[a-z]+", page)) for page in pages)


def test_private_texts_are_shown_if_asked_for(site, folder):
    detectbench.build_leaderboard([site.parents[1] / "results"], "shown", show_texts=True)
    assert shows_private_text(folder / "shown")


def test_it_is_served_on_loopback_and_works_from_a_sub_path(page, site):
    root = site.parents[1]
    command = [
        sys.executable,
        "-m",
        "detectbench",
        "leaderboard",
        root / "other",
        "--out",
        site.parent,
    ]
    with subprocess.Popen(
        [*command, "--serve", "--port", "0"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            address = next(
                found[0] for line in server.stderr if (found := re.search(r"http://127\S+", line))
            )
            for path, count in ("", 1), ("board/", 4):
                page.goto(address + path)
                assert len(names(page)) == count
        finally:
            server.terminate()
    assert server.returncode == 0


def test_another_site_is_not_overwritten(site, cli, folder):
    (folder / "index.html").write_text("mine")
    assert (
        "index.html exists" in cli("leaderboard", site.parents[1] / "other", "--out", ".").refusal()
    )
