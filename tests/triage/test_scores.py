import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.special import logit, softmax

from huq_utils import SelectiveClassifier
from huq_utils.triage import CannotCertifyError
from huq_utils.triage.calibration import tune_cutoff


def fit(rows, **options):
    options = {"scores": rows["p"], "labels": rows["toxic"], "groups": rows[["deaf"]]} | options
    return SelectiveClassifier().fit(**options)


@given(st.lists(st.tuples(st.integers(-4, 4), st.booleans()), min_size=1, max_size=30))
def test_no_cut_off_makes_fewer_errors(rows):
    margins, above = map(np.array, zip(*rows, strict=True))
    fewest = min(((margins > cut) != above).sum() for cut in np.arange(-4.5, 5))
    assert ((margins > tune_cutoff(margins, above)) != above).sum() == fewest


def test_the_cut_off_is_found_and_the_nearest_scores_are_reviewed(scored):
    rule = fit(scored(20_000))
    assert rule.cutoff_ == pytest.approx(0.03, rel=0.3)
    found = rule.predict(scores=[1e-9, 0.02, 0.045, 1, None], review=0.2)
    assert found["prediction"].tolist() == [0, 0, 1, 1, None]
    assert found["decision"].tolist() == ["accept", "review", "review", "accept", "review"]
    assert found["flag"].tolist() == [""] * 4 + ["no score"]
    assert rule.predict(scores=[rule.cutoff_])["p_1"][0] == pytest.approx(0.5)
    assert rule.predict(scores=[None], review=0)["decision"][0] == "review"
    assert rule.predict(scores=[]).shape == (0, found.shape[1])


@pytest.mark.parametrize(
    ("scores", "options"),
    [
        (lambda p: logit(p), {}),
        (lambda p: 1000 * logit(p) + 7, {}),
        (lambda p: 100 * p, {}),
        (lambda p: np.log(p), {}),
        (lambda p: p + 1e-5 * (p > 0.9), {}),
        (lambda p: 1 - p, {"positive": 0}),
        (lambda p: 1 - p, {"higher_is": "harmless"}),
        (lambda p: pd.DataFrame({"P_1": p, "P_0": 1 - p}), {}),
        (lambda p: np.c_[1 - p, p], {}),
    ],
)
def test_the_same_scores_in_another_form_decide_alike(scored, scores, options, tmp_path):
    rows, new = scored(1000), scored(500, seed=1)
    fit(rows, scores=scores(rows["p"]), **options).save(tmp_path)
    found = SelectiveClassifier.load(tmp_path).predict(scores=scores(new["p"]), risk=0.1)
    expected = fit(rows).predict(scores=new["p"], risk=0.1)
    assert_frame_equal(found[["prediction", "decision"]], expected[["prediction", "decision"]])


def test_a_column_for_each_class_is_paired_by_name_in_any_order():
    rng = np.random.default_rng(0)
    columns = ["scores.spam", "scores.hate", "scores.other", "scores.fine"]
    scores = pd.DataFrame(softmax(rng.normal(size=(300, 4)), axis=1), columns=columns)
    best = scores.idxmax(axis=1).str.removeprefix("scores.")
    labels = best.replace({"other": "fine", "hate": "rude"})
    with pytest.raises(ValueError, match="`label_map=`"):
        SelectiveClassifier().fit(scores=scores, labels=labels)
    rule = SelectiveClassifier(label_map={"rude": "scores.hate"}).fit(scores=scores, labels=labels)
    found = rule.predict(scores=scores[columns[::-1]])
    assert found["prediction"].tolist() == best.replace({"hate": "rude"}).tolist()
    with pytest.raises(ValueError, match="was fitted on the scores"):
        rule.predict(scores=scores[columns[:3]])


@pytest.mark.parametrize("with_texts", [False, True])
def test_a_file_that_holds_everything_five_times_counts_once(scored, with_texts):
    rows = pd.concat([scored(200)] * 5)
    texts = rows.index.map(str) if with_texts else None
    assert fit(rows, texts=texts).calibration_["distinct"].sum() == pytest.approx(200, abs=20)


def test_the_cut_off_owes_nothing_to_the_rows_that_calibrate_a_risk(scored):
    rows = scored(1000)
    first = fit(rows)
    tuned = first.calibration_["tuned"]
    assert rows.index[tuned].tolist() == first.rows_["tune"].tolist()
    for part, same in [(~tuned, True), (tuned, False)]:
        changed = rows["p"].mask(part, rows["p"] / 10)
        assert (fit(rows, scores=changed).cutoff_ == first.cutoff_) == same


def test_a_cost_moves_the_cut_off_to_where_errors_cost_least(scored):
    rows, new = scored(6000), scored(20_000, seed=1)

    def cost(cutoff):
        return np.mean(((new["p"] > cutoff) != new["toxic"]) * (1 + 9 * new["toxic"]))

    least = min(map(cost, np.geomspace(0.001, 0.1, 50)))
    costly = SelectiveClassifier(miss_cost=10).fit(scores=rows["p"], labels=rows["toxic"])
    assert cost(costly.cutoff_) < 1.1 * least < cost(fit(rows).cutoff_) / 1.3


