"""One set of rows, as models and data tools write it, through ``huq audit``."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from huq_utils.cli import app
from huq_utils.data.user_files.cells import as_structure

RNG = np.random.default_rng(0)
TOXIC = RNG.integers(0, 2, 60)
P = (0.25 * TOXIC + RNG.uniform(0.05, 0.7, 60)).round(4)
NORTH, SOUTH = RNG.random((2, 60)) < [[0.6], [0.3]]
ROWS = pd.DataFrame({"toxic": TOXIC, "p": P})
SIZES = {"north": NORTH.sum(), "south": SOUTH.sum()}


@pytest.fixture
def audit(tmp_path, monkeypatch):
    """Returns the audit's figures, or the message of its refusal."""
    monkeypatch.chdir(tmp_path)

    def run(name, content, *options, score="p"):
        if isinstance(content, str):
            Path(name).write_text(content, encoding="utf-8")
        else:
            content.to_parquet(name)
        words = ["audit", name, "--label", "toxic", "--score", score, "--resamples", "0", "--json"]
        result = CliRunner().invoke(app, [*words, *options], catch_exceptions=False)
        return result.stderr if result.exit_code else json.loads(result.stdout)

    return run


def sizes(found):
    return {name: group["size"] for name, group in found["by_group"].items()}


def ranked(p):
    return sorted([("toxic", float(p)), ("fine", float(1 - p))], key=lambda pair: -pair[1])


def tokens(p):
    return [{"token": name, "logprob": float(np.log(s)), "bytes": [1]} for name, s in ranked(p)]


LAYOUTS = {
    "name": ("out.toxic", lambda p: [{"name": n, "confidence": s} for n, s in ranked(p)]),
    "capitals": ("out.toxic", lambda p: [{"Name": n, "Score": s} for n, s in ranked(p)]),
    "tokens": ("out.toxic", tokens),
    "chat": ("out.top_logprobs.toxic", lambda p: [tokens(p)[0] | {"top_logprobs": tokens(p)}]),
    "zero-shot": (
        "out.toxic",
        lambda p: {"labels": [n for n, _ in ranked(p)], "scores": [s for _, s in ranked(p)]},
    ),
}


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.parquet"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_listed_scores_are_offered_and_read_by_name(audit, layout, name):
    path, cell = LAYOUTS[layout]
    rows = ROWS[["toxic"]].assign(out=list(map(cell, P)))
    content = {"a.csv": rows.to_csv(), "a.json": rows.to_json(orient="records")}.get(name, rows)
    threshold = "-0.693" if layout in ("tokens", "chat") else "0.5"
    found = audit(name, content, "--threshold", threshold, score=path)
    assert found["overall_auc"] == pytest.approx(roc_auc_score(TOXIC, P))
    offer = audit(name, content)
    assert repr(path) in offer
    assert ".0" not in offer


def test_no_position_is_offered_in_a_list_of_unknown_layout(audit):
    rows = ROWS[["toxic"]].assign(out=[[{"k": n, "v": s} for n, s in ranked(p)] for p in P])
    assert "['toxic', 'out.k', 'out.v']" in audit("a.json", rows.to_json(orient="records"))


def test_numpys_scalars_are_numbers(audit):
    rows = ROWS[["toxic"]].assign(out=[f"{{'toxicity': np.float32({p})}}" for p in P])
    found = audit("a.csv", rows.to_csv(), score="out.toxicity")
    assert found["overall_auc"] == pytest.approx(roc_auc_score(TOXIC, P))


def test_a_list_without_commas_keeps_its_names_apart(audit):
    names = [np.array(["north", "south"])[flags] for flags in np.c_[NORTH, SOUTH]]
    assert sizes(audit("a.csv", ROWS.assign(to=names).to_csv(), "--groups", "to")) == SIZES


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("['a b' \"it's\"\n 'np.str_(c)']", ["a b", "it's", "np.str_(c)"]),
        ("[ 1.  -2.5e-01   nan -inf]", [1, -0.25, None, -np.inf]),
        ("[['a' 'b']\n ['c']]", [["a", "b"], ["c"]]),
        ("[np.str_('a'), np.True_]", ["a", True]),
        ("{'a': array(['x', 'y'], dtype=object), 'b' : tensor(0.5)}", {"a": ["x", "y"], "b": 0.5}),
        ("[removed by a moderator]", None),
        ("[" + "\\'" * 400_000 + "]", None),  # a pattern that backtracks would not end
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_python_prints_is_read(cell, value):
    assert as_structure(cell) == (value or cell)


