from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import softmax

from huq_utils import SelectiveClassifier
from huq_utils.models import load_encoder
from huq_utils.triage import CannotCertifyError
from huq_utils.triage.labels import Meanings, read_labels
from huq_utils.triage.sample import Inputs, Sample
from huq_utils.triage.sources.base import match_classes
from huq_utils.triage.sources.network import TRAINING_SHARES, NetworkSource


def sample_of(texts, labels):
    found = read_labels(list(labels), Meanings(), str)
    return Sample.of(Inputs(texts, None, str), found, None, None, None)


def test_review_finds_the_ambiguous_texts(fitted, comments):
    held = comments.iloc[fitted.rows_["calibrate"]]
    found = fitted.predict(held["comment"], review=0.2)
    assert found.index.equals(held.index)
    assert (found["decision"] == "review").sum() == len(held) // 5
    assert held["comment"][found["decision"] == "review"].str.contains("perhaps").mean() > 0.8
    assert_allclose(found["p_clean"] + found["p_toxic"], 1)
    assert ((found["p_toxic"] > 0.5) == (found["prediction"] == "toxic")).all()


def test_a_risk_is_certified_or_refused(fitted, comments):
    found = fitted.predict(comments["comment"], risk=0.05)
    accepted = found["decision"] == "accept"
    assert set(found["threshold"]) == {"certified"}
    assert accepted.mean() > 0.5
    assert (found["prediction"] != comments["label"])[accepted].mean() <= 0.05
    with pytest.raises(CannotCertifyError, match="lowest risk that can be"):
        fitted.predict(["lovely"], risk=0.001)


def test_a_promise_about_one_class_accepts_no_other(fitted, comments):
    found = fitted.predict(comments["comment"], risk=0.1, predicted_class=" Clean")
    assert set(found["prediction"][found["decision"] == "accept"]) == {"clean"}
    with pytest.raises(ValueError, match="no class 'spam'"):
        fitted.rule(risk=0.1, predicted_class="spam")


def test_a_row_is_decided_alike_alone_and_in_any_file(fitted, comments):
    texts = comments["comment"].head(20).tolist()
    together = fitted.predict([*texts, "word2 " * 99], review=0.3).head(20)
    alone = pd.concat([fitted.predict([text], review=0.3) for text in texts], ignore_index=True)
    assert set(alone["decision"]) == {"accept", "review"}
    assert_allclose(together["p_toxic"], alone["p_toxic"], atol=1e-6)
    # The tiny model's features hardly vary in some directions, which magnifies their rounding.
    assert_frame_equal(together, alone, atol=alone["uncertainty"].std() / 20)


def test_a_text_that_the_model_did_not_read_goes_to_review(fitted):
    found = fitted.predict(["", " ", None, np.nan, "word2 " * 999, 7, "half \ud83d"], review=0)
    assert found["flag"].tolist() == ["empty"] * 4 + ["truncated", "unreadable", "unreadable"]
    assert set(found["decision"]) == {"review"}
    assert np.isfinite(found["uncertainty"]).all()
    assert fitted.predict([]).shape == (0, found.shape[1])
    assert set(fitted.predict(["perhaps"], review=0)["decision"]) == {"accept"}
    assert set(fitted.predict(["lovely word2"], review=1)["decision"]) == {"review"}


@pytest.mark.parametrize(
    "options",
    [
        {"risk": 0.1, "review": 0.1},
        {"predicted_class": "clean"},
        {"review": 10},
        {"miss": 0.1, "review": 0.1},
        {"each_group": True},
    ],
)
def test_a_senseless_rule_is_refused(fitted, options):
    with pytest.raises(ValueError, match=r"promise|review"):
        fitted.rule(**options)


