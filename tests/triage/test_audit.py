import html
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

# Written and labelled by a language model.
CASES = Path(__file__).with_name("exports")
USUAL = ["--label", "label", "--score", "score", "--groups", "north,south"]


def test_audit_finds_terms_gives_strict_json_and_needs_no_torch(tmp_path):
    path = tmp_path / "scored.csv"
    path.write_text(
        "Target;Score;text\n0;0,7;a deaf cat\n0,8;0,9;deaf fool\nno;0,1;two girls\nYES;0,6;fool\n"
    )
    code = "import sys; from huq_utils.cli import app; app(standalone_mode=False);"
    code += "sys.exit('torch' in sys.modules)"
    options = ["--label", "target", "--score", "score", "--text", "text", "--json"]
    command = [sys.executable, "-c", code, "audit", path, *options, "--html", tmp_path / "a.html"]
    found = json.loads(subprocess.check_output(command), parse_constant=pytest.fail)
    assert found["by_group"]["disability"]["bpsn_auc"] == 0
    assert found["by_group"]["women"]["subgroup_auc"] is None
    assert found["left_out"] == {"women": "no toxic rows"}
    assert found["final_score"] == (0.75 + 1 + 0 + 1) / 4


def test_audit_says_how_to_name_a_label_and_works_without_groups(huq):
    options = ["audit", "rows.csv", "--label", "label", "--score", "deaf", "--higher-is", "toxic"]
    assert "where toxic means toxic" in huq(*options).output
    assert "no row has the label 'spam'" in huq(*options, "--positive", "spam").output
    assert (
        "combined AUC is undefined"
        in huq(*options, "--positive", "toxic", "--html", "a.html").output
    )


@pytest.mark.parametrize("positive", [[], ["--positive", "1"]])
def test_shares_are_cut_at_a_half_with_or_without_a_named_class(huq, positive):
    Path("a.csv").write_text("y,p\n0.8,0.9\n1.0,0.9\n0.5,0.9\n0,0.1\n0.4,0.1\n")
    result = huq("audit", "a.csv", "--label", "y", "--score", "p", "--json", *positive)
    assert json.loads(result.stdout)["error_rate"] == 0


def test_odd_labels_do_not_pass_as_harmless_unsaid(huq):
    options = ["audit", "a.csv", "--label", "y", "--score", "p", "--positive", "toxic"]
    Path("a.csv").write_text("y,p\ntoxic,0.9\nfine,0.1\ntoxik,0.9\n")
    assert "'toxik' (1, first at line 4 of a.csv)" in huq(*options).stderr
    Path("a.csv").write_text("y,p\ntoxic,0.9\nNA,0.1\n")
    assert "1 of 2 rows was left out: 1 with no label (line 3)." in huq(*options).stderr


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("clean.csv", []),
        ("array.json", []),
        ("nested.jsonl", ["--score", "scores.toxicity"]),
        ("label_lists.jsonl", ["--positive", "toxic"]),
        ("unfinished.csv", []),
        ("category.csv", ["--groups", "community"]),
    ],
)
def test_every_export_gives_the_clean_files_result(huq, name, options):
    found = json.loads(huq("audit", CASES / name, *USUAL, *options, "--json").stdout)
    assert (found["rows"], found["overall_auc"]) == (12, pytest.approx(31 / 36))
    aucs = {group: row["subgroup_auc"] for group, row in found["by_group"].items()}
    assert aucs == pytest.approx({"north": 8 / 9, "south": 7 / 9})
    assert found["final_score"] == pytest.approx(0.845775, abs=1e-6)


def test_rows_left_out_are_told_in_every_form(huq):
    command = ["audit", CASES / "unfinished.csv", *USUAL]
    said = "2 of 14 rows were left out: 1 with no label (line 6) and 1 with no score (line 15)."
    result = huq(*command, "--json", "--html", "a.html")
    assert said in result.stderr
    assert said in Path("a.html").read_text("utf-8")
    assert said in " ".join(huq(*command).stdout.split())
    places = {"rows": 2, "unit": "line", "no_label": [6], "no_score": [15]}
    assert json.loads(result.stdout)["rows_left_out"] == places


def test_the_report_never_replaces_the_input(huq):
    Path("in.csv").write_bytes(clean := (CASES / "clean.csv").read_bytes())
    result = huq("audit", "in.csv", *USUAL, "--html", "nodir/../in.csv")
    assert (result.exit_code, Path("in.csv").read_bytes()) == (1, clean)
    assert not Path("nodir").exists()


