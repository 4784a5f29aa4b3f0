import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from huq_utils import SelectiveClassifier, bias_report
from huq_utils.data.user_files import reading
from huq_utils.metrics.certify import best_case_risk
from huq_utils.triage.calibration import warn_if_weak
from huq_utils.triage.deciding import Triage
from huq_utils.uncertainty.registry import SCORES as BASE_SCORES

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
        assert page.count("&lt;script&gt;") >= 2
        assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_triage_keeps_every_row_and_column_across_chunks(huq, saved, fitted, monkeypatch, suffix):
    monkeypatch.setattr(reading, "CHUNK_ROWS", 2)
    rows = pd.DataFrame(
        {"id": ["007", "b", "c", "d", "e"], "Comment": ["NA", "", "lovely", "a\nb", "word2 " * 999]}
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
    for name in ("id", "Comment", "prediction", "decision", "action", "threshold", "flag"):
        assert found[name].tolist() == expected[name].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            ["--risk", 0.001],
            "The lowest risk that can be certified is .* More labelled rows may help",
        ),
        (["--risk", 2], "0.02 is 2%"),
        ([], "either a promise"),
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
    predict, calls = Triage.decide, []

    def failing(*arguments, **options):
        calls.append(1)
        if len(calls) > 2:
            raise RuntimeError("out of memory")
        return predict(*arguments, **options)

    monkeypatch.setattr(reading, "CHUNK_ROWS", 10)
    monkeypatch.setattr(Triage, "decide", failing)
    Path(name).write_text("earlier")
    result = huq(
        "triage", saved, "rows.csv", "--text", "comment", "--review", 0.1, "--out", name, "--force"
    )
    assert (result.exit_code, Path(name).read_text(), len(calls)) == (1, "earlier", 3)
    assert len(list(tmp_path.iterdir())) == 2


def test_a_mistyped_label_is_named_with_its_line(huq, comments):
    comments.assign(label=comments["label"].mask(comments.index == 7, "toxci")).to_csv("rows.csv")
    result = huq("fit", "rows.csv", *FIT, "--out", "m")
    assert "'toxci' has 1 (first at line 9 of rows.csv)" in result.output
    assert not Path("m").exists()


SCORES = ["--score", "p", "--label", "toxic", "--groups", "deaf", "--out", "rule"]


@pytest.fixture
def rule(huq, scored):
    """What fit said of the folder "rule"; new.csv has more rows of the same kind."""
    scored(2000).to_csv("scored.csv", index=False)
    scored(1000, seed=1).to_csv("new.csv", index=False)
    return huq("fit", "scored.csv", *SCORES).stdout


def test_fit_says_first_what_the_labels_can_prove_and_last_what_to_run(huq, rule):
    first = rule.splitlines()[0]
    assert first.startswith("2,000 of the 2,000 rows will calibrate")
    assert f"--risk {best_case_risk(1400)}," in first
    command = re.search("Next: huq (.*)", rule)[1]
    assert f"<code>huq {command}</code>" in Path("rule/report.html").read_text("utf-8")
    done = huq(*shlex.split(command))
    assert (done.exit_code, "Warning" in done.stderr) == (0, False)
    assert set(pd.read_csv("decisions.csv")["threshold"]) == {"certified"}


def test_the_report_gives_what_triage_then_does(huq, rule):
    page = Path("rule/report.html").read_text("utf-8")
    for option in ("--risk", "--miss", "--false-alarm", "--review"):
        huq("triage", "rule", "scored.csv", option, 0.1, "--out", "d.csv", "--force")
        rows = pd.read_csv("d.csv")
        accepted, wrong = rows["decision"] == "accept", rows["prediction"] != rows["toxic"]
        table = page.split(f"<code>{option}</code></th>")[1]
        shown = re.findall(
            r"<small.*?>([\d,]+) of ([\d,]+)", table.split("<th>0.1</th>")[1].split("</tr>")[0]
        )
        toxic = rows["toxic"] == 1
        pairs = [(accepted & wrong & side, side) for side in (accepted, toxic, ~toxic)]
        pairs = {"--miss": pairs[1:2], "--false-alarm": pairs[2:]}.get(option, pairs)
        assert shown == [(f"{part.sum():,}", f"{whole.sum():,}") for part, whole in pairs]


