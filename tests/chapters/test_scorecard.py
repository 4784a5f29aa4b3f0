import re
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from book.chapter import read_chapter
from book.project import ROOT, load_pages
from huq_utils import load_experiment
from huq_utils.chapters import scorecard
from huq_utils.chapters.bias_models import bias_claims
from huq_utils.chapters.bias_study import load_bias_study
from huq_utils.experiments import Experiment
from huq_utils.experiments.record import SHIPPED_RECORDS
from huq_utils.metrics import Interval

ONE_RECORD = SHIPPED_RECORDS / "toxigen.laptop.seed0.parquet"


def first_seeds(dataset, n, profile="laptop"):
    return Experiment(load_experiment(dataset, profile)[:n])


@pytest.mark.parametrize(
    ("ours", "published", "outcome"),
    [
        (Interval(-0.1, -0.2, -0.01), -0.06, "replicated"),
        (Interval(-0.1, -0.2, 0.01), -0.06, "same direction, but not significant"),
        (Interval(-0.002, -0.02, 0.02), -0.06, "published size ruled out"),
        (Interval(0.004, -0.1, 0.1), -0.06, "failed to replicate"),
        (Interval(0.02, -0.1, 0.1), -0.001, "no gain was published"),
        (Interval(0.1, 0.05, 0.2, by_seed=(np.array([0.1]),)), -0.06, "one seed cannot tell"),
    ],
)
def test_only_a_significant_gain_replicates(ours, published, outcome):
    assert scorecard.replication(ours, published) == outcome


def test_a_published_gain_is_judged_by_its_own_model_alone():
    models = {
        "BERT": {"ImplicitHate": first_seeds("implicit_hate", 3, "paper-bert")},
        "MiniLM": {name: first_seeds(name, 2) for name in ("toxigen", "jigsaw_sample")},
    }
    found = scorecard.replication_table(models, "BERT")
    assert len(found) == 8
    assert found["outcome"]["ImplicitHate"] == "failed to replicate"
    assert found["outcome"][["ToxiGen", "Jigsaw"]].tolist() == ["not run"] * 2
    assert (found["our MiniLM"] != "–").sum() == 2


def section(page, heading):
    """The source of a chapter from a heading to the next one."""
    source = "\n".join(cell.source for cell in read_chapter(ROOT, load_pages(ROOT)[page]).cells)
    return re.search(rf"(?ms)^##+ {re.escape(heading)}$(.*?)(?=^##+ |\Z)", source)[1]


def test_every_claim_links_to_a_table_and_one_seed_decides_no_comparison():
    claims = scorecard.huq_claims({"ToxiGen": first_seeds("toxigen", 1)}, 0.03, ONE_RECORD)
    for one in claims.values():
        assert re.search(r"\btable\(", section(*one.where)), one.statement
    assert {one.verdict for one in claims.values()} == {"inconclusive", "not run"}


def test_each_bias_verdict_shows_the_numbers_that_decided_it():
    study = load_bias_study("jigsaw_sample")
    claims = scorecard.with_bias_measures(bias_claims(study), study)
    cells = dict(zip(claims, scorecard.verdicts_table({"": claims})[""], strict=True))
    assert all(one.measured and one.measured in cells[name] for name, one in claims.items())
    gain = study.gain("final_score", "MiniLM, weighted", "MiniLM")
    assert f"final score {gain:+.3f}" in cells["class_weights"]


def test_the_picture_has_each_verdict_in_its_row_and_column():
    def claims(*cases):
        return {
            n: scorecard.Claim(one, statement=f"claim {n}", published="", where=("", ""))
            for n, one in enumerate(cases)
        }

    first = {"A": claims({"x": "held"}, {}), "B": claims({}, {"x": "did not hold"})}
    figure = scorecard.plot_verdicts({"One": first, "Two": {"C": claims({"x": "inconclusive"})}})
    plt.close(figure)
    drawn = [{t.get_position(): t.get_text() for t in ax.texts[:-1]} for ax in figure.axes]
    assert drawn == [
        {(0, 0): "held", (0, 1): "not run", (1, 0): "not run", (1, 1): "did not hold"},
        {(0, 0): "inconclusive"},
    ]


def test_a_weak_score_loses_and_its_hybrid_repairs_it():
    sets = {"ImplicitHate": first_seeds("implicit_hate", 5)}
    claims = scorecard.base_claims(sets, 0.03)
    assert claims["alone"].verdict == claims["repairs"].verdict == "held"
    assert list(claims["repairs"].cases) == claims["alone"].named("held")
    assert scorecard.base_claims(sets, 0.9)["rde"].verdict == "held" != claims["rde"].verdict
    # Beating the epistemic score is not beating both.
    assert claims["HUQ-MD"].cases == {"ImplicitHate": "inconclusive"}
    cell = scorecard.verdicts_table({"MiniLM": {"alone": claims["alone"]}}).iloc[0, 0]
    assert cell == "**held**<br>holds in 3 of 3 cases; needs 1 of 24"
    row = scorecard.changes_in_full({"MiniLM": sets}).loc["MiniLM, ImplicitHate, MD"]
    assert (
        row["score against SR"]
        == f"**{sets['ImplicitHate'].compare('MD', 'SR', relative=True):+.1%}**"
    )
    assert not row["hybrid against SR"].startswith("**")


def test_means_far_from_the_published_ones_do_not_agree():
    # A small model's records under the large one's name: its SR is far below the published one.
    settings = load_experiment("paradetox", "paper-bert")[0].run.settings
    records = [
        replace(r, run=replace(r.run, settings=settings)) for r in first_seeds("paradetox", 2)
    ]
    found = scorecard.means_agree({"ParaDetox": Experiment(records)})
    assert found.cases["ParaDetox, SR"] == found.verdict == "did not hold"


def test_a_lowest_mean_must_be_below_both_bases():
    means = {"SR": 5, "MD": 3, "DDU": 9, "RDE": 9, "HUQ-MD": 4, "HUQ-DDU": 4, "HUQ-RDE": 6}
    assert scorecard.lowest_means(pd.DataFrame([means])).iloc[0].tolist() == [False, True, False]


def test_six_of_the_published_wins_pass_welchs_test():
    p_values = scorecard.published_p_values()
    assert (len(p_values), (p_values < 0.05).sum()) == (35, 6)
