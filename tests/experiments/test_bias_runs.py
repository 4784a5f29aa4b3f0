from dataclasses import replace

import pandas as pd
import pytest

from huq_utils import load_records, load_results
from huq_utils.chapters.identity_rows import identity_rows
from huq_utils.experiments import (
    RecordError,
    execute,
    method_score,
    plan_runs,
    read_record,
)
from huq_utils.experiments.runner.scoring import term_weights
from huq_utils.experiments.runner.tuning import tune


def record_of(profile, folder, **overrides):
    (run,) = plan_runs(profile, ["sample"], [0], overrides=overrides)
    return read_record(execute(run, folder, device="cpu", progress=False))


def test_the_baseline_makes_a_record_with_aleatoric_results_only(tmp_path):
    record = record_of("bias-tfidf", tmp_path)
    assert identity_rows([record], "test").report([record]).overall_auc > 0.6
    assert record.info["regression"]["strongest"][0]["rank"] == 1
    assert load_results(tmp_path)["method"].tolist() == ["SR", "Entropy"]
    with pytest.raises(RecordError, match="has no MD"):
        method_score(record, "HUQ-MD")
    with pytest.raises(ValueError, match="searches its own grid"):
        next(tune(record.run, tmp_path))


def test_swapping_changes_the_model_but_not_the_rows(tmp_path):
    plain, swapped = (
        record_of(profile, tmp_path, model="tiny") for profile in ("bias-plain", "bias-swapped")
    )
    assert "md" not in plain.table()
    assert (plain.logits() != swapped.logits()).any()
    assert plain.table("train")["row_id"].equals(swapped.table("train")["row_id"])


def test_only_the_projects_own_words_stand_unmasked():
    weights = pd.Series([3.0, 2.0, 1.0, -1.0], ["zounds", "idiot zounds", "sikhs", "soup"])
    found = term_weights(weights)
    assert [row["term"] for row in found["strongest"]][:3] == ["z•••••", "idiot z•••••", "sikhs"]
    assert found["identities"] == [{"term": "sikhs", "weight": 1.0, "rank": 3}]


def test_the_baseline_refuses_what_it_cannot_do():
    with pytest.raises(ValueError, match="start from the profile bias-tfidf"):
        plan_runs("laptop", ["toxigen"], [0], overrides={"model": "tfidf"})


def test_the_models_that_are_compared_were_fitted_on_the_same_rows():
    rows = [
        load_records(dataset="jigsaw_sample", profile=f"bias-{name}")[0].table("train")["row_id"]
        for name in ("tfidf", "bert", "plain", "weighted", "swapped")
    ]
    assert len(rows[0]) == 8000
    assert all(other.equals(rows[0]) for other in rows)


@pytest.fixture(scope="module")
def jigsaw():
    return load_records(dataset="jigsaw_sample", profile="laptop")[:1]


def test_a_swapped_comment_is_left_out_with_its_original(jigsaw):
    original, swapped = (identity_rows(jigsaw, f"wiki_{name}") for name in ("original", "swapped"))
    seen = jigsaw[0].table("wiki_original")["in_training"]
    assert seen.sum() > jigsaw[0].table("wiki_swapped")["in_training"].sum() > 0
    assert len(original.table) == (~seen).sum()
    assert set(swapped.table["pair"]) <= set(original.table["pair"])


def test_groups_are_the_publishers_or_else_families_of_terms(jigsaw):
    assert identity_rows(jigsaw, "hatecheck").groups.sum()["gay people"] == 551
    assert identity_rows(jigsaw, "templates").groups.sum()["christian"] == 300
    rated = jigsaw[0].table().head(2).assign(identities=[["male"], []], in_training=False)
    rows = identity_rows([replace(jigsaw[0], tables={"test": rated})], "test")
    assert rows.groups.to_dict("list") == {"male": [True, False]}


def test_records_of_other_rows_are_refused(jigsaw):
    with pytest.raises(RecordError, match="have other test rows"):
        identity_rows([*jigsaw, load_records(dataset="toxigen")[0]], "test")