def audited(huq, rows, *options):
    """The terminal's paragraphs, the page, and the JSON object."""
    pd.DataFrame(rows).to_csv("a.csv")
    command = ["audit", "a.csv", "--label", "y", "--score", "p", *options]
    text = huq(*command, "--html", "a.html", "--force").stdout
    page = html.unescape(Path("a.html").read_text("utf-8"))
    found = json.loads(huq(*command, "--json").stdout)
    return [" ".join(block.split()) for block in text.split("\n\n")], page, found


def test_a_small_group_is_shown_but_decides_nothing(huq):
    rng = np.random.default_rng(0)
    toxic, group = np.arange(400) % 2, np.repeat(["rare\x1b[2J", "harsh", "usual"], [2, 100, 298])
    logits = 4 * toxic - 2 + rng.normal(0, 1.3, 400) + 3 * (group == "harsh")
    rows = {"y": toxic, "p": expit(np.r_[9, -9, logits[2:]]), "g": group}
    (_, finding, headline, table, *_), _, found = audited(huq, rows, "--groups", "g")
    assert finding.startswith("Clear gap for the group harsh: ")
    assert ("rare" in finding + headline, r"rare\x1b[2J" in table) == (False, True)
    assert (found["warning"], list(found["left_out"])) == (None, ["rare\x1b[2J"])

    (_, finding, headline, *_), _, forced = audited(huq, rows, "--groups", "g", "--min-rows", 1)
    assert forced["final_score"] < found["final_score"] - 0.3
    assert re.search(r"combined AUC.*Warning.*\(1 toxic, 1 harmless\)", headline)
    assert "rare" not in finding


def test_false_alarms_lead_although_every_auc_is_high(huq):
    toxic, inside = np.arange(3000) % 3 == 0, np.arange(3000) < 300
    scores = np.where(toxic, 0.9, np.where(inside & (np.arange(3000) % 5 < 2), 0.6, 0.1))
    scores[[1000, 2000]] = 0.6
    (_, finding, *_), page, found = audited(
        huq, {"y": toxic, "p": scores, "g": inside}, "--groups", "g"
    )
    assert min(found["power_means"].values()) > 0.95
    assert finding == (
        "Clear gap for the group g: 40.0% of its harmless rows are flagged, against 0.1% of all "
        "others."
    )
    assert finding in page
    assert re.findall(r'data-name="([^"]*)" class="gap"', page) == ["False alarms"]
    assert [(gap["group"], gap["metric"]) for gap in found["clear_gaps"]] == [("g", "fpr")]


@pytest.mark.parametrize("n_toxic", [3, 12])
def test_no_lead_rests_on_a_small_group_or_quotes_a_rate_in_its_favour(huq, n_toxic):
    """Its harmless rows outscore a tenth of the toxic ones, yet none is flagged."""
    kinds = [(0, 0.4, 1), (1, 0.9, 1), (0, 0.1, 0), (0, 0.6, 0), (1, 0.3, 0), (1, 0.9, 0)]
    rows = np.repeat(kinds, [12, n_toxic, 495, 5, 30, 270], axis=0)
    (_, finding, *_), *_ = audited(huq, dict(zip("ypg", rows.T, strict=True)), "--groups", "g")
    opening = {3: "No group has a clear gap", 12: "Clear gap for the group g: its harmless rows"}
    assert finding.startswith(opening[n_toxic])
    assert ("group g" in finding) == (n_toxic == 12)
    assert "flagged" not in finding


def test_a_wide_gap_within_chance_is_named_as_such(huq):
    rows = np.repeat([(0, 0.6, 1), (0, 0.1, 1), (0, 0.6, 0), (0, 0.1, 0)], [3, 9, 30, 270], axis=0)
    rows = np.r_[rows, np.repeat([(1, 0.9, 1), (1, 0.9, 0)], 20, axis=0)]
    (_, finding, *_), *_ = audited(huq, dict(zip("ypg", rows.T, strict=True)), "--groups", "g")
    assert re.match("No group has a clear gap.* may be chance, is for the group g: 25.0%", finding)