def test_the_most_toxic_window_of_a_long_text_decides(fitted, finished, comments):
    start = "lovely word2 word3 word4 word5 " * 8
    texts = [start + "rotten word6 word7", start + "lovely word6 word7"]
    folder, _ = finished(steps=60)
    rows = comments.head(300).assign(
        comment=lambda rows: rows["comment"].mask(rows.index < 40, start + rows["comment"])
    )
    classifier = SelectiveClassifier(folder, max_length=6, progress=False)
    classifier.fit(rows["comment"], rows["label"])
    found = classifier.predict(texts, review=0)
    windows, owners = classifier.fitted_.source.network.predict_windows(texts)
    toxic = softmax(windows.logits, axis=1)[:, 0]
    assert_allclose(found["p_toxic"], [toxic[owners == n].max() for n in (0, 1)], atol=1e-6)
    assert found["flag"].tolist() == ["", ""]
    held = classifier.predict(rows["comment"].iloc[classifier.rows_["calibrate"]])
    assert_allclose(held["p_toxic"], classifier.calibration_["p_1"], atol=1e-6)


def test_a_long_text_is_judged_by_its_end_too():
    class Network:
        def predict_windows(self, texts, progress):
            logits = np.array([[3.0, 0], [2, 0], [3, 0], [0, 2]])
            no = np.zeros(4, bool)
            return SimpleNamespace(
                logits=logits, features=logits, truncated=no, unreadable=no
            ), np.array([0, 0, 1, 1])

    toxic, unnamed = (
        NetworkSource([0, 1], positive, "", None, Network()).read(Inputs(["a", "b"], None, str))
        for positive in (1, None)
    )
    assert (toxic.logits.tolist(), toxic.flags.tolist()) == ([[2, 0], [0, 2]], ["", ""])
    assert unnamed.flags.tolist() == ["", "truncated"]


def test_every_repeat_may_calibrate_and_the_distinct_rows_share_no_text():
    numbers = np.repeat(np.arange(100), 1 + np.arange(100) % 5)
    texts = [f"text {n}" + "!" * (row % 3) for row, n in enumerate(numbers)]
    rows = sample_of(texts, numbers % 2).split(TRAINING_SHARES, 0, np.empty(0)).rows
    fit, tune = (set(numbers[rows.query(name).index]) for name in ("fit", "tune"))
    distinct = numbers[rows.query("calibrate and distinct").index]
    assert len(fit | tune | set(distinct)) == len(fit) + len(tune) + len(distinct) == 100
    assert rows["calibrate"].sum() == pytest.approx(300 * 0.4, abs=1)
    assert len(distinct) == pytest.approx(40, abs=10)
    assert rows.query("calibrate and (fit or tune)").empty


def test_the_uncertainty_is_tuned_on_the_tuning_rows_alone(fitted, comments):
    tuned_on = comments["comment"].iloc[fitted.rows_["tune"]]
    surest = fitted.predict(tuned_on)[["p_clean", "p_toxic"]].max(axis=1)
    assert_allclose(fitted.fitted_.uncertainty.tuning["SR"], 1 - surest, atol=1e-6)
    assert not set(fitted.rows_["tune"]) & set(fitted.rows_["calibrate"])


def test_a_saved_classifier_takes_and_records_another_length(saved, comments, tmp_path):
    rows = comments[:200].assign(comment=lambda rows: rows["comment"] + " word3")
    for length, expected in [(None, 16), (32, 32)]:
        again = SelectiveClassifier(saved, max_length=length, progress=False)
        again.fit(rows["comment"], rows["label"]).save(tmp_path / "again", force=True)
        loaded = SelectiveClassifier.load(tmp_path / "again")
        assert loaded.fitted_.source.network.max_length == expected


