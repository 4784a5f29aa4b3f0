import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from huq_utils import load_dataset, models
from huq_utils.chapters import own_data
from huq_utils.chapters.own_data import Forum, offline_stand_in, uploaded, write_files


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(own_data, "offline_stand_in", lambda: "tiny")
    for name, rows in zip(["old.xlsx", "fresh.xlsx"], load_dataset("sample").values(), strict=True):
        verdicts = rows["label"].map({0: "fine", 1: "Rude"})
        scores = rows["label"] + np.random.default_rng(0).uniform(0, 1.2, len(rows))
        pd.DataFrame({"Body": rows["text"], "my verdict": verdicts, "heat": scores}).to_excel(name)
    return {"label": "my verdict", "positive": "rude", "text": "body", "score": "heat"}


def test_it_sorts_and_checks_an_uploaded_file_of_new_scores(run_chapter, monkeypatch, files):
    names = ["old.xlsx", "fresh.xlsx"]
    colab = SimpleNamespace(files=SimpleNamespace(upload=lambda: {names.pop(0): b""}))
    monkeypatch.setitem(sys.modules, "google.colab", colab)
    promises = {"miss": 0.3, "false_alarm": 0.2, "risk": 0.25}
    page = run_chapter("own_data", scored="upload", new="upload", **promises, **files)
    decided = pd.read_csv("chapter/decided1.csv")
    assert decided["heat"].tolist() == pytest.approx(pd.read_excel("fresh.xlsx")["heat"].tolist())
    assert set(decided["promise"]) == {"miss=0.3 false_alarm=0.2 risk=0.25"}
    assert "check decided1.csv --label 'my verdict' Verdict" in page


def test_texts_whose_promise_is_refused_get_a_budget(run_chapter, files):
    page = run_chapter(
        "own_data", labelled="old.xlsx", model="tiny", miss=0.001, review=0.7, **files
    )
    known, decided = (pd.read_csv(f"chapter/{name}.csv") for name in ("labelled", "decided1"))
    assert ("cannot be certified" in page, set(known["body"]) & set(decided["body"])) == (
        True,
        set(),
    )
    assert (decided["decision"] == "review").mean() == pytest.approx(0.7, abs=0.15)
    assert "tiny, fine-tuned" in Path("chapter/moderator/report.html").read_text("utf-8")


def test_new_scores_need_no_labels_and_no_file_of_old_ones(files):
    pd.DataFrame({"p": [0.1, 0.9]}).to_csv("new.csv")
    assert not write_files(Forum("p", "toxic", "1"), "", "", "new.csv", "comment", "")[1]
    assert pd.read_csv("chapter/week1.csv")["p"].tolist() == [0.1, 0.9]


def test_a_cancelled_upload_says_what_to_do(monkeypatch):
    colab = SimpleNamespace(files=SimpleNamespace(upload=dict))
    monkeypatch.setitem(sys.modules, "google.colab", colab)
    with pytest.raises(RuntimeError, match="No file was uploaded"):
        uploaded("upload")


def test_a_model_that_did_not_download_marks_the_page_so_that_no_build_keeps_it(monkeypatch):
    def unavailable(model):
        raise models.ModelUnavailableError(model)

    shown = []
    monkeypatch.setattr(models, "load_embedder", unavailable)
    monkeypatch.setattr("huq_utils.chapters.notebook.display", lambda _, **more: shown.append(more))
    assert offline_stand_in() == models.TINY
    assert shown == [{"metadata": {"stand_in": True}}]
