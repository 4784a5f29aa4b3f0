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
from huq_utils.experiments import plan_runs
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
    assert sum(path.stat().st_size for path in SHIPPED_RECORDS.rglob("*.*")) < 55e6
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


def test_the_readmes_findings_hold_and_are_in_step(monkeypatch):
    monkeypatch.setenv("HUQ_STRICT_CLAIMS", "1")
    outdated = re.sub(r"(?s)(<!--make:\w+-->).*?(?=<!--end-->)", r"\1\nold\n", README)
    assert outdated != README
    assert with_headline(outdated) == README, "run `make readme`"


def test_the_readmes_figure_is_in_step():
    with Image.open(FIGURE) as image:
        assert image.info["Description"] == headline_figure()[1], "run `make readme`"


def test_the_readmes_example_prints_the_shipped_result(capsys):
    exec(re.search(r"```python\n(.*?)```", README, re.DOTALL)[1], {})
    results = load_results(SHIPPED_RECORDS / "toxigen.laptop.seed0.parquet").set_index("method")
    assert float(capsys.readouterr().out) == pytest.approx(results.loc["HUQ-MD", "auc_rc"])
