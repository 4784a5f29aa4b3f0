"""From spot checks to a verdict, and on to a new calibration."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from huq_utils.data.user_files import reading

FIT = ["--score", "p", "--label", "toxic", "--force", "--out", "rule"]


@pytest.fixture
def week(huq, scored):
    """Triages new rows, and gives the output with the true labels."""
    scored(3000).to_csv("known.csv", index=False)
    huq("fit", "known.csv", *FIT)

    def triage(rows, *options):
        rows.to_csv("new.csv", index=False)
        huq("triage", "rule", "new.csv", "--miss", 0.1, *options, "--force", "--out", "d.csv")
        return pd.read_csv("d.csv")

    return triage


@pytest.fixture
def check(huq):
    def run(rows, *options):
        rows.to_csv("labelled.csv", index=False)
        return json.loads(
            huq("check", "labelled.csv", "--label", "toxic", *options, "--json").stdout
        )

    return run


def drawn_only(rows):
    return rows.assign(toxic=rows["toxic"].where(rows["weight"].notna()))


def test_spot_checks_are_a_seeded_share_of_the_accepted_rows(week, scored, monkeypatch):
    rows = week(scored(5000, 1), "--spot-check", 0.02, "--seed", 0)
    weights = rows.groupby("decision")["weight"]
    assert set(weights.get_group("review")) == {1}
    assert set(weights.get_group("accept").dropna()) == {50}
    assert weights.get_group("accept").notna().mean() == pytest.approx(0.02, abs=0.006)
    monkeypatch.setattr(reading, "CHUNK_ROWS", 700)
    assert week(scored(5000, 1), "--spot-check", 0.02, "--seed", 0).equals(rows)
    assert not week(scored(5000, 1), "--spot-check", 0.02, "--seed", 1).equals(rows)


def test_with_every_label_it_reports_what_the_rule_did(week, check, scored):
    rows = week(scored(3000, 1))
    accepted = rows["decision"] == "accept"
    wrong = accepted & (rows["prediction"] != rows["toxic"])
    found = check(rows, "--miss", 0.2)
    assert found["verdict"] == "held"
    assert found["risk"]["estimate"] == pytest.approx(wrong[accepted].mean())
    assert found["miss"]["estimate"] == pytest.approx(wrong[rows["toxic"] == 1].mean())
    assert check(rows.replace({"toxic": {0: "No", 1: "yes"}}), "--miss", 0.2) == found


def test_a_label_on_a_row_that_was_not_drawn_changes_nothing(week, check, scored):
    rows = week(scored(3000, 1), "--spot-check", 0.2, "--seed", 0)
    complaints = rows.assign(
        toxic=rows["toxic"].where(rows["weight"].notna() | (rows["toxic"] == 1))
    )
    found = check(drawn_only(rows), "--risk", 0.1)
    assert (
        found
        == check(complaints, "--risk", 0.1)
        == check(rows.dropna(subset="weight"), "--risk", 0.1)
    )


def test_the_weights_are_found_in_a_filtered_file_with_reordered_columns(week, check, scored):
    rows = week(scored(3000, 1), "--spot-check", 0.2, "--seed", 0).dropna(subset="weight")
    complaint = rows.query("decision == 'accept'").head(1).assign(weight=None)
    assert check(pd.concat([rows, complaint]), "--miss", 0.1) == check(rows, "--miss", 0.1)
    assert check(rows.iloc[:, ::-1], "--miss", 0.1) == check(rows, "--miss", 0.1)


def test_skipped_rows_keep_the_verdict_open_unless_they_are_missing_at_random(week, check, scored):
    rows = week(scored(4000, 1))
    rows["toxic"] = rows["toxic"].where((rows["decision"] == "review") | (rows.index % 2 == 0))
    assert check(rows, "--miss", 0.2)["verdict"] == "inconclusive"
    assert check(rows, "--miss", 0.2, "--missing-at-random")["verdict"] == "held"


def test_the_latest_triage_of_a_file_is_the_one_checked(week, check, scored):
    rows = scored(1000, 1)
    found = check(week(rows.assign(decision="review", weight=7)), "--risk", 0.2)
    assert (
        found
        == check(week(rows), "--risk", 0.2)
        == check(week(rows.assign(weight=7)), "--risk", 0.2)
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.drop(columns="decision"), "that huq triage wrote"),
        (lambda rows: rows.assign(decision="maybe"), "accept or review in"),
        (lambda rows: rows.replace({"decision": {"review": "done"}}), "a decision is 'done'"),
        (lambda rows: rows.assign(promise="miss=0.1 café"), "not as huq triage wrote it"),
        (lambda rows: rows.assign(promise="mis=0.1"), "not as huq triage wrote it"),
        (lambda rows: rows.replace({"toxic": {0: "ok", 1: "bad"}}), "none of the predictions"),
        (lambda rows: rows.query("decision == 'review'"), "queue alone"),
    ],
)
def test_a_file_that_cannot_be_judged_is_refused(huq, week, scored, change, message):
    change(week(scored(500, 1))).to_csv("d.csv")
    done = huq("check", "d.csv", "--label", "toxic", "--risk", 0.1)
    assert (done.exit_code, message in done.stderr) == (1, True)


def test_a_drift_that_no_score_shows_is_found_and_mended(huq, week, check, scored):
    def drifted(seed):
        rows = scored(12_000, seed)
        return rows.assign(
            toxic=rows["toxic"] | (rows["p"].between(0.005, 0.03) & (rows.index % 3 == 0))
        )

    assert (
        check(drawn_only(week(drifted(1), "--spot-check", 0.3, "--seed", 0)), "--miss", 0.1)[
            "verdict"
        ]
        == "did not hold"
    )
    said = huq("fit", "labelled.csv", *FIT).stdout
    assert "random sample" not in said
    assert said.endswith(huq("fit", "labelled.csv", *FIT, "--weight", "weight").stdout[-500:])
    assert check(week(drifted(2)), "--miss", 0.1)["miss"]["estimate"] < 0.1


@pytest.mark.parametrize("default", [lambda rows: 0, lambda rows: rows["prediction"]])
def test_a_default_label_on_the_rows_that_nobody_saw_counts_nowhere(
    huq, week, check, scored, default
):
    rows = week(scored(4000, 1), "--spot-check", 0.2, "--seed", 0)
    found = []
    for form in (drawn_only(rows), drawn_only(rows).fillna({"toxic": default(rows)})):
        found.append([check(form)])
        audit = huq("audit", "labelled.csv", "--label", "toxic", "--score", "p", "--json")
        found[-1].append(json.loads(audit.stdout)["deployed"])
        found[-1].append(huq("fit", "labelled.csv", *FIT).stdout.split("Of 1,000")[1])
    assert found[0] == found[1]
    assert found[0][0]["miss"]["estimate"] == pytest.approx(found[0][1]["miss"])


def test_an_audit_leads_with_what_the_rule_did(huq, week, scored):
    rows = week(scored(3000, 1))
    missed = (rows["action"] == "publish")[rows["toxic"] == 1].mean()
    said = " ".join(huq("audit", "d.csv", "--label", "toxic", "--score", "p").stdout.split())
    assert re.match(rf"Under the rule that decided [^;]*; {missed:.1%} of the toxic rows got", said)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
@pytest.mark.parametrize(("harmless", "toxic"), [(1, 0), ("+", "-"), ("-", "+"), ("=ok", "@bad")])
def test_the_file_carries_its_promise_and_its_toxic_class(huq, scored, harmless, toxic, suffix):
    rows = scored(1500)
    rows.assign(toxic=np.where(rows["toxic"], toxic, harmless)).to_csv("a.csv", index=False)
    huq("fit", "a.csv", *FIT, f"--positive={toxic}")
    promise = ["--miss", 0.2, "--false-alarm", 0.05, "--delta", 0.1]
    huq("triage", "rule", "a.csv", *promise, "--out", f"d.{suffix}")
    huq("triage", "rule", "a.csv", *promise, "--out", "plain.json")
    found = json.loads(huq("check", f"d.{suffix}", "--label", "toxic", "--json").stdout)
    published = pd.read_json("plain.json")["action"] == "publish"
    assert found["miss"]["estimate"] == pytest.approx(published[rows["toxic"] == 1].mean())
    assert (found["miss"]["target"], found["false_alarm"]["target"]) == (0.2, 0.05)
    assert (found["confidence"], found["miss"]["count"] > 0) == (0.9, True)


@pytest.mark.parametrize("options", [[], ["--exact-text"]])
def test_what_triage_writes_reads_back_as_it_was(huq, week, options):
    texts = ["@user hello", "'@user hello", "=1+1", "''-x", "plain"]
    week(pd.DataFrame({"@text": texts, "p": 0.01}), *options)
    huq("triage", "rule", "d.csv", "--review", 0.1, "--out", "again.json")
    assert [row["@text"] for row in json.loads(Path("again.json").read_text())] == texts


def test_a_file_of_version_0_2_is_checked_given_the_options(huq):
    words = [
        "check",
        Path(__file__).with_name("decisions_0_2") / "decisions.csv",
        "--label",
        "label",
    ]
    assert "carries no promise" in huq(*words).stderr
    assert "--positive" in huq(*words, "--miss", 0.2).stderr
    found = json.loads(huq(*words, "--miss", 0.2, "--positive=-", "--json").stdout)["miss"]
    rows = pd.read_csv(words[1]).query("label == '-' and weight > 0")
    missed = (rows["decision"] == "accept") & (rows["prediction"] != "-")
    assert found["estimate"] == pytest.approx(np.average(missed, weights=rows["weight"]))


def test_several_weeks_are_judged_together(huq, week, check, scored):
    weeks = [drawn_only(week(scored(3000, n), "--spot-check", 0.3, "--seed", n)) for n in (1, 2)]
    for number, rows in enumerate(weeks):
        rows.to_csv(f"{number}.csv", index=False)
    both = ["check", "0.csv", "1.csv", "--label", "toxic", "--json"]
    assert json.loads(huq(*both).stdout) == check(pd.concat(weeks))
    assert "given twice" in huq(*both, "0.csv").stderr
    weeks[1].assign(promise="miss=0.2").to_csv("1.csv", index=False)
    assert ("different promises" in huq(*both).stderr, huq(*both, "--miss", 0.2).exit_code) == (
        True,
        0,
    )


def test_without_a_seed_the_same_small_file_gets_other_picks(week):
    one = pd.DataFrame({"p": [1e-4]})
    assert len({week(one, "--spot-check", 0.5)["weight"].isna()[0] for _ in range(25)}) == 2


def test_triage_says_what_its_spot_checks_can_show(huq, week, scored):
    week(scored(3000, 1))

    def rate(share):
        words = ["new.csv", "--miss", 0.05, "--spot-check", share, "--out", "d.csv", "--force"]
        return float(
            re.search(r"a miss rate of ([\d.]+)%", huq("triage", "rule", *words).stdout)[1]
        )

    assert 14 < rate("auto") <= 15 < rate(0.02) / 1.5


@pytest.mark.parametrize(
    ("words", "options"),
    [
        (["fine", "toxic"], "--positive toxic --harmless fine"),
        (["0", "x"], "--positive x"),
        (["ok", "1"], "--harmless ok"),
    ],
)
@pytest.mark.parametrize("carried", [[], ["promise", "delta", "toxic_class", "label_meanings"]])
def test_reviewers_may_spell_the_labels_unlike_the_fit(
    huq, week, check, scored, words, options, carried
):
    rows = week(scored(3000, 1)).drop(columns=carried)
    audit = ["audit", "labelled.csv", "--label", "toxic", "--score", "p", "--json"]
    expected = check(rows, "--miss", 0.1), json.loads(huq(*audit).stdout)["deployed"]
    found = check(rows.assign(toxic=np.take(words, rows["toxic"])), "--miss", 0.1, *options.split())
    assert (found, json.loads(huq(*audit, *options.split()).stdout)["deployed"]) == expected


def test_labels_that_cannot_be_paired_with_the_predictions_are_refused(huq, week, scored):
    rows = week(scored(500, 1)).drop(columns=["toxic_class", "p_0", "p_1"])
    rows.assign(prediction=np.take(["a", "b"], rows["prediction"])).to_csv("d.csv")
    said = ["--positive", 1, "--harmless", 0]
    done = huq("check", "d.csv", "--label", "toxic", "--miss", 0.1, *said)
    assert (done.exit_code, "none of the predictions ['a', 'b']" in done.stderr) == (1, True)


def test_the_toxic_class_outlasts_the_promise_and_a_guess_is_told(huq, week, check, scored):
    rows = scored(3000).eval("toxic = 1 - toxic")
    rows.to_csv("known.csv", index=False)
    huq("fit", "known.csv", *FIT, "--positive", 0, "--force")
    rows = week(rows)
    assert check(rows.drop(columns="promise"), "--miss", 0.1) == check(rows)
    rows.drop(columns="toxic_class").to_csv("d.csv")
    assert "'1' is taken" in huq("check", "d.csv", "--label", "toxic", "--miss", 0.1).stderr


def test_the_audit_counts_the_rows_that_had_no_score(huq, week, check, scored):
    rows = scored(3000, 1)
    rows = week(rows.assign(p=rows["p"].mask(rows.index % 3 == 0)))
    miss = check(rows)["miss"]["estimate"]
    found = json.loads(huq("audit", "d.csv", "--label", "toxic", "--score", "p", "--json").stdout)
    assert found["deployed"]["reviewed"] == pytest.approx((rows["action"] == "review").mean())
    assert found["deployed"]["miss"] == pytest.approx(miss)


def test_spot_checks_without_the_queue_are_no_sample(huq, week, scored):
    rows = week(scored(3000, 1), "--spot-check", 0.2)
    rows.assign(toxic=rows["toxic"].where(rows["weight"] > 1)).to_csv("d.csv")
    for command in (["audit"], ["fit", "--out", "again", "--missing-at-random"]):
        done = huq(*command, "d.csv", "--label", "toxic", "--score", "p")
        assert (done.exit_code, "Either kind alone" in done.stderr) == (1, True)


def test_a_copied_week_and_labels_that_copy_the_predictions_are_noticed(huq, week, scored):
    rows = week(scored(3000, 1))
    for name in ("a.csv", "b.csv"):
        rows.assign(toxic=rows["prediction"]).to_csv(name)
    assert "would count twice" in huq("check", "a.csv", "b.csv", "--label", "toxic").stderr
    assert "a form's default" in huq("check", "a.csv", "--label", "toxic").stderr


def test_with_one_seed_small_files_still_get_different_picks(week):
    files = (pd.DataFrame({"p": [p]}) for p in np.linspace(1e-4, 2e-3, 12))
    picked = {week(one, "--spot-check", 0.5, "--seed", 0)["weight"].isna()[0] for one in files}
    assert picked == {True, False}
