"""What the chapters of results share, and how their pages take other records."""

import re
from dataclasses import replace

import pytest

from huq_utils import load_experiment
from huq_utils.chapters import paper_sets
from huq_utils.experiments import Experiment, RecordError, compare_sets
from huq_utils.experiments.record import SHIPPED_RECORDS, record_path, write_record

PAGES = ["welcome", "like_for_like", "comparison", "ablations", "limitations", "scorecard"]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Two models on ToxiGen, with stand-ins for a data set and a model that the paper lacks."""
    folder = tmp_path_factory.mktemp("mixed")
    small, large = (load_experiment("toxigen", profile)[0] for profile in ("laptop", "paper-bert"))
    settings = replace(small.run.settings, model="FacebookAI/roberta-base")
    for record in (
        small,
        large,
        replace(small, run=replace(small.run, dataset="hatexplain")),
        replace(small, run=replace(small.run, profile="roberta", settings=settings)),
    ):
        write_record(record, record_path(record.run, folder))
    return folder


def test_models_keep_their_order_and_only_the_papers_sets(mixed):
    models = paper_sets.sets_by_model("paper-electra", "paper-bert", "laptop", records=mixed)
    assert [(name, list(sets)) for name, sets in models.items()] == [
        ("BERT", ["ToxiGen"]),
        ("MiniLM", ["ToxiGen"]),
    ]
    with pytest.raises(RecordError, match="paper-electra"):
        paper_sets.sets_by_model("laptop", "paper-electra", records=mixed)


def test_records_of_other_sets_alone_are_kept(mixed):
    models = paper_sets.sets_by_model("laptop", records=mixed / "hatexplain.laptop.seed0.parquet")
    assert list(models["MiniLM"]) == ["HateXplain"]


def test_only_the_papers_own_model_gets_a_published_change(mixed):
    models = paper_sets.sets_by_model("paper-bert", "laptop", "roberta", records=mixed)
    found = {name: paper_sets.published_changes(s, "HUQ-MD", "SR") for name, s in models.items()}
    theirs = pytest.approx(74.33 / 76.36 - 1, abs=1e-4)
    assert found == {"BERT": {"ToxiGen": theirs}, "MiniLM": {}, "RoBERTa": {}}


def test_profiles_are_paired_by_seed_and_never_across_models():
    def paired(records):
        return paper_sets.paired_with_profile({"ParaDetox": Experiment(records)}, "laptop-no-sn")

    other, standard = paired(load_experiment("paradetox")[2:])["ParaDetox"]
    assert other.seeds == standard.seeds == [2]
    assert paired(load_experiment("paradetox")[3:]) == {}
    assert paired(load_experiment("paradetox", "paper-bert")) == {}


def test_a_published_p_value_is_welchs_with_six_seeds():
    # By hand from Table 1's rounded 441 ± 40 and 416 ± 18: t = 1.40, with 6.9 degrees of freedom.
    found = paper_sets.published_p_value("BERT", "implicit_hate", "HUQ-MD", "SR")
    assert found == pytest.approx(0.205, abs=0.015)


def test_a_table_pools_each_column_over_its_own_sets():
    sets = {name: Experiment(load_experiment(name)[:2]) for name in ("toxigen", "sst5")}
    both = compare_sets(sets, "MD", "SR")
    found = paper_sets.changes_table({"both": both, "one": both.without("sst5")})
    assert found["both"].tolist() == [f"{c:+.1%}" for c in (*both.values(), both.mean)]
    assert found["one"].tolist()[1:] == ["–", "–"]


@pytest.mark.parametrize("name", PAGES)
def test_other_records_get_a_notice_and_no_finding(run_chapter, mixed, name):
    page = run_chapter(name, records=str(mixed))
    assert "show the runs that you chose" in page
    assert "softmax baseline on average.**" not in page
    assert "does not hold" not in page
    assert not re.search(r"\bnan\b", page)
    assert ("RoBERTa on ToxiGen" in page) == ("MiniLM on HateXplain" in page)
    assert ("RoBERTa on ToxiGen" in page) == (name == "comparison")
    assert ("no run on `paradetox`, so the figure shows ToxiGen" in page) == (name == "welcome")


def test_a_model_that_the_paper_lacks_has_no_published_values(run_chapter):
    record = SHIPPED_RECORDS / "toxigen.laptop.seed1.parquet"
    page = run_chapter("like_for_like", records=str(record), profile="laptop")
    assert "(one model) | – |" in page
    assert not re.search(r"\bnan\b", page)
