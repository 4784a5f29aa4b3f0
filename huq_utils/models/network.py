"""A text model that runs on torch: its batches, and what it asks of an encoder."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from huq_utils.models.base import TextModel
from huq_utils.models.devices import OneDnnLinear
from huq_utils.models.encoders import TINY, Encoder
from huq_utils.models.tokens import TextReader, copy_tokenizer

# In these, nothing after a layer's attention mixes one token with another.
_BERT_LAYOUTS = {"bert", "camembert", "electra", "roberta", "xlm-roberta"}


class TorchModel(TextModel, nn.Module):
    """It takes over ``encoder`` and changes it. Texts are cut at ``max_length`` tokens.

    A subclass's ``forward`` maps a batch of token ids to the arrays of ``Outputs``.
    """

    runtime = "torch"
    reads_one_token = True

    def __init__(self, encoder: Encoder, n_classes: int, max_length: int) -> None:
        super().__init__()
        self.encoder, self.tokenizer, self.revision = encoder
        config = self.encoder.config
        self.positions = position_limit(self.encoder, max_length)
        source = self.tokenizer
        if hasattr(source, "backend_tokenizer"):
            source = copy_tokenizer(
                source.backend_tokenizer, hash_words=source.name_or_path == TINY
            )
        special = self.tokenizer.pad_token_id, self.tokenizer.unk_token_id
        self.reader = TextReader(source, max_length, *special)
        # XLNet's classification token closes the text, so its batches are padded on the left.
        self._reads_last_token = config.model_type == "xlnet"
        self.n_classes = n_classes
        if self.reads_one_token and config.model_type in _BERT_LAYOUTS:
            last = self.encoder.base_model.encoder.layer[-1]
            last.attention.output.register_forward_pre_hook(_first_token)

    def encode(self, tokens: Sequence[list[int]] | Tensor) -> Any:
        """Run the encoder on a batch: lists of ids, or a tensor of rows that need no padding."""
        inputs = {"input_ids": tokens} if isinstance(tokens, Tensor) else self._padded(tokens)
        if self._reads_last_token:
            # That token is also a segment of its own.
            blank = torch.zeros_like(inputs["input_ids"][:, 1:])
            inputs["token_type_ids"] = nn.functional.pad(blank, (0, 1), value=2)
        return self.encoder(**inputs)

    def run(
        self, tokens: Sequence[list[int]], batch_size: int | None = None, progress: bool = False
    ) -> dict[str, np.ndarray]:
        usual = 16 if self.encoder.device.type == "cpu" else 128
        return self.eval()._in_batches(tokens, batch_size or usual, progress)

    def sample(self, texts: Sequence[str], passes: int, *, seed: int = 0) -> np.ndarray:
        """Logits with dropout left on, as rows x passes x classes (Gal and Ghahramani, 2016)."""
        # Not ``train()``: spectral and batch normalisation would go on learning from these rows.
        self.eval().encoder.train()
        for layer in self.modules():
            if isinstance(layer, nn.Dropout):
                layer.train()
        torch.manual_seed(seed)
        tokens, _ = self.tokenize(texts)
        logits = [self._in_batches(tokens, 32, progress=False)["logits"] for _ in range(passes)]
        self.eval()
        return np.stack(logits, axis=1)

    @torch.inference_mode()
    def _in_batches(
        self, tokens: Sequence[list[int]], batch_size: int, progress: bool
    ) -> dict[str, np.ndarray]:
        order = np.argsort([len(ids) for ids in tokens], kind="stable")
        batches = np.split(order, range(batch_size, len(order), batch_size))
        with OneDnnLinear():
            found = [
                {name: values.cpu() for name, values in self([tokens[i] for i in rows]).items()}
                for rows in (tqdm(batches, desc="predicting", leave=False) if progress else batches)
            ]
        back = order.argsort()
        return {name: torch.cat([part[name] for part in found]).numpy()[back] for name in found[0]}

    def _padded(self, tokens: Sequence[list[int]]) -> dict[str, Tensor]:
        lengths = np.array([len(ids) for ids in tokens])
        places = np.arange(lengths.max())
        mask = (places[::-1] if self._reads_last_token else places) < lengths[:, None]
        padded = np.full(mask.shape, self.reader.pad, dtype=np.int64)
        padded[mask] = np.concatenate(tokens)
        inputs, device = {"input_ids": padded, "attention_mask": mask}, self.encoder.device
        return {name: torch.from_numpy(ids).to(device, torch.long) for name, ids in inputs.items()}


def position_limit(network: Any, max_length: int) -> int:
    """The most tokens that ``network`` takes. Raises ``ValueError`` if ``max_length`` is more."""
    # A tokenizer's own limit is often a huge placeholder. XLNet has none, and says -1.
    positions = getattr(network.config, "max_position_embeddings", -1)
    if positions < 0:
        positions = max(max_length, 3)
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    if (padding := getattr(table, "padding_idx", None)) is not None:
        # RoBERTa, MPNet and their kin count positions from just after the padding's.
        positions -= padding + 1
    if not 3 <= max_length <= positions:
        raise ValueError(f"max_length is {max_length}; this encoder takes 3 to {positions}")
    return positions


def _first_token(_: nn.Module, states: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """The head reads one token, so the last layer's feed-forward can skip all the others."""
    return tuple(state[:, :1] for state in states)