def test_a_zero_goes_to_review_unless_labelled_rows_had_one(scored):
    rows = scored(1000)
    found = fit(rows).predict(scores=[0, 1e-9], miss=0.2)
    assert (found["flag"].tolist(), found["decision"].tolist()) == (
        ["zero score", ""],
        ["review", "accept"],
    )
    assert fit(rows.round(2)).predict(scores=[0], miss=0.2)["decision"][0] == "accept"


@pytest.mark.parametrize("form", [lambda p: 10 + 90 * p, logit])
def test_probabilities_are_refused_by_a_rule_of_another_scale(scored, form):
    rows = scored(1000)
    with pytest.raises(ValueError, match="look like probabilities"):
        fit(rows, scores=form(rows["p"])).predict(scores=[0.99, 0.95, 0.9], miss=0.2)


def test_a_stated_scale_is_converted(scored):
    rows, new = scored(1000), scored(300, seed=1)["p"]
    found = fit(rows, scores=100 * rows["p"]).predict(scores=new, scale="probability", miss=0.2)
    assert_frame_equal(found, fit(rows).predict(scores=new, miss=0.2))
    with pytest.raises(ValueError, match="cannot convert"):
        fit(rows, scale="logit").predict(scores=new, scale="probability")


def test_a_promise_on_shifted_rows_decides_nothing_unless_it_is_given_up(scored):
    rule, new = fit(scored(2000)), scored(1000, seed=1)["p"] / 20
    for options in ({"miss": 0.1}, {"rule": rule.rule(miss=0.1)}):
        with pytest.warns(UserWarning, match=r"clearly differ.*`empirical=True`"):
            assert set(rule.predict(scores=new, **options)["action"]) == {"review"}
    with pytest.warns(UserWarning, match="clearly differ"):
        found = rule.predict(scores=new, miss=0.1, empirical=True)
    assert (set(found["threshold"]), "publish" in set(found["action"])) == ({"empirical"}, True)


@pytest.mark.parametrize("name", ["labels", "groups", "weights", "texts"])
def test_series_in_another_order_are_refused(scored, name):
    rows = scored(200).assign(weights=1.0, texts="a", labels=lambda rows: rows["toxic"])
    other = rows[::-1][["deaf"] if name == "groups" else name]
    with pytest.raises(ValueError, match="different orders"):
        fit(rows, **{name: other})


def test_a_multi_label_systems_columns_are_warned_of(scored):
    rows = scored(500)
    with pytest.warns(UserWarning, match="do not add up to 1"):
        fit(rows, scores=pd.DataFrame({"spam": 0.03, "toxicity": rows["p"]}))


def test_ratings_in_a_few_steps_are_not_taken_for_probabilities_with_a_code(scored):
    rows = scored(500)
    assert 0 < fit(rows, scores=np.digitize(rows["p"], [0.01, 0.03, 0.1])).cutoff_ < 3


def test_scores_that_point_the_wrong_way_are_refused_unless_that_is_meant(huq, cases):
    words = ["fit", cases / "score_of_harmless.csv", "--score", "safe", "--label", "toxic", "--out"]
    done = huq(*words, "a")
    assert (done.exit_code, "--higher-is harmless" in done.stderr) == (1, True)
    said = huq(*words, "b", "--higher-is", "harmless").stdout
    assert re.search(r"a score under 0\.\d+ is predicted as 1.*Accuracy: 9[123]\.", said, re.S)
    assert "worse than chance" in huq(*words, "c", "--higher-is", "toxic").stderr


@pytest.mark.parametrize("command", [["audit"], ["fit", "--out", "rule"]])
@pytest.mark.parametrize(
    ("name", "message"),
    [("top_label.csv", "confidence in the predicted label"), ("percent_minus_one.csv", "score -1")],
)
def test_scores_that_are_not_what_they_seem_are_refused(huq, cases, command, name, message):
    done = huq(*command, cases / name, "--score", "score", "--label", "toxic")
    assert (done.exit_code, message in done.stderr) == (1, True)


@pytest.mark.parametrize("code", [-1, -999, 99, 9999])
def test_a_code_among_ratings_is_refused_or_goes_to_review(cases, code):
    known, new = (pd.read_csv(cases / n) for n in ("rating.csv", "rating_minus_one_new.csv"))
    new["score"] = new["score"].replace(-1, code)
    rule = SelectiveClassifier().fit(scores=known["score"], labels=known["toxic"])
    found = rule.predict(scores=new["score"], miss=0.1, false_alarm=0.1)
    assert found["flag"].eq("odd score").equals(new["score"] == code)
    assert found["action"][new["score"] == code].tolist() == ["review"] * 5
    with pytest.raises(ValueError, match=f"has the score {code}, .*there are 5"):
        SelectiveClassifier().fit(scores=new["score"], labels=new.index % 2)


