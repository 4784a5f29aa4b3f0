"""The package in an environment of its own, from a wheel and from a git URL."""

import json
import os
import shutil
import sys
import zipfile

import pandas as pd
import pytest

from book.project import ROOT
from huq_utils import load_probe, load_results

FIT = ["fit", "labelled.csv", "--text", "text", "--label", "label", "--model", "tiny"]
TRIAGE = ["labelled.csv", "--text", "text", "--review", "0.1", "--out", "decisions.csv"]
SCORES = """
import sys
import huq_utils

assert huq_utils.__file__.startswith(sys.prefix), huq_utils.__file__
print(huq_utils.load_results().to_json(double_precision=15))
"""


@pytest.fixture(scope="module")
def results():
    return load_results()


@pytest.fixture
def folder(tmp_path):
    load_probe("sample")[["text", "label"]].to_csv(tmp_path / "labelled.csv", index=False)
    yield tmp_path
    shutil.rmtree(tmp_path / "env", ignore_errors=True)  # It is over a gigabyte.


def test_the_wheel_holds_every_file_of_the_package(wheel):
    files = {
        path.relative_to(ROOT).as_posix()
        for path in (ROOT / "huq_utils").rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == files


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_without_and_then_with_each_extra(
    route, folder, outside, wheel, git_url, results, encoder_folder
):
    # After "name @", the pip that comes with Python 3.11 takes no git URL without a host.
    source = wheel.as_uri() if route == "wheel" else git_url.replace("///", "//localhost/")
    python, huq = folder / "env/bin/python", folder / "env/bin/huq"
    install = [python, "-m", "pip", "install", "--no-compile", "-c", ROOT / "constraints.txt"]
    outside(folder, sys.executable, "-m", "venv", "env")
    outside(folder, *install, f"huq-utils @ {source}")
    assert outside(folder, python, "-c", "import torch", check=False).returncode

    found = pd.DataFrame(json.loads(outside(folder, python, "-c", SCORES).stdout))
    pd.testing.assert_frame_equal(found.reset_index(drop=True), results, check_dtype=False)
    (folder / "scored.csv").write_text("y,p,g\n0,.1,1\n0,.6,1\n1,.5,1\n1,.9,0\n0,.2,0\n")
    audit = ["audit", "scored.csv", "--label", "y", "--score", "p", "--groups", "g", "--json"]
    report = json.loads(outside(folder, huq, *audit, "--html", "report.html").stdout)
    assert report["overall_auc"] == pytest.approx(5 / 6)
    assert "Risk against coverage" in (folder / "report.html").read_text(encoding="utf-8")

    labelled = pd.read_csv(folder / "labelled.csv")
    labelled["p"] = 0.4 * labelled["label"] + labelled.index % 50 / 100
    labelled.to_csv(folder / "scores.csv", index=False)
    scores = ["scores.csv", "--score", "p"]
    outside(folder, huq, "fit", *scores, "--label", "label", "--out", "rule")
    outside(folder, huq, "triage", "rule", *scores, "--review", "0.1", "--out", "queue.csv")
    assert set(pd.read_csv(folder / "queue.csv")["decision"]) == {"accept", "review"}

    for words in (
        [*FIT, "--out", "model"],
        ["triage", ROOT / "tests/triage/version_1", *TRIAGE],
        ["run", "--profile", "smoke", "--dataset", "sample"],
        ["tune", "--profile", "smoke", "--dataset", "sample"],
    ):
        refusal = outside(folder, huq, *words, check=False)
        assert refusal.returncode
        assert "[train]" in refusal.stderr
        assert "Traceback" not in refusal.stderr

    if index := os.environ.get("TORCH_INDEX"):
        outside(folder, *install, "--no-deps", "--index-url", index, "torch==2.13.0")
    outside(folder, *install, "torch==2.13.0", f"huq-utils[train] @ {source}")
    outside(folder, huq, *FIT, "--out", "model")
    outside(folder, huq, "triage", "model", *TRIAGE)
    decisions = pd.read_csv(folder / "decisions.csv")
    assert len(decisions) == len(load_probe("sample"))
    assert set(decisions["decision"]) == {"accept", "review"}

    outside(folder, huq, *FIT, "--runtime", "int8", "--out", "quick")
    outside(folder, huq, "triage", "quick", *TRIAGE, "--force")
    pinned = pd.read_csv(folder / "decisions.csv")
    outside(folder, sys.executable, "-m", "venv", "--clear", "env")
    # With no constraints file, pip takes what it would take for a user today.
    outside(folder, python, "-m", "pip", "install", "--no-compile", f"huq-utils[onnx] @ {source}")
    assert outside(folder, python, "-c", "import torch", check=False).returncode
    outside(folder, huq, "triage", "quick", *TRIAGE, "--force")
    decisions = pd.read_csv(folder / "decisions.csv")
    assert set(decisions["decision"]) == {"accept", "review"}
    assert (decisions["prediction"] == pinned["prediction"]).mean() > 0.99

    # The default for texts. Its encoder is a folder here, so that the check needs no download.
    texts = ["--text", "text", "--label", "label", "--encoder", encoder_folder]
    outside(folder, huq, "fit", "labelled.csv", *texts, "--out", "frozen")
    assert json.loads((folder / "frozen" / "classifier.json").read_text())["kind"] == "frozen"
    outside(folder, huq, "triage", "frozen", *TRIAGE, "--force")
