"""The report of ``huq fit`` in headless Chromium, on a desk and on a phone."""

import os
import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from scipy.special import expit
from typer.testing import CliRunner

from huq_utils.cli import app

BROWSERS = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
MARKUP = "<img src=x onerror=alert(1)>"
# A table scrolls by itself, so the page's width alone would not show a column that is cut off.
TOO_WIDE = """() => [document.documentElement, ...document.querySelectorAll('table, pre')]
    .filter(node => node.scrollWidth > node.clientWidth + 1)
    .map(node => node.innerText.slice(0, 60))"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("fit"), np.random.default_rng(0)
    margin = rng.normal(-2.5, 3, 1500)
    group = np.repeat(["psychiatric_or_mental_illness", "women", MARKUP], [400, 1060, 40])
    toxic = rng.random(len(margin)) < expit(1.5 * margin)
    rows = pd.DataFrame({"my score": expit(margin - 3), "toxic": toxic, "g": group})
    rows.to_csv(folder / "new.csv", index=False)
    words = ["fit", folder / "new.csv", "--score", "my score", "--label", "toxic", "--groups", "g"]
    assert CliRunner().invoke(app, [*map(str, words), "--out", str(folder / "rule")]).exit_code == 0
    return folder


@pytest.fixture(scope="module", params=[1280, 360], ids=["desk", "phone"])
def page(request, folder):
    with sync_playwright() as playwright:
        path = next(filter(None, map(shutil.which, BROWSERS)), None)
        page = playwright.chromium.launch(executable_path=path).new_page()
        page.set_viewport_size({"width": request.param, "height": 740})
        page.goto((folder / "rule" / "report.html").as_uri())
        yield page


def test_the_first_screen_has_the_answer_and_a_command_that_works(page, folder, monkeypatch):
    expect(page.locator("h1 + table")).to_contain_text(re.compile(r"Published\s*\d+"))
    expect(page.locator("h1 + table + p")).to_contain_text("95% confidence")
    expect(page.locator("pre")).to_be_in_viewport()
    monkeypatch.chdir(folder)
    (folder / "decisions.csv").unlink(missing_ok=True)
    done = CliRunner().invoke(app, shlex.split(page.locator("pre").inner_text())[1:])
    assert "Certified threshold" in done.stdout


def test_no_column_is_cut_off_and_a_name_stays_text(page):
    assert page.evaluate(TOO_WIDE) == []
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True]
    expect(page.get_by_text(f"“{MARKUP}” is in the way").first).to_be_visible()


def test_every_setting_that_publishes_shows_the_toxic_content_let_through(page):
    headers = page.locator("table:has(th code) tr:first-child").all_inner_texts()
    shown = {header.split()[0]: "Toxic rows published" in header for header in headers}
    assert shown == {"--miss": True, "--false-alarm": False, "--risk": True, "--review": True}


def test_every_abbreviation_is_defined(page):
    defined = " ".join(page.locator("dt, b").all_inner_texts()).split()
    assert set(re.findall(r"\b[A-Z]{2,}\b", page.locator("body").inner_text())) <= {
        *defined,
        "JSON",
    }