def test_ratings_around_zero_hold_no_code(scored):
    rows = scored(500)
    assert -2 < fit(rows, scores=np.digitize(rows["p"], [0.001, 0.01, 0.03, 0.1]) - 2).cutoff_ < 2


def test_minus_infinity_is_the_probability_zero(huq, cases):
    path, columns = cases / "logprob_inf.csv", ["--label", "toxic", "--score", "lp"]
    rows = pd.read_csv(path)
    assert "log-probabilities" in huq("fit", path, *columns, "--out", "rule").stdout
    assert huq("audit", path, *columns).exit_code == 0
    found = SelectiveClassifier.load("rule").predict(scores=rows["lp"], miss=0.1)
    assert set(found["action"][np.isinf(rows["lp"])]) == {"publish"}


def test_verdicts_as_scores_point_to_the_combined_route(huq):
    words = ["fit", "rows.csv", "--label", "label", "--out", "rule", "--score"]
    assert re.search("verdicts.*--combine", huq(*words, "label").stderr)
    assert "add --combine" in huq(*words, "deaf", "--text", "comment").stdout


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda rows: fit(rows, labels=rows["toxic"].map({0: "a", 1: "b"})), "`positive=`"),
        (
            lambda rows: fit(rows, labels=rows["toxic"] + rows["deaf"]),
            "a column of scores for each",
        ),
        (lambda rows: fit(rows, scores=rows["p"].mask(rows.index == 3)), "row 3 has no score"),
        (
            lambda rows: fit(rows, scores=rows["p"].mask(rows.index % 100 == 3, -1)),
            "row 3 has the score -1.*there are 5",
        ),
        (lambda rows: fit(rows, scores=rows["p"][:9]), "scores has 9, labels has 500"),
        (lambda rows: fit(rows, scores=["high"] * 500), "columns of numbers"),
        (lambda rows: fit(rows).predict(scores=[0.5, 31]), "row 1 has the score 31"),
        (lambda rows: fit(rows).predict(["a text"]), "needs `scores=`"),
        (lambda rows: fit(rows, groups=None).rule(risk=0.2, each_group=True), "no groups"),
        (
            lambda rows: SelectiveClassifier("tiny").fit(None, rows["toxic"], scores=rows["p"]),
            "`model=` does not apply",
        ),
        (
            lambda rows: SelectiveClassifier(method="Mix").fit(
                None, rows["toxic"], scores=rows["p"]
            ),
            "SR",
        ),
    ],
)
def test_what_makes_no_sense_is_refused(scored, use, message):
    with pytest.raises(ValueError, match=message):
        use(scored(500))


@pytest.mark.parametrize("digits", [2, 12])
def test_each_promise_holds_from_fit_to_predict(scored, digits):
    """The cut-off is tuned too, and two digits tie most of the scores."""
    future = scored(20_000, seed=99).round(digits)
    toxic, deaf = future["toxic"] == 1, future["deaf"] == 1
    broken = []
    for seed in range(30):
        rule = fit(scored(2500, seed).round(digits))
        try:
            found = rule.predict(scores=future["p"], risk=0.2, miss=0.3, each_group=True, delta=0.1)
        except CannotCertifyError:
            continue
        accepted, wrong = found["decision"] == "accept", found["prediction"] != future["toxic"]
        risks = [wrong[accepted & rows].mean() for rows in (deaf, deaf | ~deaf)]
        misses = [(wrong & accepted)[toxic & rows].mean() for rows in (deaf, deaf | ~deaf)]
        broken.append(max(risks) > 0.2 or max(misses) > 0.3)
    assert len(broken) >= 15
    assert sum(broken) <= 6  # a true chance of 0.1 gives more in under 3% of such tests


@pytest.mark.parametrize("code", [-1, -999])
@pytest.mark.parametrize("steps", [1, 4])
def test_a_code_among_verdicts_is_refused_or_goes_to_review(scored, steps, code):
    rows = scored(1000)
    coarse = (steps * rows["p"].rank(pct=True) ** 3).round() / steps
    failed = coarse.mask(rows.index % 25 == 0, code)
    with pytest.raises(ValueError, match=f"row 0 has the score {code}, .*there are 40"):
        fit(rows, scores=failed)
    found = fit(rows, scores=coarse).predict(scores=failed, review=0)
    assert found["flag"].eq("odd score").equals(failed == code)
    assert found["action"].eq("review").equals(failed == code)


def test_the_commonest_rating_is_no_code(scored):
    rows = scored(1000)
    ratings = pd.cut(rows["p"].rank(pct=True), [0, 0.7, 0.8, 0.9, 1], labels=False) - 1
    assert -1 < fit(rows, scores=ratings).cutoff_ < 2


def test_the_confidence_in_one_of_three_labels_is_refused(scored):
    rows = scored(1000)
    confidence = np.maximum(rows["p"], 1 - rows["p"]).mask(rows.index % 50 == 0, 0.4)
    with pytest.raises(ValueError, match="confidence in the predicted label"):
        fit(rows, scores=confidence)
