"""A network's saved forms: three files, none of which can name code to run.

A runtime's libraries are imported only for a network that runs on it.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors.numpy import save_file

from huq_utils.models.extras import needing

if TYPE_CHECKING:
    from huq_utils.models.base import TextModel

RUNTIMES = ("torch", "onnx", "int8")
# Keys through which a configuration could ask for code from elsewhere.
_CODE_KEYS = ("auto_map", "attn_implementation", "experts_implementation", "quantization_config")


def convert_model(model: Any, runtime: str) -> "TextModel":
    """``model`` on one of ``RUNTIMES``. Raises ``ValueError`` if it cannot be moved there."""
    if runtime == model.runtime:
        return model
    if model.runtime != "torch":
        raise ValueError(
            f"a network that was saved for {model.runtime} cannot be moved to {runtime}; "
            "start from one that was saved for torch, or fit it again"
        )
    with needing("train", "Exporting to ONNX"):
        from huq_utils.models.export import export_model
    return export_model(model, runtime)


def save_model(model: Any, folder: Path) -> None:
    """Write ``network.json``, ``tokenizer.json``, and the weights or the ONNX graph."""
    tokenizer, unknown = model.reader.tokenizer, model.reader.unknown
    facts = {
        "runtime": model.runtime,
        "max_length": model.max_length,
        "pad_token": tokenizer.id_to_token(model.reader.pad),
        "unk_token": None if unknown is None else tokenizer.id_to_token(unknown),
    }
    facts |= _save_torch(model, folder) if model.runtime == "torch" else model.save(folder)
    (folder / "network.json").write_text(json.dumps(facts, indent=1), encoding="utf-8")
    tokenizer.save(str(folder / "tokenizer.json"))


def load_model(
    files: Mapping[str, bytes], *, max_length: int | None = None, check: bool = True
) -> "TextModel":
    """The network in ``save_model``'s files, by name, on its own runtime and on the CPU.

    ``max_length`` replaces the saved length of a window. With ``check``, an ONNX graph that does
    not give its saved outputs on this machine raises ``FloatingPointError``.
    """
    facts = json.loads(files["network.json"])
    facts["max_length"] = max_length or facts["max_length"]
    if facts.get("runtime", "torch") == "torch":
        advice = (
            "To predict without torch, convert the classifier on a machine that has it: "
            "fit with its folder as `model=`, and `runtime='int8'`."
        )
        with needing("train", "Predicting with this classifier", advice):
            return _load_torch(files, facts)
    with needing("onnx", "Predicting with this classifier"):
        from huq_utils.models.runtime import OnnxModel
    return OnnxModel.load(files, facts, check=check)


def _save_torch(model: Any, folder: Path) -> dict[str, Any]:
    weights = {name: value.cpu().contiguous().numpy() for name, value in model.state_dict().items()}
    save_file(weights, folder / "weights.safetensors")
    return {
        "config": _without_code(json.loads(model.encoder.config.to_json_string(use_diff=False))),
        "finished": not hasattr(model, "head"),
        "n_classes": model.n_classes,
        "output": getattr(model, "output", None),
        "revision": model.revision,
    }


def _load_torch(files: Mapping[str, bytes], facts: dict[str, Any]) -> "TextModel":
    """Build the network from transformers' own classes, and fill in the saved weights."""
    import transformers
    from safetensors.torch import load
    from tokenizers import Tokenizer

    from huq_utils.models.classifier import TextClassifier
    from huq_utils.models.encoders import Encoder, empty_network
    from huq_utils.models.finished import FinishedClassifier
    from huq_utils.models.tokens import unknown_token

    config = transformers.AutoConfig.for_model(**_without_code(facts["config"]))
    backend = Tokenizer.from_buffer(files["tokenizer.json"])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        pad_token=facts["pad_token"],
        unk_token=facts["unk_token"] if "unk_token" in facts else unknown_token(backend),
    )
    empty = empty_network(config, facts["finished"])
    encoder, length = Encoder(empty.float(), tokenizer, facts["revision"]), facts["max_length"]
    model = (
        FinishedClassifier(encoder, max_length=length, output=facts.get("output"))
        if facts["finished"]
        else TextClassifier(encoder, facts["n_classes"], max_length=length)
    )
    model.load_state_dict(load(files["weights.safetensors"]))
    return model.eval()


def _without_code(config: dict) -> dict:
    return {
        key: _without_code(value) if isinstance(value, dict) and key.endswith("config") else value
        for key, value in config.items()
        if not key.startswith("_") and key not in _CODE_KEYS
    }
