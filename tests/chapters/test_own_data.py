import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
from typer.testing import CliRunner

import huq_utils.models.training  # noqa: F401 (torch needs the real subprocess module)
from huq_utils import load_dataset
from huq_utils.cli import app


def test_it_runs_on_uploaded_files_with_every_parameter_changed(run_chapter, monkeypatch):
    def in_this_process(command, **_):
        result = CliRunner().invoke(app, command[3:], catch_exceptions=False)
        return SimpleNamespace(
            returncode=result.exit_code, stdout=result.stdout, stderr=result.stderr
        )

    names = ["old.xlsx", "fresh.xlsx"]
    for name, rows in zip(names, load_dataset("sample").values(), strict=True):
        verdicts = rows["label"].map({0: "fine", 1: "rude"})
        pd.DataFrame({"Body": rows["text"], "verdict": verdicts, "flag": 0}).to_excel(name)
    colab = SimpleNamespace(files=SimpleNamespace(upload=lambda: {names.pop(0): b""}))
    monkeypatch.setitem(sys.modules, "google.colab", colab)
    monkeypatch.setitem(sys.modules, "subprocess", SimpleNamespace(run=in_this_process))
    page = run_chapter(
        "own_data",
        labelled="upload",
        new="upload",
        text="body",
        label="verdict",
        positive="rude",
        model="tiny",
        risk=0.002,
        review=0.4,
    )
    assert "fit old.xlsx --text body --label verdict --positive rude --model tiny" in page
    assert "A risk of 0.2% cannot be certified" in page
    assert "--review 0.4 Warning: Some names were taken" in page
    assert len(pd.read_parquet("chapter/decisions.parquet")) == len(load_dataset("sample").test)
    assert "Results by identity" in Path("chapter/audit.html").read_text(encoding="utf-8")