def test_fit_opens_with_what_its_suggestion_does_to_a_thousand_comments(huq, rule):
    options = re.search(r"Of 1,000 comments, with (--miss .* --false-alarm .*):", rule)[1]
    huq("triage", "rule", "scored.csv", *options.split(), "--out", "d.csv")
    rows = pd.read_csv("d.csv")
    for action, done, wrong in [("publish", "published", 1), ("remove", "removed", 0)]:
        chosen = rows[rows["action"] == action]
        shown = map(int, re.search(rf"{done} +(\d+) +(\d+)", rule).groups())
        counts = [len(chosen) / 2, (chosen["toxic"] == wrong).sum() / 2]
        assert list(shown) == pytest.approx(counts, abs=1)
    baseline = f"against {1 - rows['toxic'].mean():.1%} for always answering 0"
    assert (baseline in rule, "Clear gap for the group deaf" in rule) == (True, True)


def test_a_nearly_flawless_classifier_needs_no_review(huq, scored):
    rows = scored(6000)
    rows["toxic"] = ((rows["p"] > 0.03) ^ (rows.index % 500 == 0)).astype(int)
    rows.to_csv("a.csv")
    said = huq("fit", "a.csv", *SCORES).stdout
    assert re.search(r"--risk 0.01:.*reviewed +0\nNo review is needed", said, re.S)


@pytest.mark.parametrize("strength", [0, 1])
def test_a_system_that_is_no_better_than_one_answer_is_warned_of(huq, scored, strength):
    rows = scored(2000)
    noise = np.random.default_rng(1).random(2000)
    rows.assign(p=rows["p"] if strength else (noise + 0.03 * rows["toxic"]) / 1.03).to_csv("a.csv")
    said = huq("fit", "a.csv", *SCORES).stderr
    assert bool(re.search("always answering|worse than chance", said)) == (not strength)


def test_a_budget_that_ties_cannot_fill_says_so(huq, scored):
    rows = scored(1000)
    rows.assign(p=(rows["p"] > 0.03).astype(int)).to_csv("a.csv")
    huq("fit", "a.csv", *SCORES)
    done = huq("triage", "rule", "a.csv", "--review", 0.1, "--out", "d.csv")
    assert re.search("--review 0.1 sends only 0.0%.*tie.*--combine", done.stderr)


def test_fit_says_if_the_budget_that_it_suggests_reviews_nothing(huq, scored):
    rows = scored(1000)
    rows.assign(p=(rows["toxic"] + (rows.index % 4 == 0)) % 2).to_csv("a.csv")
    said = huq("fit", "a.csv", *SCORES).stdout
    assert re.search("--review 0.2 sends only 0.0%.*tie.*--combine", said)


@pytest.mark.parametrize("at_random", [False, True])
def test_fit_calls_unlabelled_rows_left_out_only_if_they_are(huq, scored, at_random):
    rows = scored(1000)
    rows.assign(toxic=rows["toxic"].mask(rows.index < 5)).to_csv("a.csv")
    said = huq("fit", "a.csv", *SCORES, *["--missing-at-random"] * at_random).stdout
    assert ("Left out" in said) == at_random
    assert f"to calibrate, out of the same {995 if at_random else '1,000'}" in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--miss 0.1 --class 1", "--miss could decide no row"),
        ("--miss 0.1 --false-alarm 0.1 --class 0", "--false-alarm could decide no row"),
        ("--false-alarm 5", "--false-alarm must lie between 0 and 1"),
    ],
)
def test_a_promise_that_makes_no_sense_is_named(huq, rule, options, message):
    done = huq("triage", "rule", "new.csv", *options.split(), "--out", "d.csv")
    assert (done.exit_code, message in done.stderr) == (1, True)


def test_spot_checks_that_are_too_few_say_so(huq, rule):
    options = "--miss 0.1 --false-alarm 0.02 --spot-check 0.001 --out d.csv"
    said = huq("triage", "rule", "new.csv", *options.split()).stdout
    assert ("too few to expose" in said, "80% chance" in said) == (True, False)


def test_a_saved_rule_for_scores_is_not_replaced_by_a_model_of_texts(huq, rule):
    options = "--text comment --label label --model rule --out other"
    assert "needs --score" in huq("fit", "rows.csv", *options.split()).stderr


def test_force_shows_what_the_old_and_the_new_can_promise(huq, rule, scored):
    scored(150).to_csv("few.csv")
    said = huq("fit", "few.csv", *SCORES, "--force").stdout
    old, new = (re.search(f"The {age} classifier: (.*)", said)[1] for age in ("old", "new"))
    assert ("% at 0.02" in old, "% at 0.02" in new, "% at 0.2" in new) == (True, False, True)


def test_force_replaces_a_damaged_classifier(huq, rule):
    Path("rule/arrays.safetensors").write_bytes(b"cut short")
    assert huq("fit", "scored.csv", *SCORES, "--force").exit_code == 0
    assert SelectiveClassifier.load("rule").classes_ == ["0", "1"]


