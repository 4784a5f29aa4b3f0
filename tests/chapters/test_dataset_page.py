import re
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pytest

from book.project import ROOT, load_pages
from huq_utils import HUQ, Experiment, load_experiment, risk_coverage
from huq_utils.chapters import dataset
from huq_utils.chapters.dataset import review_overlap
from huq_utils.chapters.dataset_findings import FINDINGS
from huq_utils.chapters.figures import plot_risk_difference
from huq_utils.chapters.row_groups import most_uncertain
from huq_utils.experiments.record import SHIPPED_RECORDS, record_path, write_record

CURVES = {
    "SR": risk_coverage([2, 1], [0, 1]),
    "MD": risk_coverage([1, 2], [0, 1]),
    "HUQ-MD": [risk_coverage([1, 2], [0, 1]), risk_coverage([2, 1], [0, 1])],
}


@pytest.fixture(autouse=True)
def _close_figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def test_the_papers_model_leads_unless_another_is_named(run_chapter):
    page = run_chapter("dataset_toxigen")
    assert "| AUC-RC | BERT, ours | BERT, published |" in page
    assert "ToxiGen, BERT, 6 seeds" in page
    page = run_chapter("dataset_toxigen", profile="laptop")
    assert "no written finding" in page
    assert "ToxiGen, MiniLM, 5 seeds" in page


def test_runs_without_a_written_finding_get_their_intervals(run_chapter):
    runs = load_experiment("toxigen")
    cells = (f"{runs.compare('HUQ-DDU', base, relative=True):+.1%}" for base in ("SR", "DDU"))
    assert "| HUQ-DDU | {} | {} |".format(*cells) in run_chapter("dataset_own")


def test_every_data_sets_page_has_a_finding():
    pages = [page for page in load_pages(ROOT).values() if page.source == "dataset.py"]
    assert {page.defaults["dataset"] for page in pages} == FINDINGS.keys()


def test_a_finding_fails_on_another_sets_results():
    assert FINDINGS["sst5"](dataset.load_models("sst5"))[1]
    assert not FINDINGS["sst5"](dataset.load_models("toxigen"))[1]


def test_a_set_outside_the_catalogue_gets_a_page(run_chapter, tmp_path):
    for record in load_experiment("toxigen")[:2]:
        run = replace(record.run, dataset="my_forum")
        info = record.info | {"data": record.info["data"] | {"label_names": ["<b>", "$5 *off*"]}}
        write_record(replace(record, run=run, info=info), record_path(run, tmp_path))
    page = run_chapter("dataset_own", dataset="my_forum", records=str(tmp_path))
    assert r"are for **my\_forum**" in page
    assert r"*\<b\>*" in page
    assert r"*\$5 \*off\**" in page
    assert "published" not in page
    assert not re.search(r"\bnan\b|ToxiGen|BERT", page)


def test_a_stand_in_shows_the_papers_figures_apart_from_ours(run_chapter):
    record = SHIPPED_RECORDS / "jigsaw_sample.laptop.seed0.parquet"
    page = run_chapter("dataset_jigsaw", records=str(record))
    assert "| AUC-RC | MiniLM, ours | |" in page
    assert "| SR | 72.9 ± 11.2 | 112.1 ± 17.4 |" in page


def test_two_profiles_of_one_model_keep_apart():
    assert list(dataset.load_models("paradetox", "laptop-long")) == [
        "MiniLM, laptop-long",
        "BERT",
        "MiniLM, laptop",
    ]


def test_gamma_is_left_out_where_the_full_search_could_not_tell():
    experiment = Experiment(load_experiment("jigsaw_sample")[:2])
    chosen = dataset.chosen_parameters(experiment)
    assert chosen["γ"].isna().tolist() == [True, False]
    facts = dataset.model_facts({"both": experiment, "first": Experiment(experiment[:1])})
    assert facts.loc["γ"].tolist() == [f"{chosen['γ'][1]:g}", "any"]
    md, sr = (experiment.scores(name, "validation") for name in ("MD", "SR"))
    for gamma, *rows in zip(chosen["γ"], md, sr, experiment.errors("validation"), strict=True):
        huq = HUQ().fit(*rows)
        tried = huq.search_.query("alpha == @huq.alpha_ and beta == @huq.beta_")["auc_rc"]
        assert np.isnan(gamma) == (np.ptp(tried) < 1e-9)


def test_errors_are_placed_at_their_percentiles_and_the_review_is_marked():
    ax = dataset.plot_error_plane([1, 2, 3, 900], [4, 3, 2, 1], [0, 0, 0, 1], review=0.25)
    assert ax.collections[1].get_offsets().tolist() == [[100, 25]]
    assert list(ax.lines[0].get_ydata()) == [75, 75]


def test_differences_are_in_points_and_reach_below_zero():
    ax = plot_risk_difference(CURVES, start=0.5)
    assert [line.get_ydata()[[0, -1]].tolist() for line in ax.lines] == [
        [0, 0],
        [-100, 0],
        [-50, 0],
    ]
    assert ax.get_ylim()[0] <= -100
    with pytest.raises(ValueError, match="'DDU' is not among"):
        plot_risk_difference(CURVES, "DDU")


def test_the_overview_parts_bases_from_hybrids():
    drawn = [[line.get_label() for line in ax.lines] for ax in dataset.risk_overview(CURVES).axes]
    assert drawn == [["SR", "MD", "HUQ-MD"], ["SR", "MD"], ["SR", "HUQ-MD"]]


@pytest.mark.parametrize("tenths", range(11))
def test_the_share_reviewed_is_exact_in_each_seed(tenths):
    scores = [np.arange(10), 100 - np.arange(10)]
    assert most_uncertain(scores, tenths / 10).sum(axis=1).tolist() == [tenths] * 2


def test_overlap_counts_rows_and_errors_by_who_flags_them():
    scores = {"A": [8, 7, 6, 5, 1, 2, 3, 4], "B": [8, 7, 6, 1, 5, 2, 3, 4]}
    found = review_overlap(scores, [1, 1, 0, 1, 0, 1, 0, 0], review=0.5)
    assert list(found.index) == ["both", "A only", "B only", "neither"]
    expected = [[3 / 8, 2 / 3, 0.5], [1 / 8, 1, 0.25], [1 / 8, 0, 0], [3 / 8, 1 / 3, 0.25]]
    np.testing.assert_allclose(found[["rows", "wrong", "errors"]], expected)


def test_an_empty_group_has_no_error_rate():
    found = review_overlap({"A": [1, 2], "B": [1, 2]}, [0, 1], review=0.5)
    assert found["wrong"].isna().tolist() == [False, True, True, False]


def test_overlap_refuses_other_shapes():
    with pytest.raises(ValueError, match=r"\(1, 3\)"):
        review_overlap({"A": [1, 2], "B": [1, 2, 3]}, [0, 1], review=0.5)
