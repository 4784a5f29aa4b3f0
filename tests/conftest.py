import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings

from huq_utils.experiments import execute, plan_runs

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

REAL_DATA = os.environ.get("HUQ_DATA_DIR")


@pytest.fixture(autouse=True)
def isolated_folders(tmp_path, monkeypatch):
    """No test sees the user's cache, nor real data unless it asks for `real_data`."""
    monkeypatch.setenv("HUQ_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("HUQ_DATA_DIR", raising=False)


@pytest.fixture
def real_data(isolated_folders, monkeypatch):
    if not REAL_DATA:
        pytest.skip("HUQ_DATA_DIR does not name a folder with the real data sets")
    monkeypatch.setenv("HUQ_DATA_DIR", REAL_DATA)
    return Path(REAL_DATA)


@pytest.fixture(scope="session")
def oracle():
    """Inputs, and the outputs that the reference implementations gave for them."""
    folder = Path(__file__).parent / "oracle"
    return SimpleNamespace(
        inputs=dict(np.load(folder / "inputs.npz")),
        arrays=dict(np.load(folder / "expected.npz")),
        values=json.loads((folder / "expected.json").read_text()),
        folder=folder,
    )


@pytest.fixture(scope="session")
def smoke_records(tmp_path_factory):
    """A folder with two seeds of the smoke profile on the bundled sample. Do not write to it."""
    folder = tmp_path_factory.mktemp("records")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HUQ_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        for run in plan_runs("smoke", ["sample"], [0, 1]):
            execute(run, folder, device="cpu", progress=False)
    return folder


@pytest.fixture(scope="session")
def encoder_folder(tmp_path_factory):
    """An encoder for `load_embedder`: a random vector of 16 numbers for each of a few words."""
    from onnx import TensorProto, helper, numpy_helper
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "lovely", "rotten", "perhaps"]
    words += [f"word{number}" for number in range(30)]
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    table = np.random.default_rng(0).normal(size=(len(words), 16)).astype(np.float32)
    shape, inputs = ["rows", "tokens"], ["input_ids", "attention_mask", "token_type_ids"]
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["last_hidden_state"])],
        "lookup",
        [helper.make_tensor_value_info(name, TensorProto.INT64, shape) for name in inputs],
        [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, [*shape, 16])],
        [numpy_helper.from_array(table, "table")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    folder = tmp_path_factory.mktemp("encoder")
    (folder / "onnx").mkdir()
    (folder / "onnx/model.onnx").write_bytes(model.SerializeToString())
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder
