from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from huq_utils import load_experiment
from huq_utils.chapters import bias_models, bias_review, bias_study
from huq_utils.chapters.bias_claims import judge_bias
from huq_utils.chapters.bias_metrics import plot_densities
from huq_utils.chapters.bias_review import ANY_GROUP, NO_GROUP, ReviewCase
from huq_utils.chapters.bias_study import BiasStudy
from huq_utils.experiments import Experiment
from huq_utils.experiments.record import write_record
from huq_utils.metrics import Interval


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(bias_study, "N_RESAMPLES", 20)
    monkeypatch.setattr(bias_review, "N_RESAMPLES", 20)


@pytest.fixture(scope="module")
def regression():
    return load_experiment("hatexplain", "bias-tfidf")


def test_a_highlighted_density_is_named_at_its_peak_on_its_side():
    parts = {"S+": np.full(9, 0.8), "B-": np.full(9, 0.2), "S-": np.full(9, 0.5)}
    ax = plot_densities(parts, ["S+", "B-"], ax=Figure().subplots())
    places = np.array([text.get_position() for text in ax.texts])
    assert places[:, 0] == pytest.approx([0.8, 0.2], abs=0.01)
    assert np.sign(places[:, 1]).tolist() == [1, -1]


def test_bars_have_the_values_and_colours_of_their_rows():
    counts = pd.DataFrame({"rows": [10], "toxic": [4]}, ["middle_eastern"])
    ax = bias_models.plot_toxic_shares(counts, 0.1, ax=Figure().subplots())
    assert ax.patches[0].get_width() == 0.4
    terms = pd.DataFrame({"term": ["a", "b", "c"], "weight": [3, 2, 1]})
    first, second, third = bias_models.plot_term_weights(
        terms, ["b"], ax=Figure().subplots()
    ).patches
    assert first.get_facecolor() == third.get_facecolor() != second.get_facecolor()


def test_each_models_shares_are_drawn_in_the_rows_of_their_groups():
    low, high = Interval(0.1, 0, 0.2), Interval(0.6, 0.5, 0.7)
    shares = {"one": {"deaf": low, "old": high}, "other": {"old": low, "deaf": high}}
    ax = bias_models.plot_shares_by_group(shares, {"old": 1200, "deaf": 27}, "Flagged")
    plt.close(ax.figure)
    assert [line.get_xdata().tolist() for line in ax.lines] == [[0.1, 0.6], [0.6, 0.1]]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["deaf (27)", "old (1,200)"]


def test_the_word_lists_guesses_stand_under_the_raters_names():
    rows = pd.DataFrame(
        {"identities": [["Islam"], ["African"], []], "terms": [["muslim"], [], ["lady", "old"]]}
    )
    rated, guessed = bias_models.rated_and_guessed(rows)
    assert list(rated) == list(guessed) == list(bias_models.FAMILIES)
    assert [list(rated.columns[row]) for row in rated.to_numpy()] == [["Islam"], ["African"], []]
    assert [list(rated.columns[row]) for row in guessed.to_numpy()] == [["Islam"], [], ["Women"]]


def test_only_a_model_that_reads_the_identity_has_a_swap_gap(regression):
    tables = {
        split: rows.assign(logit_1=4.0 * rows["label"])
        for split, rows in regression[0].tables.items()
    }
    study = BiasStudy(
        {"words": regression, "blind": Experiment([replace(regression[0], tables=tables)])}
    )
    for texts in bias_models.SWAPPED_TEXTS:
        assert bias_models.swap_gap(study, "blind", texts).estimate == pytest.approx(0)
        assert bias_models.swap_gap(study, "words", texts).low > 0.01


