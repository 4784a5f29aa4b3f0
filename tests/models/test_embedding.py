import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
import transformers
from numpy.testing import assert_allclose, assert_array_equal

from huq_utils.models import ModelUnavailableError, load_embedder, load_encoder, save_model

TEXTS = ["Lovely word3", "", "rotten " * 7 + "perhaps", "🤬🤬"]
WITHOUT_TORCH = """
import sys

sys.modules.update(dict.fromkeys(["torch", "transformers", "onnx", "onnxscript"]))
from huq_utils.models import ModelUnavailableError, load_embedder

print(load_embedder(sys.argv[1]).predict(["lovely"]).features.shape)
load_embedder(sys.argv[2])
"""


def test_features_are_the_mean_of_the_states(encoder_folder):
    graph = onnx.load(encoder_folder / "onnx/model.onnx").graph
    table = onnx.numpy_helper.to_array(graph.initializer[0])
    outputs, numbers = load_embedder(str(encoder_folder), max_length=8).predict_windows(TEXTS)
    windows = [[4, 10], [], [5] * 6, [5, 5, 6], [1]]
    expected = [table[[2, *ids, 3]].mean(axis=0) for ids in windows]
    assert_allclose(outputs.features, expected, atol=1e-6)
    assert (outputs.features.dtype, outputs.logits.shape) == (np.float32, (5, 0))
    assert numbers.tolist() == [0, 1, 2, 2, 3]
    assert outputs.unreadable.tolist() == [False] * 4 + [True]


def test_it_is_saved_and_loaded_like_any_graph(encoder_folder, tmp_path, load_saved):
    model = load_embedder(str(encoder_folder))
    save_model(model, tmp_path)
    ours, theirs = load_saved(tmp_path).predict(TEXTS), model.predict(TEXTS)
    assert_array_equal(ours.features, theirs.features)
    assert_array_equal(ours.unreadable, theirs.unreadable)


def test_only_an_encoder_without_a_graph_needs_torch(encoder_folder, tmp_path):
    command = [sys.executable, "-c", WITHOUT_TORCH, encoder_folder, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.strip() == "(1, 16)"
    assert "Exporting it needs the package's [train] extra" in done.stderr.splitlines()[-1]


def test_an_encoder_without_a_graph_is_exported(tmp_path):
    network, tokenizer, _ = load_encoder("tiny", texts=TEXTS)
    network.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    stock = transformers.AutoModel.from_pretrained(tmp_path)
    with torch.no_grad():
        states = [stock(**tokenizer(text, return_tensors="pt"))[0][0] for text in TEXTS]
    outputs = load_embedder(str(tmp_path)).predict(TEXTS)
    assert_allclose(outputs.features, [state.mean(dim=0).numpy() for state in states], atol=1e-4)
    assert outputs.logits.shape == (4, 0)


def test_a_name_is_looked_up_on_the_hub(encoder_folder, monkeypatch):
    def download(name, file):
        if name != "some/encoder" or file == "onnx/model.onnx":
            raise FileNotFoundError("no connection")
        return encoder_folder / file.replace("model.onnx", "onnx/model.onnx")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert load_embedder("some/encoder").predict(TEXTS).features.shape == (4, 16)
    with pytest.raises(ModelUnavailableError, match=r"'another/encoder'.*no connection"):
        load_embedder("another/encoder")


@pytest.mark.parametrize("file", ["onnx/model.onnx", "tokenizer.json"])
def test_a_file_that_cannot_be_used_is_refused_at_once(encoder_folder, tmp_path, file):
    folder = shutil.copytree(encoder_folder, tmp_path / "encoder")
    (folder / file).write_text("cut short")
    with pytest.raises(ValueError, match="could not embed a text of 128 tokens"):
        load_embedder(str(folder))
