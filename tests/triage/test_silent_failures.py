"""Near relatives of the cases in which a promise or a verdict was wrong without a word."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from huq_utils import SelectiveClassifier
from huq_utils.metrics import ShiftCheck

FIT = ["fit", "known.csv", "--score", "p", "--label", "toxic", "--out", "rule"]


def fit(rows, **options):
    return SelectiveClassifier().fit(scores=rows["p"], labels=rows["toxic"], **options)


def triaged(huq, known, new, *options):
    known.to_csv("known.csv", index=False)
    new.to_csv("new.csv", index=False)
    huq(*FIT, *options)
    huq("triage", "rule", "new.csv", "--review", 0.1, "--out", "d.csv")
    return pd.read_csv("d.csv")


def test_a_users_own_weights_are_used_or_asked_about(huq, scored):
    everything = scored(20_000, seed=1)
    weight = np.where(everything["p"] > 0.03, 1, 10)
    words, intervals = ["check", "d.csv", "--label", "toxic", "--miss", 0.1, "--json"], []
    for start in range(10):
        Path("d.csv").unlink(missing_ok=True)
        sample = everything.assign(weight=weight)[(everything.index + start) % weight == 0]
        triaged(huq, scored(3000), sample, "--force")
        intervals.append(json.loads(huq(*words, "--weight", "weight").stdout)["miss"])
    assert "--weight weight" in huq(*words).output
    decided = SelectiveClassifier.load("rule").predict(scores=everything["p"], review=0.1)
    truth = (decided["action"] == "publish")[everything["toxic"] == 1].mean()
    assert sum(0 < found["low"] < truth < found["high"] for found in intervals) >= 8
    assert np.mean([found["estimate"] for found in intervals]) == pytest.approx(truth, abs=0.02)


def test_labels_that_are_no_class_are_not_counted_as_errors(huq, scored):
    def named(rows):
        return rows.assign(toxic=np.where(rows["toxic"], np.where(rows["deaf"], "a", "b"), "ok"))

    both = ["--positive", "a", "--positive", "b"]
    triaged(huq, named(scored(3000)), named(scored(1000, seed=1)), *both)
    words = ["check", "d.csv", "--label", "toxic", "--risk", 0.2]
    assert "Verdict: held" in huq(*words).output
    pd.read_csv("d.csv").drop(columns=["toxic_class", "label_meanings"]).to_csv("d.csv")
    assert "Give --positive as for the fit" in huq(*words).output
    assert "Verdict: held" in huq(*words, *both).output


def test_spot_checks_alone_give_no_miss_rate(huq, scored):
    triaged(huq, scored(3000), scored(3000, seed=1))
    huq("triage", "rule", "new.csv", "--review", 0.1, "--spot-check", 0.2, "--out", "s.csv")
    rows = pd.read_csv("s.csv")
    rows[rows["weight"] > 1].to_csv("spots.csv", index=False)
    assert "only spot checks" in huq("check", "spots.csv", "--label", "toxic", "--miss", 0.1).output


def test_small_batches_get_their_share_of_spot_checks(scored):
    classifier, scores = fit(scored(1000)), scored(1200, seed=1)["p"].to_numpy().reshape(-1, 6)
    calls = [classifier.predict(scores=row, review=0, spot_check=0.3, seed=0) for row in scores]
    by_position = np.mean([call["weight"].notna() for call in calls], axis=0)
    assert by_position == pytest.approx([0.3] * 6, abs=0.15)


def test_sorting_by_label_does_not_hide_skipped_rows(scored):
    rows = scored(3000)
    rows["toxic"] = rows["toxic"].mask((rows["toxic"] == 1) & (rows["p"] < 0.03))
    counted = [(fit(r).calibration_["label"] < 0).sum() for r in (rows, rows.sort_values("toxic"))]
    assert counted[0] > 20
    assert counted[1] == pytest.approx(counted[0], abs=2)


def test_minus_one_beside_words_is_no_label(huq, scored):
    rows = scored(400)
    words = np.where(np.arange(400) % 10 == 0, "-1", np.where(rows["toxic"], "rude", "ok"))
    rows.assign(toxic=words).to_csv("known.csv", index=False)
    audit = ["audit", "known.csv", "--label", "toxic", "--score", "p", "--positive", "rude"]
    assert "40 with no label" in huq(*audit).output


@pytest.mark.parametrize("failure", ["rounded zeros", "a code"])
def test_a_failure_is_noticed_where_its_score_is_possible(scored, failure):
    known, new = scored(3000), scored(5000, seed=1)
    for rows in (known, new):
        p = rows["p"]
        rows["p"] = p.round(4) if failure == "rounded zeros" else np.log(p / (1 - p))
    classifier = fit(known)
    classifier.predict(scores=new["p"], miss=0.1)
    new.loc[::14, "p"] = 0 if failure == "rounded zeros" else -999
    with warnings.catch_warnings(action="ignore"):
        assert set(classifier.predict(scores=new["p"], miss=0.1)["action"][::14]) == {"review"}


def test_one_labelled_zero_does_not_make_zeros_ordinary(scored):
    known = scored(3000)
    known.loc[0, "p"] = 0
    assert fit(known).predict(scores=[0.0], miss=0.1)["decision"].tolist() == ["review"]


@pytest.mark.parametrize(("digits", "copies"), [(1, 1), (2, 1), (2, 5), (8, 5)])
def test_ties_from_the_same_source_are_no_flood(digits, copies):
    rng = np.random.default_rng(0)

    def draw(size):
        return rng.beta(0.3, 3, size).round(digits)

    checks = (ShiftCheck(draw(700)).update(draw(size).repeat(copies)) for size in [20, 1000] * 100)
    assert sum(check.result().differs for check in checks) <= 2


def test_scores_in_single_precision_are_the_same_scores(scored):
    known, new = (scored(3000, seed).round({"p": 2}) for seed in (0, 1))
    decided = fit(known).predict(scores=new["p"].astype(np.float32), miss=0.3)
    assert set(decided["threshold"]) == {"certified"}


def test_a_lone_probability_is_not_read_as_a_percentage(scored):
    classifier = fit(scored(3000).assign(p=lambda rows: 100 * rows["p"]))
    with pytest.raises(ValueError, match="`scale=`"):
        classifier.predict(scores=[0.99], miss=0.2)
    assert len(classifier.predict(scores=[0.99], miss=0.2, scale="percent")) == 1


def test_copies_are_found_though_one_is_missing(scored):
    held = fit(pd.concat([scored(600)] * 5)[1:]).calibration_
    assert held["distinct"].sum() == pytest.approx(600, abs=30)


def test_another_column_of_texts_is_refused(huq, saved, comments):
    comments.assign(title="lovely").to_csv("two.csv", index=False)
    result = huq("triage", saved, "two.csv", "--text", "title", "--review", 0.1, "--out", "d.csv")
    assert "fitted on the column 'comment'" in result.output