def test_a_cost_gives_a_network_a_cut_off(saved, comments):
    rows = comments.assign(comment=comments["comment"] + " word3")
    costly = SelectiveClassifier(saved, miss_cost=10, progress=False)
    found = costly.fit(rows["comment"], rows["label"]).predict(rows["comment"])
    assert costly.cutoff_ < 0.5
    assert (found["prediction"] == "toxic")[rows["label"] == "toxic"].mean() > 0.97


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", "b"] * 14 + ["a", "bb"], r"'bb' has 1 \(first at row 29\)"),
        (["a"] * 30, "two classes or more"),
        ([["a"]] * 30, "a row takes one"),
        (["a", "b"], "texts has 30, labels has 2"),
    ],
)
def test_bad_labels_are_named_before_any_model_is_loaded(labels, message):
    with pytest.raises(ValueError, match=message):
        SelectiveClassifier("/no/such/model").fit([f"text {n}" for n in range(30)], labels)


def test_labels_meet_a_models_classes_by_name_number_or_map():
    names = ["POSITIVE", "NEGATIVE"]
    assert match_classes(["negative", "positive"], names, None, "") == [1, 0]
    assert match_classes([0, 1], names, None, "") == [0, 1]
    assert match_classes([0, 1], names, {0: "negative", "1": "positive"}, "") == [1, 0]
    with pytest.raises(ValueError, match=r"\['bad', 'good'\].*\['POSITIVE', 'NEGATIVE'\]"):
        match_classes(["bad", "good"], names, None, "")
    assert match_classes([0, 2], ["LABEL_0", "LABEL_1", "LABEL_2"], None, "") == [0, 2]
    with pytest.raises(ValueError, match="`label_map=`"):
        match_classes([0, 1], ["negative", "neutral", "positive"], None, "")


@pytest.fixture
def finished(tmp_path, comments):
    """Saves a small Hugging Face classifier whose first output is "toxic"."""

    def save(kind="bert", steps=0, **changes):
        tokenizer = load_encoder("tiny", texts=comments["comment"].tolist()).tokenizer
        sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
        options = {"id2label": {0: "TOXIC", 1: "CLEAN"}, "pad_token_id": 0} | sizes | changes
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(kind, vocab_size=len(tokenizer), **options)
        model = transformers.AutoModelForSequenceClassification.from_config(config)
        batch = tokenizer(comments["comment"].tolist()[:64], padding=True, return_tensors="pt")
        batch.pop("token_type_ids", None)  # DistilBERT takes none
        labels = torch.tensor((comments["label"][:64] == "clean").tolist()).long()
        optimizer = torch.optim.Adam(model.parameters(), 0.003)
        for _ in range(steps):
            model(**batch, labels=labels).loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        model.save_pretrained(tmp_path / kind)
        tokenizer.save_pretrained(tmp_path / kind)
        return tmp_path / kind, model.eval()(**batch).logits.softmax(1).detach()

    return save


@pytest.mark.filterwarnings("ignore:The classifier")
@pytest.mark.parametrize("kind", ["bert", "distilbert", "roberta", "electra"])
def test_a_finished_classifier_keeps_its_outputs_and_can_be_saved(
    finished, comments, kind, tmp_path
):
    folder, probs = finished(kind, steps=3)
    rows = comments.head(100)
    classifier = SelectiveClassifier(folder, progress=False).fit(rows["comment"], rows["label"])
    found = classifier.predict(rows["comment"][:64])
    assert_allclose(found["p_toxic"], probs[:, 0], atol=1e-6)
    classifier.save(tmp_path / "saved")
    assert_frame_equal(
        SelectiveClassifier.load(tmp_path / "saved").predict(rows["comment"][:64]), found
    )


def test_crossed_labels_are_warned_of(finished, comments):
    folder, _ = finished(steps=60)
    with pytest.warns(UserWarning, match="worse than chance.*paired"):
        SelectiveClassifier(folder, progress=False).fit(
            comments["comment"], (comments["label"] == "toxic").astype(int)
        )


