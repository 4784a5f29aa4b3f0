from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from book.links import read_anchors
from book.project import ROOT
from huq_utils import load_experiment
from huq_utils.chapters import scorecard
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
        (Interval(-0.1, -0.2, 0.01), -0.06, "same direction, but not clear"),
        (Interval(0.004, -0.1, 0.1), -0.06, "failed to replicate"),
        (Interval(0.02, -0.1, 0.1), -0.001, "no gain was published"),
        (Interval(0.1, 0.05, 0.2, by_seed=(np.array([0.1]),)), -0.06, "one seed cannot tell"),
    ],
)
def test_only_a_clear_gain_replicates(ours, published, outcome):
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


def test_every_claim_links_to_a_heading_that_exists_and_one_seed_decides_no_comparison():
    sets = {"ToxiGen": first_seeds("toxigen", 1)}
    claims = [
        *scorecard.base_claims(sets, 0.03).values(),
        *scorecard.rival_claims(sets, ONE_RECORD).values(),
        *scorecard.part_claims(sets, 0.03, ONE_RECORD).values(),
        *scorecard.shift_claims(sets).values(),
        scorecard.means_agree(sets),
    ]
    anchors = read_anchors(ROOT)
    for one in claims:
        page, heading = one.where
        assert heading in anchors[page].values(), one.statement
    assert {one.verdict for one in claims} == {"inconclusive", "not run"}


def test_a_weak_score_loses_and_its_hybrid_repairs_it():
    sets = {"ImplicitHate": first_seeds("implicit_hate", 5)}
    claims = scorecard.base_claims(sets, 0.03)
    assert claims["alone"].verdict == claims["repairs"].verdict == "held"
    assert list(claims["repairs"].cases) == claims["alone"].named("held")
    assert scorecard.base_claims(sets, 0.9)["rde"].verdict == "held" != claims["rde"].verdict
    # Beating the epistemic score is not beating both.
    assert claims["HUQ-MD"].cases == {"ImplicitHate": "inconclusive"}
    cell = scorecard.verdicts_table({"MiniLM": [claims["alone"]]}).iloc[0, 0]
    assert cell.replace("\u00a0", " ") == "**✓ held**<br>3/0/0/21, needs 1"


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
