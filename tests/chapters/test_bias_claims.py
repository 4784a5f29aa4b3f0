from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from huq_utils import bias_report, load_experiment
from huq_utils.chapters import bias_study
from huq_utils.chapters.bias_claims import _aucs_see_more, judge_bias
from huq_utils.chapters.bias_study import OWN_ROWS, TEST_SETS, BiasStudy, load_bias_study
from huq_utils.experiments import Experiment, RecordError


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(bias_study, "N_RESAMPLES", 20)


@pytest.fixture(scope="module")
def regression():
    return load_experiment("hatexplain", "bias-tfidf")


def flawless(regression, *, seeds=1, splits=None, **settings):
    (record,) = regression
    tables = {
        split: rows.assign(logit_0=0.0, logit_1=4.0 * rows["label"] - 2)
        for split, rows in record.tables.items()
        if split in (splits or record.tables)
    }
    run = replace(record.run, settings=replace(record.run.settings, model="tiny", **settings))
    return Experiment(
        [replace(record, run=replace(run, seed=n), tables=tables) for n in range(seeds)]
    )


def test_a_flawless_model_wins_as_bert_and_loses_as_the_baseline(regression):
    best = flawless(regression, seeds=2)
    models = {"Regression": regression, "BERT": best}
    claims = judge_bias(BiasStudy(models | {"MiniLM": best, "MiniLM, weighted": regression}))
    verdicts = [claims[name].verdict for name in ("bert_better", "bert_fairer", "class_weights")]
    assert verdicts == ["held", "held", "did not hold"]
    assert list(claims["three_aucs"].cases) == ["Regression", "BERT", "MiniLM"]


def test_one_seed_decides_nothing_however_large_its_gain(regression):
    study = BiasStudy({"Regression": regression, "BERT": flawless(regression)})
    assert study.gain("final_score", "BERT", "Regression").low > 0.1
    assert judge_bias(study)["bert_fairer"].verdict == "inconclusive"


def test_a_finished_model_has_no_seed_luck_and_needs_no_probes(regression):
    finished = flawless(regression, splits=["train", "test"], finished_output="toxic")
    study = BiasStudy({"toxic-bert": finished, "Regression": regression})
    gains = study.gains("final_score", "toxic-bert", "Regression")
    assert list(gains) == [OWN_ROWS]
    assert (-gains[OWN_ROWS]).verdict == "held"
    assert study.report("Regression", "Templates").by_group["size"].sum() == 5000
    with pytest.raises(ValueError, match="Tweets"):
        study.rows("Tweets")


@pytest.mark.parametrize(
    ("toxic_score", "harmless_score", "verdict"),
    [(0.9, 0.1, "inconclusive"), (0.9, 0.95, "did not hold"), (0.9, 0.32, "held")],
)
def test_a_model_is_for_the_aucs_only_if_they_alone_flag_a_group(
    toxic_score, harmless_score, verdict
):
    # The group has few harmless rows, which hides them from pinned AUC. At 0.32 they are not
    # flagged either, but they outrank the background's weakest toxic rows.
    labels = np.r_[np.ones(380), np.zeros(20), np.ones(4000), np.zeros(4000)]
    scores = np.r_[
        np.repeat([toxic_score, 0.3], [304, 76]),
        np.full(20, harmless_score),
        np.repeat([0.9, 0.3, 0.1], [3200, 800, 4000]),
    ]
    groups = pd.DataFrame({"deaf": np.arange(len(labels)) < 400})
    assert _aucs_see_more(bias_report(labels, scores, groups, n_resamples=50)) == verdict


def test_missing_models_leave_their_claims_not_run(regression):
    assert {one.verdict for one in judge_bias(load_bias_study("toxigen")).values()} == {"not run"}
    partial = judge_bias(BiasStudy({"Regression": regression}))
    assert [name for name, one in partial.items() if one.cases] == ["three_aucs"]
    with pytest.raises(RecordError, match="bias-bert"):
        load_bias_study("toxigen", required=("BERT",))


def test_the_documented_example_runs_on_the_default_data_set():
    study = load_bias_study()
    assert study.models["BERT"].dataset == "jigsaw_sample"
    assert tuple(study.gains("final_score", "BERT", "Regression")) == TEST_SETS


def test_a_report_from_the_cache_is_the_report_itself(regression):
    first, second = (BiasStudy({"m": regression}) for _ in range(2))
    direct = first.rows("ToxiGen").report(regression, n_resamples=20)
    for study in (first, second):
        assert study.report("m", "ToxiGen").by_group.equals(direct.by_group)