@pytest.mark.filterwarnings("ignore:The classifier")
def test_a_multi_label_model_gives_its_named_output_with_a_tuned_cut_off(
    finished, comments, tmp_path
):
    names = {0: "TOXIC", 1: "threat"}
    folder, _ = finished(steps=40, id2label=names)
    # Trained with a softmax, then read with a sigmoid whose output is far from centred.
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    model.config.problem_type = "multi_label_classification"
    model.classifier.bias.data -= 4
    model.save_pretrained(folder)
    rows = comments.head(300)
    flags = (rows["label"] == "toxic").astype(int)
    cutoffs = []
    for labels, options in [
        (rows["label"], {}),
        (flags.rename("Toxic"), {}),
        (flags, {"label_map": {1: "toxic"}}),
    ]:
        classifier = SelectiveClassifier(folder, progress=False, **options).fit(
            rows["comment"], labels
        )
        cutoffs.append(classifier.cutoff_)
    assert cutoffs[0] == cutoffs[1] == cutoffs[2] < 0.1
    found = classifier.predict(["lovely word1 word2", "rotten word1 word2"])
    assert found["prediction"].tolist() == [0, 1]
    assert set(found["region"]) <= {"familiar", "ambiguous", "mixed"}
    classifier.save(tmp_path / "saved")
    again = SelectiveClassifier.load(tmp_path / "saved")
    assert_frame_equal(again.predict(["lovely word1 word2", "rotten word1 word2"]), found)
    retrained = SelectiveClassifier(folder, retrain=True, epochs=1, progress=False)
    assert retrained.fit(rows["comment"], flags).cutoff_ is None


@pytest.mark.parametrize(
    ("changes", "labels", "message"),
    [
        ({"problem_type": "multi_label_classification"}, [0, 1], "`label_map=`"),
        ({"problem_type": "multi_label_classification"}, ["a", "b"], "`positive=`"),
        ({"problem_type": "multi_label_classification"}, [0, 1, 2], "two classes"),
        ({}, ["good", "bad"], "do not match"),
        ({"max_position_embeddings": 64}, [0, 1], "max_length"),
    ],
)
def test_a_model_is_refused_before_its_weights_are_needed(
    finished, comments, changes, labels, message
):
    folder, _ = finished(**changes)
    (folder / "model.safetensors").unlink()
    with pytest.raises(ValueError, match=message):
        SelectiveClassifier(folder).fit(comments["comment"][:60], (labels * 30)[:60])


@pytest.mark.filterwarnings("ignore:The classifier", "ignore:HUQ had nothing")
@pytest.mark.parametrize("method", ["HUQ-RDE", "HUQ-Opinion", "Mix"])
def test_a_class_that_the_labels_lack_counts_as_an_error(finished, comments, method, tmp_path):
    folder, _ = finished(id2label={0: "toxic", 1: "spam", 2: "clean"}, initializer_range=1.0)
    rows = comments.head(200)
    classifier = SelectiveClassifier(folder, method=method, progress=False)
    classifier.fit(rows["comment"], rows["label"]).save(tmp_path / "saved")
    held = rows.iloc[classifier.rows_["calibrate"]]
    found = SelectiveClassifier.load(tmp_path / "saved").predict(held["comment"])
    assert classifier.classes_ == ["clean", "toxic", "spam"]
    assert (found["prediction"] == "spam").any()
    wrong = classifier.calibration_["label"] != classifier.calibration_["prediction"]
    assert wrong.tolist() == (found["prediction"] != held["label"]).tolist()


def test_unreadable_texts_are_flagged_and_neither_calibrate_nor_pass_a_certificate(
    finished, comments
):
    folder, _ = finished(steps=40)
    rows = comments.head(600).copy()
    rows.loc[::4, "comment"] = [f"🤬 {chr(0xE01 + n % 40)} {chr(0x4E00 + n)}" for n in range(150)]
    with pytest.warns(UserWarning, match="cannot read 150 of the 600 texts"):
        classifier = SelectiveClassifier(folder, progress=False).fit(rows["comment"], rows["label"])
    held, rule = rows.iloc[classifier.rows_["calibrate"]], classifier.rule(risk=0.9)
    found = classifier.predict(held["comment"], rule)
    assert (found["flag"] == "unreadable").tolist() == (held.index % 4 == 0).tolist()
    assert (found["decision"] == "review").tolist() == (held.index % 4 == 0).tolist()
    assert f"{(found['decision'] == 'review').mean():.1%} reviewed" in rule.description


