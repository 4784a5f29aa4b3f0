import re
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from huq_utils import load_dataset, models
from huq_utils.chapters.own_data import available, hold_out, huq, read_decisions, uploaded


def test_it_runs_on_uploaded_files_with_every_parameter_changed(run_chapter, monkeypatch):
    names = ["scores.xlsx", "old.xlsx", "fresh.xlsx"]
    train, test = load_dataset("sample").values()
    for name, rows in zip(names, [train, train, test], strict=True):
        verdicts = rows["label"].map({0: "fine", 1: "Rude"})
        scores = rows["label"] + np.linspace(0, 1.2, len(rows))
        table = {"Body": rows["text"], "verdict": verdicts, "flag": 0, "heat": scores}
        pd.DataFrame(table).to_excel(name)
    colab = SimpleNamespace(files=SimpleNamespace(upload=lambda: {names.pop(0): b""}))
    monkeypatch.setitem(sys.modules, "google.colab", colab)
    page = run_chapter(
        "own_data",
        scored="upload",
        score="heat",
        miss=0.3,
        labelled="upload",
        new="upload",
        text="body",
        label="verdict",
        positive="rude",
        model="tiny",
        risk=0.002,
        review=0.4,
    ).replace("\\ ", "")
    assert "at most 30% of toxic rows" in page
    assert re.search(r"check chapter/queue.csv .* --miss 0.3 Verdict", page)
    assert "fit old.xlsx --label verdict --positive rude --text body --model tiny" in page
    assert "A risk of 0.2% cannot be certified" in page
    assert "--miss 0.3 Warning: Some names were taken" in page
    assert f"{len(test)} new rows with labels" in page
    assert "Results by group" in Path("chapter/audit.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("labelled", ["mine.csv", ""])
def test_with_only_labelled_rows_it_audits_some_that_it_held_out(run_chapter, labelled):
    load_dataset("sample").train[["text", "label"]].to_csv("mine.csv")
    page = run_chapter("own_data", labelled=labelled, text="text", label="label", model="tiny")
    fitted, audited = (set(pd.read_csv(f"chapter/{n}.csv")["text"]) for n in ("texts", "decisions"))
    assert not fitted & audited
    assert f"of the {len(audited)} rows" in page.partition("huq audit")[2]
    assert "Verdict:" in page.partition("check chapter/decisions.csv")[2][:120]


def test_no_text_is_both_kept_and_held_out(tmp_path):
    rows = pd.DataFrame({"text": [f"Text {n % 40}" + "!" * (n // 40) for n in range(120)]})
    rows.to_excel(tmp_path / "a.xlsx")
    names = hold_out(str(tmp_path / "a.xlsx"), ["text"], str(tmp_path / "part"), by="text")
    kept, held = (pd.read_csv(name)["text"].str.strip("!") for name in names)
    assert (len(kept), len(held), set(kept) & set(held)) == (90, 30, set())


def test_a_shown_command_can_be_pasted(monkeypatch):
    said, words = [], ["audit", "my file.csv", "--label", "a" * 50, "--score", "it's " * 20]
    monkeypatch.setattr("huq_utils.chapters.own_data.say", said.append)
    assert not huq(*words, may_fail=True)
    command = said[0].split("$ ")[1].split("\nError")[0]
    assert "\\\n" in command
    assert shlex.split(command.replace("\\\n", "")) == ["huq", *words]


@pytest.mark.filterwarnings("ignore:1 of 3 rows")
def test_decisions_are_judged_only_where_they_have_labels(tmp_path):
    path = tmp_path / "d.csv"
    path.write_text("Y,prediction,decision,flag\n1.0,1,accept,\n,0,accept,\n0,1,review,\n")
    assert read_decisions(str(path), "y").dropna(subset="label")["wrong"].tolist() == [False, True]
    assert read_decisions(str(path), "absent")["label"].isna().all()


def test_a_cancelled_upload_says_what_to_do(monkeypatch):
    colab = SimpleNamespace(files=SimpleNamespace(upload=dict))
    monkeypatch.setitem(sys.modules, "google.colab", colab)
    with pytest.raises(RuntimeError, match="No file was uploaded"):
        uploaded("upload")


def test_a_model_that_did_not_download_marks_the_page_so_that_no_build_keeps_it(monkeypatch):
    def unavailable(model):
        raise models.ModelUnavailableError(model)

    shown = []
    monkeypatch.setattr(models, "read_head", unavailable)
    monkeypatch.setattr("huq_utils.chapters.notebook.display", lambda _, **more: shown.append(more))
    assert available("some/model") == models.TINY
    assert shown == [{"metadata": {"stand_in": True}}]