@pytest.mark.parametrize(
    "words", [("WAHR", "FALSCH"), ("J", "N"), ("Oui", "Non"), ("ИСТИНА", "ЛОЖЬ")]
)
def test_flags_in_another_language_are_flags(audit, words):
    rows = ROWS.assign(north=np.where(NORTH, *words), south=np.where(SOUTH, *words), east=words[1])
    found = audit("a.csv", rows.to_csv(sep=";", decimal=","), "--groups", "north,south,east")
    assert sizes(found) == SIZES | {"east": 0}


def test_columns_of_the_same_two_unknown_words_are_questioned(audit):
    rows = ROWS.assign(**dict.fromkeys("abc", np.where(NORTH, "ndiyo", "hapana")))
    assert "write them as 0 and 1" in audit("a.csv", rows.to_csv(), "--groups", "a,b,c")


def test_a_language_code_is_no_flag(audit):
    rows = ROWS.assign(language=np.where(NORTH, "ja", "en"))
    assert set(sizes(audit("a.csv", rows.to_csv(), "--groups", "language"))) == {"ja", "en"}


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"guild": {"id": 1}, "messages": ROWS.to_dict("records")}, "under the key 'messages'"),
        ({"count": 60, "data": ROWS.to_dict("records")}, "under the key 'data'"),
        (ROWS.to_dict("index"), "If these keys are the rows' ids"),
    ],
    ids=["wrapped", "counted", "by id"],
)
def test_valid_json_of_another_layout_is_not_called_broken(audit, content, message, indent):
    assert message in audit("a.json", json.dumps(content, indent=indent))


@pytest.mark.parametrize(("name", "separator"), [("a.txt", "\t"), ("a.csv", ",")])
def test_a_missing_header_is_named(audit, name, separator):
    texts = ["Hello"] * 8 + ['"Best park ever" said nobody'] * 52
    lines = [separator.join(map(str, row)) for row in zip(texts, TOXIC, P, strict=True)]
    assert "first row is data" in audit(name, "\n".join(lines))


@pytest.mark.parametrize("form", ["np.float32({})", "tensor({}, device='cuda:0')", "array({})"])
def test_a_wrapped_number_is_a_score(audit, form):
    found = audit("a.csv", ROWS.assign(p=list(map(form.format, P))).to_csv())
    assert found["overall_auc"] == pytest.approx(roc_auc_score(TOXIC, P))


@pytest.mark.parametrize("name", ["toxic", "Toxic"])
def test_a_token_in_two_spellings_is_read_alike_in_every_row(audit, name):
    rare = [{"token": "Toxic", "logprob": -20.0}]
    rows = ROWS[["toxic"]].assign(out=[tokens(p) + rare * (n % 4 == 0) for n, p in enumerate(P)])
    found = audit("a.json", rows.to_json(orient="records"), score=f"out.{name}")
    assert found["overall_auc"] == pytest.approx(roc_auc_score(TOXIC, P))


@pytest.mark.parametrize(
    "spell",
    [
        lambda names: repr(np.array(names, dtype=object)),
        lambda names: repr(tuple(names)),
        lambda names: repr(set(names)),
        lambda names: "{" + ",".join(names) + "}",
        lambda names: f"[{', '.join(names)}]",
    ],
    ids=["array", "tuple", "set", "PostgreSQL", "unquoted"],
)
def test_other_spellings_of_a_list_give_the_same_groups(audit, spell):
    names = [np.array(["north", "south"])[flags].tolist() for flags in np.c_[NORTH, SOUTH]]
    rows = ROWS.assign(to=list(map(spell, names)))
    assert sizes(audit("a.csv", rows.to_csv(), "--groups", "to")) == SIZES


def test_the_threshold_that_is_suggested_lies_among_the_ratings(audit):
    ratings = (10 * P).round().clip(1, 9)
    assert "as in --threshold 5" in audit("a.csv", ROWS.assign(p=ratings).to_csv())


def test_a_decision_of_the_users_own_is_passed_over(audit):
    own = {"prediction": TOXIC, "decision": np.resize(["approve", "review", "remove"], 60)}
    assert audit("a.csv", ROWS.assign(**own).to_csv())["deployed"] is None
