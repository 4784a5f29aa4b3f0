from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from huq_utils import Experiment, load_experiment, load_records
from huq_utils.chapters.when_it_helps import (
    advice_outcomes,
    advice_table,
    confident_errors,
    load_scored_epochs,
    made_later,
    plot_advice,
    plot_by_epoch,
    plot_signs,
    stop_early,
)
from huq_utils.experiments.record import SHIPPED_RECORDS, write_record

ONE = SHIPPED_RECORDS / "toxigen.paper-bert.seed0.parquet"
LABELS = [1, 1, 0, 0]  # every prediction below is class 1, so the last two rows are wrong
GOOD, BAD = [9, 8, 2, 1], [1, 2, 8, 9]


@pytest.fixture(scope="module")
def record_with():
    record = load_experiment("toxigen", "paper-bert", records=ONE)[0]
    settings = replace(record.run.settings, epochs=2, score_epochs=True)

    def make(validation, test):
        rows = pd.DataFrame({"row_id": range(4), "label": LABELS, "words": 1})
        tables = {"validation": rows.assign(**validation), "test": rows.assign(**test)}
        return replace(
            record, run=replace(record.run, settings=settings), tables=tables | {"train": rows}
        )

    return make


def outputs(margins, md=0.0, prefix=""):
    return {f"{prefix}logit_0": 0.0, f"{prefix}logit_1": margins, f"{prefix}md": md}


def test_only_errors_count_as_confident(record_with):
    # A margin of ln 99 = 4.595 is a confidence of 99%.
    record = record_with(outputs([1, 1, -1, -1]), outputs([9, 9, 4.5, 4.7]))
    assert confident_errors(record) == 0.5
    assert np.isnan(confident_errors(record, "validation"))


def test_scored_epochs_are_named_by_set_and_model_and_if_need_be_profile(record_with, tmp_path):
    record = record_with(outputs(GOOD), outputs(GOOD))

    def names_after_adding(**changes):
        run = replace(record.run, **changes)
        write_record(replace(record, run=run), tmp_path / f"{run.name}.parquet")
        return {name: runs.seeds for name, runs in load_scored_epochs(tmp_path).items()}

    unscored = replace(record.run.settings, score_epochs=False)
    assert names_after_adding(seed=7, settings=unscored) == {}
    assert names_after_adding(seed=0) == {"ToxiGen, BERT": [0]}
    assert names_after_adding(seed=1) == {"ToxiGen, BERT": [0, 1]}
    assert names_after_adding(profile="mine") == {
        "ToxiGen, BERT (mine)": [0],
        "ToxiGen, BERT (paper-bert)": [0, 1],
    }


def test_the_epoch_is_chosen_on_validation_rows_alone(record_with):
    validation = outputs(GOOD, prefix="epoch1/") | outputs(BAD, prefix="epoch2/")
    test = outputs(BAD, prefix="epoch1/") | outputs(GOOD, prefix="epoch2/")
    (stopped,) = stop_early(Experiment([record_with(validation, test)]))
    assert stopped.info["epoch"] == 1
    assert stopped.logits()[:, 1].tolist() == BAD


def test_advice_comes_from_validation_rows_and_the_outcome_from_test_rows(record_with):
    misled = record_with(outputs(BAD, md=BAD), outputs(GOOD, md=GOOD))
    (row,) = advice_table([misled]).to_dict("records")
    best, worst = 1 / 3 + 2 / 4, 1 + 1 + 2 / 3 + 2 / 4
    assert row["advised"]
    assert row["MD / SR"] == pytest.approx(best / worst)
    assert row["change"] == pytest.approx(worst / best - 1)


def test_a_model_that_was_also_scored_by_epoch_is_advised_once(record_with):
    watched = record_with(outputs(BAD, md=BAD), outputs(GOOD, md=GOOD))
    settings = replace(watched.run.settings, score_epochs=False)
    same = replace(watched, run=replace(watched.run, profile="other", settings=settings))
    another_seed = replace(watched, run=replace(watched.run, seed=1))
    assert len(advice_table([watched, same, another_seed])) == 2


def test_only_runs_that_could_not_have_suggested_the_advice_are_later():
    records = load_records()
    earlier = [record for record in records if not made_later(record)]
    assert len(earlier) == 86  # what the package held when the advice was written
    for record in records:
        run = record.run
        further_seed = run.profile == "paper-bert" and run.seed >= 3
        if run.dataset == "hatexplain" or run.profile == "roberta" or further_seed:
            assert made_later(record), run.name


ADVICE = pd.DataFrame(
    {
        "data set": ["ParaDetox", "SST-5", "SST-5", "ParaDetox"],
        "later": [False, False, False, True],
        "MD / SR": [0.5, 0.9, 1.5, 0.8],
        "advised": [True, True, False, True],
        "change": [-0.3, 0.1, -0.01, -0.06],
    }
)


def test_later_runs_are_counted_apart():
    outcomes = advice_outcomes(ADVICE)
    assert outcomes.loc["earlier", "use HUQ"].tolist() == pytest.approx([2, 1, -10, -30, 10])
    assert outcomes.loc["earlier", "expect little"].tolist() == pytest.approx([1, 0, -1, -1, -1])
    assert outcomes.loc["later", "use HUQ"].tolist() == pytest.approx([1, 1, -6, -6, -6])


def test_each_model_is_drawn_once_and_later_runs_apart():
    lines = plot_advice(ADVICE, ax=Figure().subplots()).lines[:3]
    assert [line.get_xdata().tolist() for line in lines] == [[0.5], [0.9, 1.5], [0.8]]


def test_each_sign_has_a_panel_with_the_sets_from_the_top():
    by_set = pd.DataFrame({"MD against SR": [-0.5, 0.1], "excess": [0.2, 0.3]}, index=["A", "B"])
    figure = plot_signs(by_set)
    plt.close(figure)
    assert [[bar.get_width() for bar in ax.patches] for ax in figure.axes] == [
        [-0.5, 0.1],
        [0.2, 0.3],
    ]
    assert figure.axes[1].yaxis_inverted()


def test_the_line_by_epoch_is_the_mean_of_the_seeds():
    results = pd.DataFrame({"epoch": [1, 1, 2, 2], "method": "SR", "auc_rc": [4, 6, 1, 3]})
    line, seeds = plot_by_epoch(results, ax=Figure().subplots()).lines
    assert line.get_xydata().tolist() == [[1, 5], [2, 2]]
    assert seeds.get_ydata().tolist() == [4, 6, 1, 3]


def test_the_page_takes_a_record_with_no_scored_epochs(run_chapter):
    page = run_chapter("when_it_helps", records=str(SHIPPED_RECORDS / "sst5.laptop.seed0.parquet"))
    assert "| earlier | expect little | 1 |" in page
    assert "partly true by construction" not in page