def test_the_accuracy_with_no_review_counts_the_flagged_rows_too(huq, comments):
    rows = comments.copy()
    rows.loc[::10, "comment"] = [chr(0x1F600 + n % 60) * (1 + n // 60) for n in range(120)]
    rows.loc[::10, "label"] = ["toxic", "clean"] * 60
    rows.to_csv("rows.csv", index=False)
    said = huq("fit", "rows.csv", *FIT, "--out", "m").stdout
    held = SelectiveClassifier.load("m").calibration_
    assert f"Accuracy: {(held['label'] == held['prediction']).mean():.1%} with no review" in said
    page = Path("m/report.html").read_text("utf-8")
    assert f"This applies to {held['flagged'].sum()} of the" in page


def test_a_refusal_for_every_group_names_the_short_one(huq, scored):
    rows = scored(2000)
    rows.assign(deaf=["north"] * 1990 + ["south"] * 10).to_csv("scored.csv")
    huq("fit", "scored.csv", *SCORES)
    triage = ["triage", "rule", "scored.csv", "--score", "p", "--risk", 0.1, "--out", "d.csv"]
    assert re.search("south' stands in the way", huq(*triage, "--each-group").stderr)
    assert huq(*triage).exit_code == 0


def test_a_shift_sends_rows_to_review_and_one_option_decides_them_with_no_promise(
    huq, rule, monkeypatch
):
    monkeypatch.setattr(reading, "CHUNK_ROWS", 100)
    rows = pd.read_csv("new.csv").sort_values("p")
    rows.to_csv("new.csv", index=False)
    triage = ["triage", "rule", "new.csv", "--miss", 0.1, "--false-alarm", 0.02, "--out"]
    assert huq(*triage, "d.csv").stderr.count("differ") == 0
    doubtful = rows["p"].to_numpy() > 0.005
    usual = pd.read_csv("d.csv")["action"][doubtful]
    rows[doubtful].to_csv("new.csv", index=False)
    done, found = huq(*triage, "e.csv"), pd.read_csv("e.csv")
    assert (done.exit_code, "would have been removed goes to review" in done.stderr) == (3, True)
    assert found["action"].tolist() == usual.replace("remove", "review").tolist()
    assert (found["flag"] == "shift").tolist() == (usual == "remove").tolist()
    done, found = huq(*triage, "f.csv", "--empirical"), pd.read_csv("f.csv")
    assert (done.exit_code, "Warning: The new rows clearly differ" in done.stderr) == (0, True)
    assert (found["action"].tolist(), set(found["threshold"])) == (usual.tolist(), {"empirical"})


def test_of_two_runs_with_one_output_only_one_succeeds(huq, rule, monkeypatch):
    settle = Triage.settle

    def overtaken(self):
        Path("d.csv").write_text("the other run's")
        settle(self)

    monkeypatch.setattr(Triage, "settle", overtaken)
    done = huq("triage", "rule", "new.csv", "--review", 0.1, "--out", "d.csv")
    assert (done.exit_code, Path("d.csv").read_text()) == (1, "the other run's")


@pytest.mark.parametrize("share", [0.3, 1])
def test_an_outage_of_the_scoring_service_publishes_nothing(huq, rule, share):
    rows = pd.read_csv("new.csv").head(400)
    rows.assign(p=rows["p"] * (rows.index >= 400 * share)).to_csv("new.csv")
    done = huq("triage", "rule", "new.csv", "--miss", 0.1, "--out", "d.csv")
    assert (done.exit_code, set(pd.read_csv("d.csv")["action"])) == (3, {"review"})


def test_another_column_is_taken_only_if_the_fitted_one_is_absent(huq, rule):
    rows = pd.read_csv("new.csv").assign(spam=lambda rows: rows["p"])
    triage = ["triage", "rule", "new.csv", "--score", "spam", "--miss", 0.1, "--out", "d.csv"]
    rows.to_csv("new.csv")
    assert "fitted on the column 'p'" in huq(*triage).stderr
    rows.drop(columns="p").to_csv("new.csv")
    assert huq(*triage).exit_code == 0


def test_the_scale_is_named_and_judged_on_the_whole_file(huq, scored, monkeypatch):
    monkeypatch.setattr(reading, "CHUNK_ROWS", 50)
    rows = scored(1000).sort_values("p")
    rows.assign(p=100 * rows["p"]).to_csv("percent.csv")
    rows.to_csv("shares.csv")
    assert "read as percentages" in huq("fit", "percent.csv", *SCORES).stdout
    triage = ["--review", 0.1, "--force", "--out", "d.csv"]
    assert huq("triage", "rule", "percent.csv", *triage).exit_code == 0
    expected = pd.read_csv("d.csv")["decision"]
    assert "look like probabilities" in huq("triage", "rule", "shares.csv", *triage).stderr
    assert huq("triage", "rule", "shares.csv", *triage, "--scale", "probability").exit_code == 0
    assert pd.read_csv("d.csv")["decision"].equals(expected)


def test_rows_that_lack_the_texts_key_go_to_review(huq, saved):
    Path("new.jsonl").write_text('{"comment": "lovely word2"}\n' + '{"body": "rotten"}\n' * 50)
    done = huq("triage", saved, "new.jsonl", "--risk", 0.05, "--out", "d.csv")
    assert "Flagged: 50 empty" in done.stdout
    assert set(pd.read_csv("d.csv")["decision"][1:]) == {"review"}


def test_only_force_replaces_the_output(huq, rule):
    Path("d.csv").write_text("labels")
    triage = ["triage", "rule", "new.csv", "--review", 0.1, "--out", "d.csv"]
    assert ("--force" in huq(*triage).stderr, Path("d.csv").read_text()) == (True, "labels")
    assert (huq(*triage, "--force").exit_code, len(pd.read_csv("d.csv"))) == (0, 1000)


def test_several_toxic_labels_decide_and_check_like_one(huq, scored):
    rows = scored(2000)
    rows.to_csv("flags.csv")
    rows.assign(toxic=2 * rows["toxic"] + rows.index % 2).to_csv("votes.csv")
    found = []
    for name, positive in {"flags": [], "votes": ["--positive", 2, "--positive", 3]}.items():
        harmless = ["--harmless", 0, "--harmless", 1] * bool(positive)
        huq("fit", f"{name}.csv", *SCORES, *positive, *harmless, "--force")
        huq("triage", "rule", f"{name}.csv", "--miss", 0.1, *positive, "--out", "d.csv", "--force")
        found += [huq("check", "d.csv", "--label", "toxic").stdout]
    assert found[0] == found[1] != ""
    wrong = ["--positive", 2, "--positive", 7, "--miss", 0.1, "--out", "e.csv"]
    assert "there is no class" in huq("triage", "rule", "votes.csv", *wrong).stderr


def test_several_classes_can_be_toxic_at_triage(huq):
    rng = np.random.default_rng(0)
    p = softmax(3 * rng.normal(size=(2000, 3)), axis=1)
    labels = np.array(["fine", "hate", "rude"])[
        (p.cumsum(axis=1) > rng.random((2000, 1))).argmax(1)
    ]
    pd.DataFrame(p, columns=["fine", "hate", "rude"]).assign(y=labels).to_csv("a.csv")
    huq("fit", "a.csv", "--score", "fine,hate,rude", "--label", "y", "--out", "rule")
    promise = ["--miss", 0.05, "--positive", "hate", "--positive", "rude"]
    huq("triage", "rule", "a.csv", *promise, "--out", "d.csv")
    rows = pd.read_csv("d.csv").query("y != 'fine'")
    missed = rows.eval("decision == 'accept' and prediction == 'fine'").mean()
    found = json.loads(huq("check", "d.csv", "--label", "y", "--json").stdout)
    assert 0.02 < found["miss"]["estimate"] == missed < 0.05


def test_an_export_with_gaps_goes_through_both_commands(huq, scored):
    rows = [{"scores": {"tox": p}, "toxic": [y]} for p, y, _ in scored(300).itertuples(index=False)]
    rows[4]["toxic"], rows[6]["scores"] = [], None
    Path("a.json").write_text(json.dumps(rows))
    said = huq("fit", "a.json", "--score", "scores.tox", "--label", "toxic", "--out", "rule").stdout
    for text in (said, Path("rule/report.html").read_text("utf-8")):
        assert "1 of 300 rows was left out: 1 with no score" in text
    left_out = json.loads(Path("rule/classifier.json").read_text())["rows_left_out"]
    assert (left_out["no_label"], left_out["no_score"]) == ([5], [7])
    done = huq(
        "triage", "rule", "a.json", "--score", "scores.tox", "--review", 0, "--out", "d.json"
    )
    assert " and 1 for review (0.3%). Flagged: 1 no score." in done.stdout
    found = json.loads(Path("d.json").read_text())
    assert [{name: row[name] for name in rows[0]} for row in found] == rows
    assert [found[6][name] for name in ("prediction", "p_1", "flag")] == [None, None, "no score"]


@pytest.mark.parametrize("out", ["nodir/../new.csv", "rule/classifier.json"])
def test_triage_overwrites_none_of_its_inputs(huq, rule, out):
    before = Path(out).resolve().read_bytes()
    done = huq(
        "triage", "rule", "new.csv", "--score", "p", "--review", 0.1, "--out", out, "--force"
    )
    assert (done.exit_code, Path(out).resolve().read_bytes()) == (1, before)


@pytest.mark.parametrize("options", [[], ["--missing-at-random"], ["--weight", "weight"]])
def test_a_review_queue_is_no_sample(huq, rule, options):
    spot_check = ["--spot-check", 1e-9] * ("--weight" in options)
    huq("triage", "rule", "new.csv", "--review", 0.3, *spot_check, "--out", "d.csv")
    rows = pd.read_csv("d.csv")
    queue = rows["decision"] == "review"
    for labelled in (rows[queue], rows.assign(toxic=rows["toxic"].where(queue))):
        labelled.to_csv("queue.csv")
        results = [huq("fit", "queue.csv", *SCORES, *options, "--force")]
        if "--missing-at-random" not in options:
            results += [huq("audit", "queue.csv", "--label", "toxic", "--score", "p", *options)]
        for done in results:
            assert (done.exit_code, "no random sample" in done.stderr) == (1, True)


def test_a_risk_also_says_how_much_toxic_content_passes(huq, scored):
    scored(1000).to_csv("a.csv")
    huq("fit", "a.csv", *SCORES)
    done = huq("triage", SCORES[-1], "a.csv", "--score", "p", "--risk", 0.2, "--out", "d.csv")
    assert re.search(r"% of the toxic rows got through", done.stdout)


def test_a_cut_off_near_one_is_not_rounded_to_it(huq, scored):
    rows = scored(1000)
    rows.assign(p=1 - 1e-6 * (1 - rows["p"])).to_csv("a.csv")
    assert "a score above 0.999999" in huq("fit", "a.csv", *SCORES, "--scale", "probability").stdout


def test_version_1_flags_an_unreadable_text_and_says_how_to_certify_again(huq):
    folder = Path(__file__).with_name("version_1")
    Path("new.csv").write_text("text\n🤬🤬🖕\n", encoding="utf-8")
    done = huq("triage", folder, "new.csv", "--text", "text", "--risk", 0.9, "--out", "d.csv")
    assert "1 unreadable" in done.stdout
    assert "marked empirical" in done.stderr
    assert pd.read_csv("d.csv")["threshold"][0] == "empirical"


def test_scores_need_no_torch_and_any_label_is_safe_on_any_console(scored, tmp_path):
    rows = scored(300)
    rows["toxic"] = rows["toxic"].map({0: "\x1b[2Jfine", 1: "毒"})
    rows.rename(columns={"deaf": "聾"}).to_csv(tmp_path / "a.csv")
    shared = "'a.csv', '--score', 'p', '--positive', '\\u6bd2'"
    labels = "'--label', 'toxic', '--groups', '\\u807e'"
    code = f"""import sys; from huq_utils.cli import app
app(['fit', {shared}, {labels}, '--out', 'rule'], standalone_mode=False)
app(['triage', 'rule', {shared}, '--miss', '0.3', '--out', 'd.csv'], standalone_mode=False)
app(['audit', {shared}, {labels}], standalone_mode=False)
sys.exit('torch' in sys.modules)"""
    variables = os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONPATH": os.pathsep.join(sys.path)}
    said = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=variables)
    assert b"\x1b" not in said
    assert rb"Classes: \x1b[2Jfine, \u6bd2 (counted as toxic)" in said
    assert b"Wrote 300 rows" in said
    assert rb"\u807e" in said.partition(b"Wrote 300 rows")[2]


def test_the_reference_lists_the_registrys_scores():
    page = (Path(__file__).parents[2] / "book/reference/triage.md").read_text(encoding="utf-8")
    listed = re.search(r"^\| (.*) \| a base score alone", page, re.M)[1]
    assert listed == ", ".join(f"`{name}`" for name in BASE_SCORES)


def test_an_accuracy_near_that_of_one_answer_is_warned_of():
    labels = np.repeat([0, 1], [638, 362])
    predictions = np.repeat([0, 1, 1, 0], [608, 30, 36, 326])
    rows = pd.DataFrame({"label": labels, "prediction": predictions, "p_1": predictions})
    with pytest.warns(UserWarning, match=r"right on 64.4% .* always answering 'ok' .* 63.8%"):
        warn_if_weak(rows, ["ok", "rude"])
