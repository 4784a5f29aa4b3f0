"""Promises from labelled rows as they really come: repeated, copied, skipped or enriched."""

import numpy as np
import pandas as pd
import pytest

from huq_utils import SelectiveClassifier
from huq_utils.triage import CannotCertifyError

pytestmark = pytest.mark.filterwarnings("ignore:.* rows have no label", "ignore:The new rows")


def trials(draw, future, n_trials=20, **promise):
    """How often the promise was granted, and how often it was then broken on ``future``."""
    granted = broken = 0
    for seed in range(n_trials):
        rows, options = draw(seed)
        rule = SelectiveClassifier().fit(
            rows.get("text"), rows["toxic"], scores=rows["p"], **options
        )
        try:
            found = rule.predict(future.get("text"), scores=future["p"], **promise)
        except CannotCertifyError:
            continue
        accepted = found["decision"] == "accept"
        wrong = accepted & (found["prediction"] != future["toxic"])
        rate = wrong[accepted if "risk" in promise else future["toxic"] == 1].mean()
        granted, broken = granted + accepted.any(), broken + (rate > max(promise.values()))
    return granted, broken


def with_repeats(rows, stock, share, seed):
    """That share of the rows is replaced by draws from ``stock``."""
    rng = np.random.default_rng(seed)
    rows = rows.assign(text=[f"text {seed} {n}" for n in rows.index])
    drawn = stock.assign(text=stock.index.map("stock {}".format)).iloc[
        rng.zipf(1.5, len(rows)) % len(stock)
    ]
    repeated = rng.random(len(rows)) < share
    return pd.concat([rows[~repeated], drawn[repeated]]).sample(
        frac=1, random_state=0, ignore_index=True
    )


def test_a_misjudged_spam_text_is_not_certified_away(scored):
    spam = pd.DataFrame({"p": [1e-6], "toxic": [1]})
    future = with_repeats(scored(5000, 99), spam, 0.04, 99)

    def draw(seed):
        return with_repeats(scored(3000, seed), spam, 0.04, seed), {}

    assert trials(draw, future, 10, risk=0.02)[1] == 0


def test_stock_comments_neither_break_the_promise_nor_pass_for_a_shift(scored):
    stock = scored(30, 7)
    stock.loc[3] = [0.008, 1, 0]
    future = with_repeats(scored(8000, 99), stock, 0.5, 99)

    def draw(seed):
        return with_repeats(scored(2000, seed), stock, 0.5, seed), {}

    granted, broken = trials(draw, future, miss=0.1)
    assert (granted, broken <= 2) == (20, True)


@pytest.mark.parametrize(("with_texts", "digits"), [(True, 3), (False, 16), (False, 6)])
def test_copies_made_by_an_export_are_no_evidence(scored, with_texts, digits):
    def draw(seed):
        rows = scored(400, seed).round(digits)
        rows = rows.assign(text=rows.index.map(str)) if with_texts else rows
        return rows.loc[rows.index.repeat(np.random.default_rng(seed).integers(5, 25, 400))], {}

    future = scored(10_000, 99).round(digits)
    granted, broken = trials(draw, future, miss=0.15)
    assert (granted, broken <= 2) == (20, True)
    # The copies would prove this target, but under a hundred toxic texts cannot.
    assert trials(draw, future, 3, miss=0.02) == (0, 0)


def test_rows_that_raters_skip_count_against_the_promise(scored):
    def draw(seed, **options):
        rows = scored(4000, seed)
        subtle = (rows["toxic"] == 1) & (rows["p"] < 0.03) & (rows.index % 4 > 0)
        return rows.assign(toxic=rows["toxic"].mask(subtle)), options

    future = scored(20_000, 99)
    granted, broken = trials(draw, future, miss=0.05)
    assert granted == 20
    assert broken <= 2 < trials(lambda n: draw(n, missing_at_random=True), future, miss=0.05)[1] / 4


@pytest.mark.parametrize("form", [lambda p: p.round(2), lambda p: p.rank(pct=True).round(1) * 10])
def test_ties_among_coarse_scores_are_no_copies(scored, form):
    rows = scored(3000)
    rule = SelectiveClassifier().fit(scores=form(rows["p"]), labels=rows["toxic"])
    assert rule.calibration_["distinct"].mean() > 0.99


@pytest.mark.parametrize(("at_random", "counted"), [(False, 400), (True, 0)])
def test_unlabelled_rows_at_the_end_count_like_any_others(scored, at_random, counted):
    rows = scored(1000)
    labels = rows["toxic"].where(rows.index < 600)
    rule = SelectiveClassifier().fit(scores=rows["p"], labels=labels, missing_at_random=at_random)
    assert (rule.calibration_["label"] < 0).sum() == counted


def test_one_row_for_each_rater_keeps_the_raters_shares(cases):
    rows = pd.read_csv(cases / "three_raters.csv")
    held = SelectiveClassifier().fit(rows["text"], rows["toxic"], scores=rows["p"]).calibration_
    assert held["label"].mean() == pytest.approx(0.28, abs=0.01)
    assert (held["label"] != held["prediction"]).mean() == pytest.approx(0.17, abs=0.025)


def test_weights_undo_an_enriched_sample(scored):
    def draw(seed, weighted=True):
        rows = scored(8000, seed)
        chances = np.where(rows["p"] > 0.03, 1, 0.25)
        drawn = np.random.default_rng(seed + 100).random(8000) < chances
        return rows[drawn], {"weights": 1 / chances[drawn] if weighted else None}

    future = scored(20_000, 99)
    granted, broken = trials(draw, future, 40, miss=0.1)
    assert (granted, broken <= 4) == (40, True)
    rows, options = draw(0)
    plain, weighted = (
        SelectiveClassifier().fit(scores=rows["p"], labels=rows["toxic"], **o)
        for o in ({}, options)
    )
    missed = [
        (
            rule.predict(scores=future["p"], miss=0.1, empirical=True).eval(
                "decision == 'accept' and prediction == 0"
            )
        )[future["toxic"] == 1].mean()
        for rule in (weighted, plain)
    ]
    assert missed[0] < 0.1 < missed[1]


def test_the_cut_off_follows_the_weights(scored):
    rows = scored(60_000)
    chances = np.where(rows["toxic"], 1, 0.1)
    drawn = np.random.default_rng(1).random(len(rows)) < chances
    given = {"scores": rows["p"][drawn], "labels": rows["toxic"][drawn]}
    weighted = SelectiveClassifier().fit(**given, weights=1 / chances[drawn])
    assert SelectiveClassifier().fit(**given).cutoff_ < 0.015 < weighted.cutoff_ < 0.045


def test_a_column_of_empty_texts_is_named(scored):
    rows = scored(100)
    with pytest.raises(ValueError, match="`texts=` is empty in every row"):
        SelectiveClassifier().fit([None, " "] * 50, rows["toxic"], scores=rows["p"])