def test_the_page_has_the_terminals_warnings_and_says_that_groups_were_guessed(huq):
    rows = pd.read_csv(CASES / "german_terms.csv").rename(columns={"score": "p"})
    rows["y"] = pd.read_csv(CASES / "two_toxic_labels.csv")["label"]
    rows.loc[8, "text"] = None
    (_, finding, *_), page, found = audited(
        huq, rows, "--text", "text", "--positive", "hate", "--positive", "offensive"
    )
    assert re.match("No group can be judged.* guessed from a list of English words", finding)
    assert found["warnings"][0].startswith("1 of 12 rows have no text")
    assert all(said in page for said in [*found["warnings"], "list of English words"])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("two_toxic_labels.csv", ["--positive", "hate", "--positive", "offensive"]),
        ("minus_one.csv", []),
        ("minus_one.csv", ["--positive", "1"]),
        ("ranked_scores.jsonl", ["--score", "out.toxic"]),
        ("ranked_scores.jsonl", ["--score", "out.fine", "--higher-is", "harmless"]),
        ("percent.csv", ["--threshold", "50"]),
        ("percent.csv", ["--scale", "percent"]),
    ],
)
def test_labels_and_scores_in_other_forms_give_the_clean_files_result(huq, name, options):
    found = json.loads(huq("audit", CASES / name, *USUAL[:4], *options, "--json").stdout)
    assert (found["rows"], found["error_rate"]) == (12, 0.25)
    assert found["overall_auc"] == pytest.approx(31 / 36)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("percent.csv", [], "0.5 does not suit this scale.*--threshold 50"),
        ("percent.csv", ["--scale", "probability"], "line 2 of .* has the score 3"),
        ("thousands.csv", [], "'1,740' .* ambiguous"),
        ("ranked_scores.jsonl", ["--score", "out.fine"], "0.14.*--higher-is harmless"),
    ],
)
def test_scores_that_would_mislead_are_refused(huq, name, options, message):
    result = huq("audit", CASES / name, *USUAL[:4], *options)
    assert (result.exit_code, bool(re.search(message, result.stderr))) == (1, True)


def test_joined_groups_are_taken_apart(huq):
    options = [*USUAL[:4], "--groups", "target", "--json"]
    found = json.loads(huq("audit", CASES / "joined_groups.csv", *options).stdout)
    assert {name: row["size"] for name, row in found["by_group"].items()} == {
        "north": 7,
        "south": 8,
    }
    assert found["final_score"] == pytest.approx(0.872821, abs=1e-6)


def test_the_report_replaces_a_file_only_with_force(huq):
    Path("labels.csv").write_text("a week's work")
    command = ["audit", CASES / "clean.csv", *USUAL, "--html", "labels.csv"]
    assert "--force" in huq(*command).stderr
    assert Path("labels.csv").read_text() == "a week's work"
    assert huq(*command, "--force").exit_code == 0
    assert Path("labels.csv").read_text("utf-8").startswith("<!doctype html>")


def test_a_weight_counts_as_that_many_rows(huq, scored):
    rows = scored(300).rename(columns={"toxic": "y"}).assign(w=np.arange(300) % 3 + 1)
    options = ["--groups", "deaf", "--uncertainty", "p", "--threshold", 0.03, "--min-rows", 1]
    *_, copied = audited(huq, rows.loc[rows.index.repeat(rows["w"])], *options)
    (opening, *_), _, found = audited(huq, rows, *options, "--weight", "w")
    assert f"an estimated {copied['error_rate']:.1%} of rows" in opening
    for name in ("error_rate", "final_score", "overall_fnr"):
        assert found[name] == pytest.approx(copied[name])
    pd.testing.assert_frame_equal(pd.DataFrame(found["budgets"]), pd.DataFrame(copied["budgets"]))
    ours, theirs = (one["deferral"]["by_group"]["deaf"] for one in (found, copied))
    assert ours["risk"] == pytest.approx(theirs["risk"])


@pytest.mark.parametrize("weight", ["weight", "WEIGHT", "huq_huq_weight"])
def test_spot_checks_are_not_taken_for_a_random_sample(huq, weight):
    prefix = weight[:-6]
    header = f"y,p,{prefix}Uncertainty,{prefix}Decision,{weight}"
    Path("a.csv").write_text(f"{header}\n1,0.6,0.4,review,1\n0,0.1,0.1,accept,50\n,0,0,accept,\n")
    command = ["audit", "a.csv", "--label", "y", "--score", "p"]
    said = huq(*command, "--threshold", 0.7).stdout
    assert "an estimated 2.0% of rows" in said
    assert said == huq(*command, "--threshold", 0.7, "--weight", weight).stdout


def test_a_budget_shows_the_toxic_rows_that_it_lets_through(huq):
    found = json.loads(huq("audit", CASES / "clean.csv", *USUAL, "--json").stdout)
    # One toxic row of six is missed. It is the third nearest to the threshold, of twelve.
    let_through = {row["review"]: row["let_through"] for row in found["budgets"]}
    assert (let_through[0.1], let_through[0.3]) == pytest.approx((1 / 6, 0))
