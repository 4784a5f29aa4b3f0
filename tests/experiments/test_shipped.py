"""The records that ship with the package, and the README's figures from them."""

import re

import numpy as np
import pytest
from pandas.api.types import is_numeric_dtype
from PIL import Image

from book.headline import FIGURE, headline_figure, with_headline
from book.project import ROOT
from huq_utils import Mahalanobis, load_records, load_results
from huq_utils.chapters.aleatoric_epistemic import load_example_features
from huq_utils.chapters.paper_sets import sets_by_model
from huq_utils.experiments import compare_sets, load_experiments, plan_runs
from huq_utils.experiments.bias_study import load_bias_study
from huq_utils.experiments.claims.bias import judge_bias
from huq_utils.experiments.record import SHIPPED_RECORDS
from huq_utils.experiments.runner.rows import load_run_data

README = (ROOT / "README.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def shipped():
    return load_records()


def test_each_was_made_from_a_clean_commit_with_todays_profile(shipped):
    for record in shipped:
        run = record.run
        extras = {"score_epochs": run.settings.score_epochs}  # it does not change the training
        if (run.profile, run.dataset) == ("paper-bert", "toxigen") and run.seed >= 3:
            extras["bias_probes"] = False  # as the plan says
        assert plan_runs(run.profile, [run.dataset], [run.seed], overrides=extras) == [run]
        assert re.fullmatch("[0-9a-f]{40}", record.info["provenance"]["commit"])


@pytest.mark.parametrize("dataset", ["paradetox", "toxigen", "implicit_hate"])
def test_the_core_sets_have_several_seeds_that_learned(dataset):
    seeds = load_records(dataset=dataset, profile="laptop")
    assert len({record.logits().tobytes() for record in seeds}) == len(seeds) >= 2
    for record in seeds:
        assert np.sum(~record.errors()) > max(record.info["data"]["label_counts"]["test"])


def test_all_runs_of_a_set_share_its_test_rows(shipped):
    first = {}
    for record in shipped:
        rows = record.table()["row_id"]
        assert rows.equals(first.setdefault(record.run.dataset, rows)), record


def test_they_are_small_and_hold_no_text(shipped):
    assert sum(path.stat().st_size for path in SHIPPED_RECORDS.rglob("*.*")) < 50e6
    tables = [table for record in shipped for table in record.tables.values()]
    words = {name for table in tables for name in table if not is_numeric_dtype(table[name])}
    assert words <= {"terms", "group", "template", "pair", "votes", "identities"}


@pytest.mark.usefixtures("real_data")
def test_they_belong_to_the_real_data(shipped):
    for record in {(r.run.dataset, r.run.settings.toxic_or_not): r for r in shipped}.values():
        data = load_run_data(record.run)
        assert record.info["data"]["checksum"] == data.checksum
        assert record.table()["label"].tolist() == data.test["label"].tolist()


def test_the_shipped_features_give_their_records_scores():
    record, features = load_example_features()
    md = Mahalanobis().fit(features["train"], record.table("train")["label"])
    np.testing.assert_allclose(md.uncertainty(features["test"]), record.table()["md"], rtol=0.02)


def test_the_readmes_table_is_in_step():
    assert with_headline(README) == README, "run `make readme`"


def test_the_readmes_findings_follow_from_the_records():
    models = sets_by_model("paper-bert", "laptop")
    bert, minilm = (compare_sets(models[name], "HUQ-MD", "SR") for name in ("BERT", "MiniLM"))
    text = " ".join(README.split())
    assert f"by {-bert.mean.estimate:.0%} on average over six data sets" in text
    assert f"Without ParaDetox the pooled change is {bert.without('ParaDetox').mean:+.1%}" in text
    assert f"those eight, the change from SR to HUQ-MD is {minilm.mean:+.1%}" in text
    over_md = compare_sets(models["BERT"], "HUQ-MD", "MD").mean
    assert f"The pooled change from MD to HUQ-MD is {over_md:+.1%}" in text
    assert over_md.verdict == "held"
    assert f"uses all {sum(map(len, models['BERT'].values()))} seeds in the table" in text
    assert (len(bert), len(minilm), bert.better) == (6, 8, ["ParaDetox", "ToxiGen", "SST-5"])
    assert bert.mean.high < 0 < bert["ImplicitHate"].estimate
    robertas = load_experiments("roberta")
    assert list(robertas) == ["ToxiGen", "SST-5"]
    assert {runs.compare("HUQ-MD", "SR").verdict for runs in robertas.values()} == {"inconclusive"}


def test_the_readmes_bias_findings_follow_from_the_records():
    study = load_bias_study("hatexplain")
    claims = judge_bias(study)
    text = " ".join(README.split())
    assert "So BERT is ahead, as the paper reports" in text
    assert claims["bert_fairer"].verdict == "held"
    assert claims["class_weights"].verdict == "inconclusive"
    bert, linear = study.report("BERT"), study.report("Regression")
    assert f"{bert.final_score:.2f} and the regression scores {linear.final_score:.2f}" in text
    berts, linears = (report.by_group["fpr"]["Jewish"] for report in (bert, linear))
    assert f"{bert.overall_fpr:.0%} of all harmless posts, but {berts:.0%} of the" in text
    assert f"{linear.overall_fpr:.0%} of all harmless posts, and {linears:.0%} of those" in text
    assert (len(bert.by_group), len(study.models["BERT"])) == (10, 3)
    assert bert.by_group["fpr"].idxmax() == linear.by_group["fpr"].idxmax() == "Jewish"
    assert f"has only {bert.by_group['harmless']['Jewish']:.0f} harmless posts about Jewish" in text


def test_the_readmes_figure_is_in_step():
    with Image.open(FIGURE) as image:
        assert image.info["Description"] == headline_figure()[1], "run `make readme`"


def test_the_readmes_example_prints_the_shipped_result(capsys):
    exec(re.search(r"```python\n(.*?)```", README, re.DOTALL)[1], {})
    results = load_results(SHIPPED_RECORDS / "toxigen.laptop.seed0.parquet").set_index("method")
    assert float(capsys.readouterr().out) == pytest.approx(results.loc["HUQ-MD", "auc_rc"])
