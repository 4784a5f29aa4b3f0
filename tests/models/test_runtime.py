import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from huq_utils.models import (
    TextClassifier,
    fine_tune,
    load_encoder,
    save_model,
)
from huq_utils.models.saving import convert_model

WITHOUT = """
import sys
from pathlib import Path

class Absent:
    def find_spec(self, name, *_):
        if name in sys.argv[2:]:
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, Absent())
from huq_utils.models import load_model

files = {path.name: path.read_bytes() for path in Path(sys.argv[1]).iterdir()}
print(load_model(files).predict(["thanks for that"]).logits.tolist())
"""


@pytest.fixture(scope="module")
def trained(comments):
    model = TextClassifier(load_encoder("tiny", texts=comments[0]), 2, max_length=16)
    fine_tune(model, *comments, epochs=5, learning_rate=5e-3, device="cpu", progress=False)
    return model


@pytest.fixture(scope="module")
def int8(trained):
    return convert_model(trained, "int8")


def run_without(packages, folder):
    command = [sys.executable, "-c", WITHOUT, folder, *packages]
    return subprocess.run(command, capture_output=True, text=True)


def test_int8_is_near_the_torch_model(trained, int8, comments):
    (ours, numbers), (theirs, expected) = (m.predict_windows(comments[0]) for m in (int8, trained))
    assert_array_equal(numbers, expected)
    assert 1e-5 < np.abs(ours.features - theirs.features).max() < 0.1
    assert_allclose(ours.logits, theirs.logits, atol=0.05)


@pytest.mark.parametrize("threads", ["3", "2,1", "0", "", "auto"])
def test_a_row_is_the_same_alone_and_among_others(int8, comments, monkeypatch, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    alone = np.vstack([int8.predict([text]).features for text in comments[0]])
    assert_array_equal(int8.predict(comments[0], progress=True).features, alone)


def test_a_saved_graph_predicts_without_torch(int8, tmp_path, load_saved):
    save_model(int8, tmp_path)
    done = run_without(["torch", "transformers", "onnx", "onnxscript"], tmp_path)
    assert json.loads(done.stdout) == int8.predict(["thanks for that"]).logits.tolist()
    assert load_saved(tmp_path).unreadable(["thanks", "🤬🤬"]).tolist() == [False, True]


def test_what_to_install_is_named(trained, int8, tmp_path):
    for model, missing, extra in [(int8, "onnxruntime", "onnx"), (trained, "torch", "train")]:
        save_model(model, tmp_path)
        message = run_without([missing], tmp_path).stderr.splitlines()[-1]
        assert f"Predicting with this classifier needs the package's [{extra}] extra" in message


def test_outputs_that_moved_more_than_int8_moves_them_are_refused(int8, tmp_path, load_saved):
    def load_as_if_moved_by(distance, **options):
        save_model(int8, tmp_path)
        facts = json.loads((tmp_path / "network.json").read_text())
        facts["trial"]["outputs"] = np.add(facts["trial"]["outputs"], distance).tolist()
        (tmp_path / "network.json").write_text(json.dumps(facts))
        return load_saved(tmp_path, **options)

    assert 1e-4 < int8.tolerance < 0.02
    assert load_as_if_moved_by(0.5 * int8.tolerance).runtime == "int8"
    with pytest.raises(FloatingPointError, match="Calibrate it again on this machine"):
        load_as_if_moved_by(2 * int8.tolerance)
    assert load_as_if_moved_by(1, check=False).runtime == "int8"


def test_a_graph_takes_windows_up_to_the_length_that_was_tried(int8, tmp_path, load_saved):
    save_model(int8, tmp_path)
    assert not load_saved(tmp_path, max_length=512).predict(["a " * 510]).truncated.any()
    with pytest.raises(ValueError, match="takes 3 to 512"):
        load_saved(tmp_path, max_length=513)


def test_a_graph_names_no_file_of_the_machine_that_made_it(trained, int8):
    for graph in (int8.graph, convert_model(trained, "onnx").graph):
        assert b'.py"' not in graph
        assert b"site-packages" not in graph


def test_a_graph_cannot_be_converted_again(int8):
    assert convert_model(int8, "int8") is int8
    with pytest.raises(ValueError, match="saved for int8 cannot be moved to onnx"):
        convert_model(int8, "onnx")


def test_a_network_that_the_trace_gets_wrong_is_refused(tiny):
    model = tiny()
    # The trace keeps the one branch that it took.
    model.head.register_forward_pre_hook(
        lambda _, inputs: inputs if torch.compiler.is_compiling() else (-inputs[0],)
    )
    with pytest.raises(ValueError, match=r"bert model cannot be exported.*not those of torch"):
        convert_model(model, "onnx")
