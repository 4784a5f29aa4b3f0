import numpy as np
import pandas as pd
import pytest

from huq_utils import Mahalanobis, load_dataset, load_records
from huq_utils.experiments import execute, method_score, plan_runs, read_record
from huq_utils.experiments.runner import recording
from huq_utils.models import TextClassifier

SCORES = {"md", "ddu", "rde", "md_unit", "md_relative", "knn_distance", "knn_disagreement"}


def quick_run(dataset="sample", seed=0, **overrides):
    small = {"epochs": 1, "max_train_rows": 100, "max_test_rows": 40}
    return plan_runs("smoke", [dataset], [seed], overrides=small | overrides)[0]


def record_of(run, folder, **options):
    return read_record(execute(run, folder, device="cpu", progress=False, **options))


def test_a_record_holds_the_rows_their_scores_and_no_text(smoke_records):
    first, second = load_records(smoke_records)
    data = load_dataset("sample")
    ids = {split: set(table["row_id"]) for split, table in first.tables.items()}
    assert ids["test"] == set(data.test["row_id"])
    assert ids["train"] | ids["validation"] == set(data.train["row_id"])
    assert not ids["train"] & ids["validation"]
    assert first.table()["row_id"].equals(second.table()["row_id"])
    assert not np.allclose(first.logits(), second.logits())
    assert first.table()["label"].tolist() == data.test["label"].tolist()
    for split in ("validation", "test"):
        assert SCORES | {"in_training", "terms", "truncated"} <= set(first.table(split))
    stored = first.table().to_csv() + str(first.info)
    assert not any(text in stored for text in data.test["text"] if len(text) > 20)
    assert [epoch["epoch"] for epoch in first.info["history"]["final"]] == [1, 2, 3, 4, 5, 6]
    assert first.info["data"]["label_counts"]["test"] == np.bincount(data.test["label"]).tolist()


def test_the_cached_features_give_the_recorded_scores(tmp_path):
    record = record_of(quick_run(), tmp_path)
    features = np.load(record.cache / "final.npz")
    md = Mahalanobis().fit(features["train"], record.table("train")["label"])
    assert md.uncertainty(features["test"]) == pytest.approx(method_score(record, "MD"), rel=1e-6)


def test_overwriting_scores_again_without_training(tmp_path, monkeypatch):
    first = record_of(quick_run(), tmp_path)
    monkeypatch.delattr(TextClassifier, "loss")
    again = record_of(quick_run(), tmp_path, overwrite=True)
    pd.testing.assert_frame_equal(again.table(), first.table())
    assert again.info["seconds"] != first.info["seconds"]


def test_diagnostics_are_made_for_seed_zero(tmp_path):
    zero, one = (record_of(quick_run(seed=seed, diagnostics=True), tmp_path) for seed in (0, 1))
    assert set(zero.table()) - set(one.table()) == {"tsne_x", "tsne_y", "rde_seed1", "rde_seed2"}
    assert zero.table("train")["tsne_x"].notna().all()


def test_a_refit_scores_validation_and_test_rows_with_different_models(tmp_path):
    single = record_of(quick_run(), tmp_path / "single")
    refit = record_of(quick_run(refit=True, diagnostics=True), tmp_path / "refit")
    assert np.array_equal(refit.logits("validation"), single.logits("validation"))
    assert not np.allclose(refit.logits("test"), single.logits("test"))
    tuning, final = (refit.info["history"][role][0] for role in ("tuning", "final"))
    assert final["tokens"] > tuning["tokens"]
    assert final["validation_accuracy"] is None


def test_selective_net_records_its_selector(tmp_path):
    record = record_of(quick_run(selective_coverage=0.8), tmp_path)
    assert method_score(record, "Selector") == pytest.approx(-record.table()["selector"])


def test_toxigen_is_scored_on_every_probe_and_its_other_rows_are_unchanged(tmp_path, real_data):
    record = record_of(quick_run("toxigen", bias_probes=True, max_length=8), tmp_path)
    plain = record_of(quick_run("toxigen", bias_probes=False, max_length=8), tmp_path / "plain")
    for split, table in plain.tables.items():
        pd.testing.assert_frame_equal(record.table(split), table, check_exact=True)
    sizes = {"templates": 5000, "hatecheck": 3728, "wiki_original": 1492, "wiki_swapped": 1492}
    for probe, size in sizes.items():
        assert len(record.table(probe)) == size
        assert SCORES | {"pair", "terms", "in_training"} <= set(record.table(probe))
    assert record.table("test")["group"].notna().all()


