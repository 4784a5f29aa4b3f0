"""What a named model offers, and one that someone has already fine-tuned, taken as it is."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from huq_utils.models.encoders import TINY, Encoder, empty_network, load_config, load_parts
from huq_utils.models.network import TorchModel, position_limit

_RETRAIN = "Use `retrain=True`, which keeps its encoder and fits a new head."


class HeadConfig(NamedTuple):
    """A finished model's outputs. A multi-label head has a sigmoid on each, and no softmax."""

    names: list[str]
    multi_label: bool


def read_head(name: str) -> HeadConfig | None:
    """The named model's outputs, or None if it has no classification head. Fetches no weights.

    Raises ``ValueError`` for a regression head, and ``ModelUnavailableError``.
    """
    if name == TINY:
        return None
    config = load_config(name)
    finished = any(n.endswith("ForSequenceClassification") for n in config.architectures or [])
    return _head_config(config) if finished else None


def check_model(name: str, *, max_length: int = 128, with_head: bool = False) -> None:
    """Raise ``ValueError`` if the named model could not be fitted, saved or used at this length.

    Only its config and tokenizer are read. Raises ``ModelUnavailableError`` if they cannot be.
    """
    if name == TINY:
        return
    config, tokenizer = load_parts(name)
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise ValueError(
            f"{name!r} has only a slow tokenizer ({type(tokenizer).__name__}), "
            "which has no tokenizer.json form and so cannot be saved. Use another model."
        )
    with torch.device("meta"):  # shapes without values
        network = empty_network(config, with_head)
    position_limit(network, max_length)
    if with_head:
        last_linear(network)


class FinishedClassifier(TorchModel):
    """Wraps ``load_encoder(name, with_head=True)``. Features are the last linear layer's input.

    A multi-label model needs ``output``, the position of the one output to use. Its logit z
    becomes the two classes' logits (0, z), whose softmax is the model's own sigmoid.
    Raises ``ValueError`` for a regression head.
    """

    def __init__(
        self, encoder: Encoder, *, max_length: int = 128, output: int | None = None
    ) -> None:
        names, multi_label = _head_config(encoder.network.config)
        if output not in (range(len(names)) if multi_label else [None]):
            raise ValueError(f"only a multi-label head takes an output, and needs one of {names}")
        super().__init__(encoder, 2 if multi_label else len(names), max_length)
        self.output = output
        last_linear(self.encoder).register_forward_pre_hook(self._keep_features)

    def forward(self, tokens: Sequence[list[int]]) -> dict[str, Tensor]:
        logits = self.encode(tokens).logits
        if self._features.ndim != 2:
            raise ValueError(f"a {self.encoder.config.model_type} model is no BERT-like classifier")
        if self.output is not None:
            logits = nn.functional.pad(logits[:, [self.output]], (1, 0))
        return {"logits": logits, "features": self._features}

    def _keep_features(self, _: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        self._features = inputs[0]


def last_linear(network: Any) -> nn.Linear:
    """The layer that gives the logits. Some models list their head before their encoder."""
    head = [part for part in network.children() if part is not network.base_model]
    for layer in reversed([layer for part in head for layer in part.modules()]):
        if isinstance(layer, nn.Linear) and layer.out_features == network.config.num_labels:
            return layer
    raise ValueError(
        f"the head of {network.config.name_or_path} does not end in a linear layer. {_RETRAIN}"
    )


def _head_config(config: Any) -> HeadConfig:
    if config.problem_type == "regression":
        raise ValueError(
            f"{config.name_or_path} has a regression head, which gives no probabilities. {_RETRAIN}"
        )
    names = [str(config.id2label[index]) for index in range(config.num_labels)]
    # As in transformers' own pipeline, a lone output is read through a sigmoid.
    return HeadConfig(names, config.problem_type == "multi_label_classification" or len(names) == 1)