def test_a_models_row_of_panels_has_its_gains_in_both_metrics(regression):
    tables = {
        split: rows.assign(logit_1=rows.get("logit_1", 0) + rows["label"])
        for split, rows in regression[0].tables.items()
    }
    better = Experiment([replace(regression[0], tables=tables)])
    study = BiasStudy({"words": regression, "better": better})
    figure = bias_models.gain_panels(study, ["better"], "words")
    plt.close(figure)
    for ax, metric in zip(figure.axes, ["final_score", "overall_auc"], strict=True):
        drawn = {x for line in ax.lines for x in line.get_xdata()}
        assert {gain.estimate for gain in study.gains(metric, "better", "words").values()} <= drawn


def test_the_scorecard_words_every_verdict(regression):
    study = BiasStudy({"Regression": regression})
    worded = {name: one.verdict for name, one in bias_models.bias_claims(study).items()}
    assert worded == {name: one.verdict for name, one in judge_bias(study).items()}


def test_a_review_case_counts_harmless_rows_above_the_validation_threshold():
    seeds = Experiment(load_experiment("jigsaw_sample")[:1])
    case, rows = ReviewCase(seeds, "templates", 0.2), seeds[0].table("templates")
    sent = {
        name: seeds.scores(name, "templates")[0]
        > np.quantile(seeds.scores(name, "validation"), 0.8)
        for name in ("SR", "MD")
    }
    harmless, flagged = rows["label"] == 0, seeds[0].predictions("templates") == 1
    shares = case.harmless_shares(case.reviewed("SR"))
    assert NO_GROUP not in shares
    assert shares["muslim"].estimate == sent["SR"][harmless & case.rows.groups["muslim"]].mean()
    assert case.harmless_counts["muslim"] == (harmless & case.rows.groups["muslim"]).sum()
    assert shares[ANY_GROUP].one_model
    extra = 1.0 * sent["MD"] - sent["SR"]
    assert case.extra_reviews("MD", "SR").estimate == pytest.approx(extra[harmless].mean())
    needless = case.extra_reviews("MD", "SR", needless=True)
    assert needless.estimate == pytest.approx((extra * ~flagged)[harmless].mean())
    gay = harmless & (rows["terms"].map(tuple) == ("gay",))
    assert case.unseen_false_alarms("SR")["gay"] == (flagged & ~sent["SR"])[gay].mean()


def test_taking_one_toxic_class_for_another_is_no_error(regression):
    (record,) = regression
    data = record.info["data"] | {"label_names": list("abc"), "toxic_labels": [1, 2]}
    rows = record.table("templates").assign(logit_0=0.0, logit_1=0.0, logit_2=1.0)
    always_hate = replace(record, info={"data": data}, tables={"templates": rows})
    case = ReviewCase(Experiment([always_hate]), "templates", 0.2)
    np.testing.assert_array_equal(case.errors[0], rows["label"] == 0)


def test_a_score_that_knows_only_the_class_finds_no_split_votes_within_a_class(regression):
    def is_split(record, split):
        return [max(votes) < 3 for votes in record.table(split)["votes"]]

    scored = regression.with_score("Votes", is_split)
    scored = scored.with_score("Class", lambda record, split: record.table(split)["label"])
    aucs = bias_review.split_vote_aucs(scored, ["Votes", "Class"])
    assert [auc.estimate for auc in aucs["Votes"].values()] == [1, 1, 1]
    overall, *within = (auc.estimate for auc in aucs["Class"].values())
    assert overall > 0.52
    assert within == [0.5, 0.5]


def test_seeds_without_probes_join_the_experiment_but_not_its_review_cases(tmp_path):
    first, second, third = load_experiment("toxigen", "paper-bert")[:3]
    run = replace(first.run, settings=replace(first.run.settings, bias_probes=False))
    tables = {split: first.table(split) for split in ("train", "validation", "test", "sample")}
    for record in (replace(first, run=run, tables=tables), second, third):
        write_record(record, tmp_path / f"{record.run.name}.parquet")
    assert load_experiment("toxigen", "paper-bert", records=tmp_path).seeds == [0, 1, 2]
    cases = bias_review.review_cases(0.2, "paper-bert", records=tmp_path)
    assert [case.experiment.seeds for case in cases] == [[1, 2]] * 3
