"""A frozen sentence encoder on ONNX Runtime. One that comes with its graph needs no torch."""

from pathlib import Path
from typing import TYPE_CHECKING

from huq_utils.models.extras import ModelUnavailableError, needing

if TYPE_CHECKING:
    from huq_utils.models.runtime import OnnxModel

_GRAPHS = ("onnx/model.onnx", "model.onnx")


def load_embedder(name: str, *, max_length: int = 128) -> "OnnxModel":
    """A model whose features are the mean of an encoder's last states, and which has no logits.

    ``name`` is a Hugging Face name or a folder. Without ``tokenizer.json`` and a graph in
    ``onnx/model.onnx`` or ``model.onnx`` it is exported, which needs the ``[train]`` extra.
    Raises ``ModelUnavailableError``, and ``ValueError`` for what is no text encoder.
    """
    with needing("onnx", "Fitting on texts"):
        from tokenizers import Tokenizer

        from huq_utils.models.runtime import OnnxModel
        from huq_utils.models.tokens import TextReader, unknown_token

    if not Path(name).is_dir():
        _fetch(name, "config.json")  # Only this tells a model out of reach from a missing graph.
    graph = _find(name, *_GRAPHS)
    vocabulary = graph and _find(name, "tokenizer.json")
    if not (graph and vocabulary):
        advice = "Or name an encoder that has both."
        purpose = f"Found no ONNX graph with a tokenizer.json in {name!r}. Exporting it"
        with needing("train", purpose, advice):
            from huq_utils.models.export import export_embedder
        return export_embedder(name, max_length)
    try:
        tokenizer = Tokenizer.from_file(str(vocabulary))
        pad, unknown = (tokenizer.padding or {}).get("pad_id", 0), unknown_token(tokenizer)
        reader = TextReader(tokenizer, max_length, pad, tokenizer.token_to_id(unknown or ""))
        model = OnnxModel(graph.read_bytes(), reader, "onnx", max_length)
        model.run(reader.made_up([max_length]))
    except Exception as error:  # The two libraries' errors have no other base in common.
        raise ValueError(
            f"{name!r} could not embed a text of {max_length} tokens. Name a BERT-like encoder, "
            f"and a `max_length=` that it takes. The cause: {error}"
        ) from error
    return model


def _find(name: str, *files: str) -> Path | None:
    """The first of ``files`` that the model has."""
    for file in files:
        try:
            path = Path(name, file) if Path(name).is_dir() else _fetch(name, file)
        except ModelUnavailableError:
            continue
        if path.is_file():
            return path
    return None


def _fetch(name: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, file))
    except (OSError, ValueError) as error:
        raise ModelUnavailableError(
            f"Could not load the model {name!r}. Give a Hugging Face name, with a connection to "
            f"download it once, or a folder that holds a model. The cause: {error}"
        ) from error
