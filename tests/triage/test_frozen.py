"""The default for texts, on a tiny encoder that needs no download."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.kernel_ridge import KernelRidge

from huq_utils import SelectiveClassifier
from huq_utils.models.kernel_ridge import FoldedKernelRidge
from huq_utils.triage.sample import Inputs


@pytest.fixture(scope="module")
def fit(encoder_folder):
    def fitted(rows, options=None, **more):
        classifier = SelectiveClassifier(encoder=encoder_folder, progress=False, **options or {})
        return classifier.fit(rows["comment"], rows["label"], **more)

    return fitted


@pytest.fixture(scope="module")
def frozen(fit, comments):
    return fit(comments[:600])


def test_each_folds_model_is_kernel_ridge_regression_on_the_other_rows():
    rng = np.random.default_rng(0)
    features, folds = rng.normal(size=(90, 5)), np.arange(90) % 4 - 1
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    targets = np.eye(2)[(features[:, 0] > 0).astype(int)]
    model = FoldedKernelRidge.fit(features, targets, folds, 3, seed=0)
    for fold in range(3):
        rows, mean = folds != fold, targets[folds != fold].mean(axis=0)
        plain = KernelRidge(alpha=model.PENALTY, kernel="rbf", gamma=model.gamma[0])
        expected = plain.fit(features[rows], targets[rows] - mean).predict(features) + mean
        assert_allclose(model.margins(features)[:, fold], expected, atol=0.005)


@pytest.mark.parametrize("spread", [0, 1e-6, 1e-3])
def test_embeddings_that_hardly_differ_can_be_fitted(spread):
    features = (1 + spread * np.random.default_rng(0).normal(size=(300, 16))).astype(np.float32)
    model = FoldedKernelRidge.fit(features, np.eye(2)[np.arange(300) % 2], np.arange(300) % 5, 5, 0)
    assert_allclose(model.margins(features), 0.5, atol=0.05)


def test_every_row_trains_and_calibrates_and_the_rows_say_so(frozen, comments):
    assert [len(frozen.rows_[part]) for part in ("fit", "calibrate")] == [600, 600]
    new = comments[600:]
    found = frozen.predict(new["comment"], miss=0.1, false_alarm=0.05)
    assert (set(found["threshold"]), set(found["flag"])) == ({"cross-validated"}, {""})
    assert set(found["action"][new["comment"].str.startswith("lovely")]) == {"publish"}
    assert (found["action"] == "publish")[new["label"] == "toxic"].mean() < 0.12


def test_rows_that_are_held_out_give_an_exact_certificate(fit, comments):
    classifier = fit(comments, {"holdout": True})
    assert not set(classifier.rows_["fit"]) & set(classifier.rows_["calibrate"])
    found = classifier.predict(comments["comment"].iloc[classifier.rows_["calibrate"]], miss=0.1)
    assert set(found["threshold"]) == {"certified"}
    assert_allclose(found["uncertainty"], classifier.calibration_["uncertainty"], atol=1e-4)


@pytest.mark.filterwarnings("ignore:The classifier")
@pytest.mark.parametrize("as_extra_rows", [False, True])
def test_copies_of_a_text_never_teach_the_model_that_scores_it(fit, comments, as_extra_rows):
    rows = comments[:200].assign(label=np.random.default_rng(0).integers(2, size=200))
    rows = pd.concat([rows.assign(comment=rows["comment"] + "!" * n) for n in range(4)])
    held = fit(rows, train_only=(np.arange(800) >= 200) & as_extra_rows).calibration_
    assert (held["label"] == held["prediction"]).mean() < 0.62


@pytest.mark.parametrize("method", ["HUQ-MD", "HUQ-Opinion"])
def test_the_shift_check_compares_like_with_like(fit, comments, method, tmp_path):
    fit(comments[:300], {"method": method}).save(tmp_path)
    classifier = SelectiveClassifier.load(tmp_path)
    for rows, widest in [(comments[:300], 0.011), (comments[300:], 0.15)]:
        shift = classifier.shift_check()
        classifier.predict(rows["comment"], shift=shift)
        assert shift.result().gap < widest


def test_new_rows_get_the_mean_of_the_five_models(frozen, comments):
    source, texts = frozen.fitted_.source, comments["comment"][600:650].tolist()
    by_fold = []
    for fold in range(5):
        *encoded, folds = source._encode(texts, progress=False)
        signs, _ = source._signs(Inputs(texts, None, str), *encoded, np.full_like(folds, fold))
        by_fold.append(signs[1] @ source.blend)
    assert_allclose(source.read(Inputs(texts, None, str)).logits, np.mean(by_fold, 0), atol=1e-4)


def test_extra_rows_train_in_every_fold_and_never_calibrate(fit, comments):
    texts = comments["comment"].str.replace("rotten|lovely", "perhaps", regex=True)
    rows = pd.DataFrame(
        {"comment": texts, "label": texts.str.contains(r"word[12]\d\b.*word[12]\d\b")}
    )
    alone, helped = fit(rows[:60]), fit(rows, train_only=rows.index >= 60)
    assert helped.rows_["calibrate"].tolist() == list(range(60))
    wrong = [each.calibration_.eval("label != prediction").mean() for each in (alone, helped)]
    assert wrong[1] < wrong[0] / 2


def test_scores_add_what_the_texts_lack(fit, frozen, comments, tmp_path):
    noise = np.random.default_rng(0).random(len(comments))
    rating = pd.Series(np.round(5 * noise + 4 * (comments["label"] == "toxic")), name="rating")
    fit(comments[:600], {"combine": True}, scores=rating[:600]).save(tmp_path)
    both, new = SelectiveClassifier.load(tmp_path), comments[600:]
    found = both.predict(new["comment"], scores=rating[600:], miss=0.02)
    alone = frozen.predict(new["comment"], miss=0.02)
    assert (found["action"] == "publish").mean() > (alone["action"] == "publish").mean() + 0.03
    flags = both.predict(["lovely"] * 2, scores=[-1, None], review=0)["flag"]
    assert flags.tolist() == ["odd score", "no score"]
    with pytest.raises(ValueError, match=r"`scores=`.*rating"):
        both.predict(new["comment"])


def test_harmless_padding_does_not_hide_a_toxic_window(fit, comments):
    classifier, toxic = fit(comments[:600], {"max_length": 10}), "rotten word1 word2 word3 " * 2
    padding = "lovely word4 word5 word6 " * 40
    alone, *padded = classifier.predict([toxic, toxic + padding], review=0)["p_toxic"]
    assert alone > 0.9
    assert padded == pytest.approx([alone], abs=0.01)


def test_three_classes_and_long_texts(fit, comments):
    rows = comments[:400].assign(label=comments["comment"].str.split().str[0])
    classifier = fit(rows, {"max_length": 8}, positive="rotten", harmless=["lovely", "perhaps"])
    texts = ["perhaps word1 word2", "lovely word3", "word4 " * 999, ""]
    found = classifier.predict(texts, risk=0.1)
    assert found["prediction"][:2].tolist() == ["perhaps", "lovely"]
    assert found["flag"].tolist() == ["", "", "truncated", "empty"]


def test_it_is_saved_and_calibrated_again_without_torch(frozen, comments, tmp_path):
    frozen.save(tmp_path / "a")
    texts = comments["comment"][600:]
    assert_frame_equal(
        SelectiveClassifier.load(tmp_path / "a").predict(texts), frozen.predict(texts)
    )
    comments[600:].to_csv(tmp_path / "b.csv")
    words = ["fit", str(tmp_path / "b.csv"), "--text", "comment", "--label", "label", "--quiet"]
    words += ["--model", str(tmp_path / "a"), "--out", str(tmp_path / "b")]
    code = f"import sys; from huq_utils.cli import app; app({words}, standalone_mode=False);"
    subprocess.check_output([sys.executable, "-c", code + "sys.exit('torch' in sys.modules)"])
    found = SelectiveClassifier.load(tmp_path / "b").predict(texts, miss=0.1)
    assert set(found["threshold"]) == {"certified"}
    assert_allclose(found["p_toxic"], frozen.predict(texts)["p_toxic"])
    with pytest.raises(ValueError, match="`combine=` does not apply"):
        SelectiveClassifier(tmp_path / "a", combine=True).fit(texts, comments["label"][600:])


@pytest.mark.parametrize(
    ("options", "message"),
    [({"combine": True}, "needs both"), ({"epochs": 1}, "`encoder=` does not apply")],
)
def test_options_that_do_not_go_together_are_refused(fit, comments, options, message):
    with pytest.raises(ValueError, match=message):
        fit(comments[:100], options)
