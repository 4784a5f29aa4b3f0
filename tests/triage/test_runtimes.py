import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from huq_utils import SelectiveClassifier
from huq_utils.triage import SavedClassifierError

FIT = ["fit", "rows.csv", "--text", "comment", "--label", "label", "--quiet"]


@pytest.fixture(scope="module")
def int8(comments):
    classifier = SelectiveClassifier("tiny", runtime="int8", max_length=16, progress=False)
    return classifier.fit(comments["comment"], comments["label"])


@pytest.fixture
def newer(comments):
    return comments.assign(comment=comments["comment"] + " word3 word4 word5 word6 word7 word8")


def assert_fitted_on_its_own_outputs(classifier, texts):
    assert classifier.fitted_.source.network.runtime == "int8"
    features = classifier.fitted_.source.network.predict(
        texts.iloc[classifier.rows_["fit"]].tolist()
    ).features
    assert_array_equal(classifier.fitted_.uncertainty.density["features"], features)
    found = classifier.predict(texts.iloc[classifier.rows_["calibrate"]])
    assert_array_equal(found["uncertainty"], classifier.calibration_["uncertainty"])


def test_densities_and_calibration_are_those_of_the_graph(int8, comments):
    assert_fitted_on_its_own_outputs(int8, comments["comment"])


def test_a_saved_graph_decides_as_before_and_is_checked_for_damage(int8, comments, tmp_path):
    int8.save(tmp_path)
    assert not (tmp_path / "weights.safetensors").exists()
    loaded, texts = SelectiveClassifier.load(tmp_path), comments["comment"]
    assert_frame_equal(loaded.predict(texts, risk=0.05), int8.predict(texts, risk=0.05))
    (tmp_path / "network.onnx").write_bytes(b"")
    with pytest.raises(SavedClassifierError, match=r"network\.onnx was changed"):
        SelectiveClassifier.load(tmp_path)


def test_a_first_decision_waits_for_no_slow_import(int8, tmp_path):
    int8.save(tmp_path)
    code = (
        "import sys; from huq_utils import SelectiveClassifier;"
        "SelectiveClassifier.load(sys.argv[1]).predict(['word1'], risk=0.05);"
        "print({'torch', 'sklearn', 'scipy.stats', 'scipy.optimize'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path]).strip() == b"set()"


def test_a_saved_classifier_is_converted_in_its_own_folder(huq, saved, newer):
    shutil.copytree(saved, "model")
    newer.to_csv("rows.csv", index=False)
    done = huq(*FIT, "--model", "model", "--runtime", "int8", "--out", "model", "--force")
    assert "fine-tuned, on the runtime int8" in done.output
    assert not Path("model/weights.safetensors").exists()
    assert_fitted_on_its_own_outputs(SelectiveClassifier.load("model"), newer["comment"])
    assert huq("triage", "model", "rows.csv", "--review", 0.1, "--out", "out.csv").exit_code == 0


def test_a_processor_that_computes_otherwise_must_calibrate_again(
    int8, newer, tmp_path, monkeypatch
):
    int8.save(tmp_path)
    graph = type(int8.fitted_.source.network)
    run_row = graph._run_batch
    monkeypatch.setattr(graph, "_run_batch", lambda *row: [1.2 * each for each in run_row(*row)])
    with pytest.raises(FloatingPointError, match="Calibrate it again on this machine"):
        SelectiveClassifier.load(tmp_path)
    again = SelectiveClassifier(tmp_path, progress=False).fit(newer["comment"], newer["label"])
    again.save(tmp_path, force=True)
    assert SelectiveClassifier.load(tmp_path).fitted_.source.network.runtime == "int8"


def test_what_cannot_be_exported_is_refused_before_training(comments, monkeypatch):
    def unsupported(*_, **__):
        raise NotImplementedError("no such operator")

    monkeypatch.setattr("torch.onnx.export", unsupported)
    monkeypatch.setattr(
        "huq_utils.models.training.fine_tune", lambda *_, **__: pytest.fail("trained")
    )
    with pytest.raises(ValueError, match=r"cannot be exported to ONNX \(no such operator\)"):
        SelectiveClassifier("tiny", runtime="onnx").fit(comments["comment"], comments["label"])


def test_a_runtime_is_one_of_three_and_is_not_for_scores(comments):
    with pytest.raises(ValueError, match="one of torch, onnx, int8, got 'tpu'"):
        SelectiveClassifier("tiny", runtime="tpu").fit(comments["comment"], comments["label"])
    with pytest.raises(ValueError, match="`runtime=` does not apply"):
        SelectiveClassifier(runtime="int8").fit(scores=np.ones(50), labels=[0, 1] * 25)