@pytest.mark.parametrize("method", ["HUQ-MD", "HUQ-RDE", "Entropy"])
def test_a_saved_classifier_is_calibrated_again_without_training(
    saved, fitted, comments, method, tmp_path
):
    said = []
    again = SelectiveClassifier(saved, method=method, progress=False)
    again.fit(
        comments["comment"],
        comments["label"].str.upper(),
        groups=comments[["deaf"]],
        announce=said.append,
    )
    used = np.r_[again.rows_["tune"], again.rows_["calibrate"]]
    assert len(used) > 400
    assert not set(again.rows_["tune"]) & set(fitted.rows_["fit"])
    assert (
        comments["comment"].duplicated(keep=False)[list(set(used) & set(fitted.rows_["fit"]))].all()
    )
    assert ("left out" in said[0], "random sample" in said[2]) == (True, True)
    again.save(tmp_path / "again")
    texts = comments["comment"][:50]
    found = SelectiveClassifier.load(tmp_path / "again").predict(texts, risk=0.3, each_group=True)
    assert_frame_equal(found, again.predict(texts, risk=0.3, each_group=True))
    assert_frame_equal(found.iloc[:, :3], fitted.predict(texts).iloc[:, :3], atol=1e-6)
    assert again.method_ == method


@pytest.mark.filterwarnings("ignore:The classifier")
def test_a_word_model_finds_the_errors_of_a_weak_network_and_is_saved(
    finished, comments, saved, tmp_path
):
    folder, _ = finished(initializer_range=1.0)
    rows, texts = comments.head(400), comments["comment"][400:500]
    classifier = SelectiveClassifier(folder, method="HUQ-Opinion", progress=False)
    classifier.fit(rows["comment"], rows["label"]).save(tmp_path / "saved")
    found = classifier.predict(texts, review=0.6)
    wrong = found["prediction"] != comments["label"][400:500]
    assert wrong[found["decision"] == "accept"].mean() < wrong.mean() / 2
    loaded = SelectiveClassifier.load(tmp_path / "saved")
    assert_frame_equal(
        pd.concat(loaded.predict(texts[n : n + 1], review=0.6) for n in range(9)),
        found[:9],
        rtol=1e-3,
    )
    assert b"lovely" not in (tmp_path / "saved" / "arrays.safetensors").read_bytes()
    more = comments[500:800]
    again = SelectiveClassifier(tmp_path / "saved", progress=False)
    assert again.fit(more["comment"], more["label"]).method_ == "HUQ-Opinion"
    with pytest.raises(ValueError, match="needs a word model"):
        SelectiveClassifier(saved, method="HUQ-Opinion").fit(more["comment"], more["label"])


def test_calibrating_again_keeps_the_method_and_needs_new_texts(saved, fitted, comments):
    again = SelectiveClassifier(saved, progress=False)
    old = comments.iloc[fitted.rows_["fit"]]
    with pytest.raises(ValueError, match="fitted on these very texts"):
        again.fit(old["comment"].str.upper(), old["label"])
    assert again.fit(old["comment"] + " word3", old["label"]).method_ == "Mix"


def test_texts_that_differ_in_a_mark_or_an_emoji_are_different():
    texts = [f"{word} {face}" for word in ("कल", "काल", "किल", "कुल", "केल") for face in "👍👎"]
    assert sample_of(texts * 2, [0] * 10 + [1] * 10).rows["key"].nunique() == 10
