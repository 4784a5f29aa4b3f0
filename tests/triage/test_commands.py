import json
import re
from pathlib import Path

import pandas as pd
import pytest

from huq_utils import SelectiveClassifier, bias_report
from huq_utils.triage import commands

MARKUP = "<script>alert(1)</script>"
FIT = ["--text", "comment", "--label", "label", "--model", "tiny", "--max-length", "16", "--quiet"]


def test_from_labelled_file_to_audit(huq, comments):
    comments.rename(columns={"deaf": MARKUP}).to_csv("rows.csv", index=False)
    assert huq("fit", "rows.csv", *FIT, "--out", "m", "--groups", MARKUP).exit_code == 0
    again = huq("fit", "rows.csv", *FIT, "--out", "m")
    assert (again.exit_code, "--force" in again.output) == (1, True)

    result = huq("triage", "m", "rows.csv", "--text", "comment", "--risk", 0.05, "--out", "d.csv")
    assert "Certified threshold" in result.stdout
    options = ["--label", "label", "--positive", "toxic", "--score", "p_toxic", "--groups", MARKUP]
    result = huq(
        "audit", "d.csv", *options, "--uncertainty", "uncertainty", "--json", "--html", "a.html"
    )
    found, rows = json.loads(result.stdout), pd.read_csv("d.csv")
    expected = bias_report(rows["label"] == "toxic", rows["p_toxic"], rows[[MARKUP]])
    assert found["final_score"] == pytest.approx(expected.final_score)
    assert found["deferral"]["by_group"][MARKUP]["size"] == rows[MARKUP].sum()
    for page in (Path("m/report.html").read_text("utf-8"), Path("a.html").read_text("utf-8")):
        assert "<script" not in page
        assert page.count("&lt;script&gt;") == 2
        assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_triage_keeps_every_row_and_column_across_chunks(huq, saved, fitted, monkeypatch, suffix):
    monkeypatch.setattr(commands, "_CHUNK_ROWS", 2)
    rows = pd.DataFrame(
        {"id": ["007", "b", "c", "d", "e"], "Comment": ["NA", "", "lovely", "a\nb", "word2 " * 50]}
    )
    rows.to_csv("new.csv", index=False, sep=";", encoding="utf-16")
    result = huq(
        "triage", saved, "new.csv", "--text", "comment", "--review", 0.1, "--out", f"d.{suffix}"
    )
    assert "Empirical threshold, with no guarantee" in result.stdout
    assert "1 empty, 1 truncated" in result.stdout
    as_written = {"dtype": str, "keep_default_na": False}
    found = {
        "csv": lambda path: pd.read_csv(path, **as_written),
        "jsonl": lambda path: pd.read_json(path, lines=True, dtype=False),
        "parquet": pd.read_parquet,
        "xlsx": lambda path: pd.read_excel(path, **as_written),
    }[suffix](f"d.{suffix}")
    expected = rows.join(fitted.predict(rows["Comment"], review=0.1))
    assert list(found) == list(expected)
    for name in ("id", "Comment", "prediction", "decision", "threshold", "flag"):
        assert found[name].tolist() == expected[name].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--risk", 0.001], "The lowest risk that can be is .* More labelled rows may help"),
        (["--risk", 2], "0.02 is 2%"),
        ([], "either --risk"),
        (["--review", 0.1, "--text", "body"], r"no column 'body'.*\['comment', 'label', 'deaf'\]"),
    ],
)
def test_a_refusal_writes_nothing(huq, saved, tmp_path, options, message):
    result = huq("triage", saved, "rows.csv", "--text", "comment", "--out", "d.csv", *options)
    assert result.exit_code != 0
    assert re.search(message, result.output)
    assert [path.name for path in tmp_path.iterdir()] == ["rows.csv"]


@pytest.mark.parametrize("name", ["d.csv", "d.parquet", "d.xlsx"])
def test_a_failure_midway_keeps_the_earlier_output(huq, saved, tmp_path, monkeypatch, name):
    predict, calls = SelectiveClassifier.predict, []

    def failing(*arguments):
        calls.append(1)
        if len(calls) > 2:
            raise RuntimeError("out of memory")
        return predict(*arguments)

    monkeypatch.setattr(commands, "_CHUNK_ROWS", 10)
    monkeypatch.setattr(SelectiveClassifier, "predict", failing)
    Path(name).write_text("earlier")
    result = huq("triage", saved, "rows.csv", "--text", "comment", "--review", 0.1, "--out", name)
    assert (result.exit_code, Path(name).read_text()) == (1, "earlier")
    assert len(list(tmp_path.iterdir())) == 2


def test_a_mistyped_label_is_named_with_its_line(huq, comments):
    comments.assign(label=comments["label"].mask(comments.index == 7, "toxci")).to_csv("rows.csv")
    result = huq("fit", "rows.csv", *FIT, "--out", "m")
    assert "'toxci' has 1 (first at line 9 of rows.csv)" in result.output
    assert not Path("m").exists()