@pytest.mark.parametrize("refit", [False, True])
def test_scoring_every_epoch_leaves_training_unchanged(tmp_path, refit):
    plain = record_of(quick_run(epochs=3, refit=refit), tmp_path / "plain")
    watched = record_of(quick_run(epochs=3, refit=refit, score_epochs=True), tmp_path / "watched")
    for split, table in plain.tables.items():
        pd.testing.assert_frame_equal(watched.table(split)[list(table)], table, check_exact=True)
    first, last = watched.at_epoch(1), watched.at_epoch(3)
    assert np.array_equal(last.logits("validation"), plain.logits("validation"))
    assert last.table("validation")["md"].equals(plain.table("validation")["md"])
    assert np.array_equal(last.logits(), plain.logits()) != refit
    assert not np.allclose(first.logits(), last.logits())
    with pytest.raises(ValueError, match="epochs 1 to 3, not after epoch 4"):
        watched.at_epoch(4)
    with pytest.raises(ValueError, match="after no epoch"):
        plain.at_epoch(1)


def test_a_resumed_run_has_the_scores_of_every_epoch(tmp_path, monkeypatch):
    run = quick_run(epochs=3, score_epochs=True)
    whole = record_of(run, tmp_path / "whole")
    monkeypatch.setenv("HUQ_CACHE_DIR", str(tmp_path / "empty cache"))
    score = recording.score_epoch

    def killed_in_the_second(outputs, labels, epoch, folder):
        if epoch == 2:
            raise KeyboardInterrupt
        score(outputs, labels, epoch, folder)

    with monkeypatch.context() as patch:
        patch.setattr(recording, "score_epoch", killed_in_the_second)
        with pytest.raises(KeyboardInterrupt):
            record_of(run, tmp_path / "resumed")
    pd.testing.assert_frame_equal(record_of(run, tmp_path / "resumed").table(), whole.table())


def test_the_last_epochs_outputs_are_not_computed_again(tmp_path, monkeypatch):
    predicted, predict = [], TextClassifier.predict

    def counted(model, texts, **options):
        predicted.append(texts)
        return predict(model, texts, **options)

    monkeypatch.setattr(TextClassifier, "predict", counted)
    record = record_of(quick_run(epochs=2, score_epochs=True), tmp_path)
    assert len(predicted) == 2 * len(record.tables)
    accuracy = record.info["history"]["final"][-1]["validation_accuracy"]
    assert accuracy == pytest.approx(1 - record.errors("validation").mean())


def test_with_free_cores_the_two_models_of_a_refit_train_in_other_processes(tmp_path, monkeypatch):
    alone = record_of(quick_run(refit=True, score_epochs=True), tmp_path / "alone")
    monkeypatch.setenv("HUQ_CACHE_DIR", str(tmp_path / "empty cache"))
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr(recording, "cpu_count", lambda: 2)
    monkeypatch.delattr(TextClassifier, "loss")
    together = record_of(alone.run, tmp_path / "together")
    for split in ("validation", "test"):
        np.testing.assert_allclose(together.logits(split), alone.logits(split), atol=1e-4)
    assert list(together.table()) == list(alone.table())


def test_dropout_passes_add_a_score_and_change_no_other(tmp_path):
    plain = record_of(quick_run(), tmp_path / "plain")
    sampled = record_of(quick_run(dropout_passes=3), tmp_path / "sampled")
    pd.testing.assert_frame_equal(sampled.table()[list(plain.table())], plain.table())
    assert (sampled.table()["dropout_pv"] > 0).all()
    np.testing.assert_allclose(*(method_score(sampled, m) for m in ("MC dropout", "SR")), atol=0.05)


def test_the_setting_decides_rdes_width(tmp_path):
    paper, data = (record_of(quick_run(rde_width=w), tmp_path / w) for w in ("paper", "data"))
    assert paper.table()["md"].equals(data.table()["md"])
    assert not np.allclose(paper.table()["rde"], data.table()["rde"])
