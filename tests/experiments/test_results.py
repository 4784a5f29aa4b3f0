from dataclasses import replace

import numpy as np
import pytest

from huq_utils import HUQ, auc_rc, load_records, load_results, softmax_response
from huq_utils.experiments import (
    METHODS,
    RecordError,
    by_dataset,
    compare_methods,
    compare_models,
    compare_with_ensemble,
    compare_with_entropy,
    describe_missing,
    ensemble_of,
    fit_huq,
    huq_variant,
    load_published,
    method_score,
    missing_runs,
    pick_seed,
    published_for,
)


@pytest.fixture(scope="module")
def toxigen():
    return load_records(dataset="toxigen", profile="laptop")[:2]


def test_results_are_tidy_and_computed_from_the_rows(smoke_records):
    results = load_results(smoke_records)
    columns = ["dataset", "profile", "model", "seed", "method", "auc_rc", "n", "accuracy"]
    assert list(results) == columns
    assert results["method"].tolist() == 2 * [*METHODS, "HUQ-Opinion"]
    record = load_records(smoke_records)[1]
    (row,) = results.query("seed == 1 and method == 'DDU'").itertuples()
    assert row.auc_rc == auc_rc(record.table()["ddu"], record.errors())
    assert row.accuracy == pytest.approx(np.mean(record.predictions() == record.table()["label"]))


def test_huq_is_tuned_on_validation_rows_and_blind_to_test_labels(toxigen):
    record = toxigen[0]
    validation, test = (
        (record.table(split)["md"], softmax_response(logits=record.logits(split)))
        for split in ("validation", "test")
    )
    expected = HUQ().fit(*validation, record.errors("validation")).uncertainty(*test)
    flipped = record.table().assign(label=lambda rows: 1 - rows["label"])
    relabelled = replace(record, tables=record.tables | {"test": flipped})
    np.testing.assert_array_equal(method_score(relabelled, "HUQ-MD"), expected)


def test_huq_is_tuned_again_when_the_validation_rows_change(toxigen):
    rows = toxigen[0].table("validation").copy()
    record = replace(toxigen[0], tables=toxigen[0].tables | {"validation": rows})
    before = method_score(record, "HUQ-MD")
    rows["label"] = 1 - rows["label"]
    validation, test = (
        [method_score(record, name, split) for name in ("MD", "SR")]
        for split in ("validation", "test")
    )
    expected = HUQ().fit(*validation, record.errors("validation")).uncertainty(*test)
    np.testing.assert_array_equal(method_score(record, "HUQ-MD"), expected)
    assert not np.array_equal(before, expected)


def test_changing_a_tuned_huq_leaves_the_records_scores_alone(toxigen):
    record = toxigen[0]
    before, huq = method_score(record, "HUQ-MD"), fit_huq(record)
    huq.set_params(alpha=0, beta=0, gamma=1).fit(huq.epistemic_, huq.aleatoric_)
    np.testing.assert_array_equal(method_score(record, "HUQ-MD"), before)


def test_a_comparison_is_the_mean_over_seeds_on_the_chosen_rows(toxigen):
    rows = np.arange(940) % 2 == 0
    md, sr = (
        np.mean([auc_rc(method_score(r, name)[rows], r.errors()[rows]) for r in toxigen])
        for name in ("MD", "SR")
    )
    gap = compare_methods(toxigen, "MD", "SR", rows=rows, relative=True, n_resamples=10)
    assert gap.estimate == pytest.approx(md / sr - 1)


def test_firmly_rejected_rows_keep_their_order(toxigen):
    record = toxigen[0]
    rows = record.table().head(3).assign(selector=np.float32([0.9, 1e-18, 1e-20]))
    score = method_score(replace(record, tables={"test": rows}), "Selector")
    assert score[0] < score[1] < score[2]


def test_records_with_other_settings_are_not_averaged(toxigen):
    first, second = toxigen
    longer = replace(second.run, settings=replace(second.run.settings, epochs=9))
    with pytest.raises(RecordError, match="different settings"):
        by_dataset([first, replace(second, run=longer)], "laptop")


def test_unknown_names_list_the_known_ones(toxigen):
    with pytest.raises(ValueError, match="use SR, Entropy, MD"):
        method_score(toxigen[0], "Selector")
    with pytest.raises(RecordError, match=r"only with \[0, 1\]"):
        pick_seed(toxigen, 9)


def test_the_sample_gives_no_result(smoke_records):
    assert by_dataset(load_records(smoke_records), "smoke") == {}


def test_published_figures_stand_only_beside_a_test_set_of_their_size(toxigen):
    record = toxigen[0]
    assert set(published_for(record)["model"]) == {"BERT", "ELECTRA"}
    assert published_for(replace(record, tables={"test": record.table().head(500)})).empty


@pytest.mark.parametrize("ranks", ["reference", "batch"])
def test_a_variant_changes_only_what_it_is_asked_to(toxigen, ranks):
    record = toxigen[0]
    huq, bases = fit_huq(record, ranks=ranks), [method_score(record, m) for m in ("MD", "SR")]
    np.testing.assert_array_equal(huq_variant(record, huq), huq.uncertainty(*bases))
    only_md = huq_variant(record, huq, alpha=0, beta=0)
    assert auc_rc(only_md, record.errors()) == pytest.approx(auc_rc(bases[0], record.errors()))


def test_models_are_paired_by_seed_and_judged_on_their_own_errors(toxigen):
    first, second = toxigen
    other = replace(second, run=replace(second.run, seed=0))
    gap = compare_models(toxigen, "MD", [other], "SR", n_resamples=10)
    md, sr = (auc_rc(method_score(r, m), r.errors()) for r, m in [(first, "MD"), (second, "SR")])
    assert gap.estimate == pytest.approx(md - sr)
    for strangers in ([second], load_records(dataset="paradetox", profile="laptop")):
        with pytest.raises(RecordError, match="share no seed or test set"):
            compare_models([first], "SR", strangers, "SR")


def test_an_ensemble_of_one_model_twice_is_that_model(toxigen):
    record = toxigen[0]
    score, errors = ensemble_of([record, record])
    np.testing.assert_allclose(score, method_score(record, "SR"), atol=1e-12)
    np.testing.assert_array_equal(errors, record.errors())
    assert compare_with_ensemble([record, record], "SR").estimate == pytest.approx(0, abs=1e-6)
    assert compare_with_ensemble(toxigen, "MD").estimate > 0


def test_with_two_classes_entropy_changes_almost_nothing(toxigen):
    assert compare_with_entropy(toxigen).estimate == pytest.approx(0, abs=1e-3)


def test_missing_runs_are_named(toxigen):
    names = [run.name for run in missing_runs(toxigen)]
    assert "toxigen.laptop.seed2" in names
    assert "toxigen.laptop.seed1" not in names
    notice = describe_missing(toxigen, "laptop", dataset="toxigen")
    assert notice.endswith("`laptop` on ToxiGen (seeds 2, 3, 4).")
    assert describe_missing(toxigen, "smoke") == ""


def test_the_published_tables_are_whole():
    sizes = {"auc_rc": 176, "entropy": 64, "selectivenet": 45, "seconds": 32, "shift": 8}
    for name, size in sizes.items():
        assert len(load_published(name).drop(columns="accuracy", errors="ignore").dropna()) == size
    with pytest.raises(ValueError, match="there are: auc_rc, entropy"):
        load_published("table 99")
