from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from huq_utils import (
    HUQ,
    Experiment,
    auc_rc,
    load_experiment,
    load_records,
    load_results,
    softmax_response,
)
from huq_utils.experiments import RecordError, load_experiments, method_score, tuned_huq
from huq_utils.experiments.methods import METHODS


@pytest.fixture(scope="module")
def toxigen():
    return Experiment(load_experiment("toxigen")[:2])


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
    before, huq = method_score(record, "HUQ-MD"), tuned_huq(record)
    huq.set_params(alpha=0, beta=0, gamma=1).fit(huq.epistemic_, huq.aleatoric_)
    np.testing.assert_array_equal(method_score(record, "HUQ-MD"), before)


def test_a_comparison_is_the_mean_over_seeds_on_the_chosen_rows(toxigen):
    rows = np.arange(940) % 2 == 0
    md, sr = (
        np.mean([auc_rc(method_score(r, name)[rows], r.errors()[rows]) for r in toxigen])
        for name in ("MD", "SR")
    )
    gap = toxigen.compare("MD", "SR", rows=rows, relative=True, n_resamples=10)
    assert gap.estimate == pytest.approx(md / sr - 1)


def test_firmly_rejected_rows_keep_their_order(toxigen):
    record = toxigen[0]
    rows = record.table().head(3).assign(selector=np.float32([0.9, 1e-18, 1e-20]))
    score = method_score(replace(record, tables={"test": rows}), "Selector")
    assert score[0] < score[1] < score[2]


def test_records_with_other_settings_are_not_averaged(toxigen):
    first, second = toxigen
    longer = replace(first.run, seed=7, settings=replace(first.run.settings, epochs=9))
    with pytest.raises(RecordError, match=r"pooled: \S+seed7 has epochs=9, not \d+$"):
        Experiment([replace(first, run=longer), first, second])


def test_unknown_names_list_the_known_ones(toxigen):
    with pytest.raises(ValueError, match="use SR, Entropy, "):
        method_score(toxigen[0], "Selector")
    with pytest.raises(RecordError, match=r"only with \[0, 1\]"):
        toxigen.seed(9)


def test_the_sample_gives_no_result(smoke_records):
    assert load_experiments("smoke", records=smoke_records, required=False) == {}


def test_models_are_paired_by_seed_and_judged_on_their_own_errors(toxigen):
    first, second = toxigen
    other = replace(second, run=replace(second.run, seed=0))
    gap = toxigen.compare("MD", "SR", against=Experiment([other]), n_resamples=10)
    md, sr = (auc_rc(method_score(r, m), r.errors()) for r, m in [(first, "MD"), (second, "SR")])
    assert gap.estimate == pytest.approx(md - sr)
    for strangers in ([second], load_records(dataset="paradetox", profile="laptop")):
        with pytest.raises(RecordError, match="share no seed or test set"):
            Experiment([first]).compare("SR", "SR", against=Experiment(strangers))


def test_an_ensemble_of_one_model_twice_is_that_model(toxigen):
    record = toxigen[0]
    score, errors = Experiment([record, record]).ensemble()
    np.testing.assert_allclose(score, method_score(record, "SR"), atol=1e-12)
    np.testing.assert_array_equal(errors, record.errors())


def test_checkpoints_average_the_log_odds_against_the_final_prediction():
    record = load_experiment("implicit_hate", "laptop-epochs")[0]
    final, rows = record.at_epoch(3).predictions(), np.arange(len(record.table()))
    probs = [softmax(record.at_epoch(n).logits(), axis=1)[rows, final] for n in (1, 2, 3)]
    expected = np.mean([np.log((1 - p) / p) for p in probs], axis=0)
    np.testing.assert_allclose(method_score(record.at_epoch(3), "Checkpoints"), expected, atol=1e-9)
    last = record.at_epoch(record.run.settings.epochs)
    np.testing.assert_allclose(*(method_score(r, "Checkpoints") for r in (record, last)))


def test_checkpoints_are_not_borrowed_from_another_model():
    refitted = load_experiment("implicit_hate", "paper-bert")[0]
    with pytest.raises(RecordError, match="only the model of at_epoch"):
        method_score(refitted, "Checkpoints")


def test_with_two_classes_temperature_scaling_keeps_the_order_of_sr(toxigen):
    areas = toxigen.summary(["Temperature", "SR"])["mean"]
    assert areas["Temperature"] == pytest.approx(areas["SR"])
    assert not np.allclose(toxigen.scores("Temperature"), toxigen.scores("SR"))


def test_a_summary_takes_the_arrays_that_a_comparison_takes(toxigen):
    scores = toxigen.scores("SR")
    assert toxigen.summary({"mine": scores}).equals(toxigen.summary(["SR"]).rename({"SR": "mine"}))
    assert toxigen.summary(["SR", scores]).index.tolist() == ["SR", "scores 1"]
    with pytest.raises(ValueError, match="shapes differ"):
        toxigen.summary([scores[:1]])
