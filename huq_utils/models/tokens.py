"""From texts to token ids, and which texts lose their meaning on the way."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def tokenize(
    tokenizer: Any, texts: Sequence[str], limit: int
) -> tuple[list[list[int]], np.ndarray]:
    """Each text's token ids, unpadded and at most ``limit``, and whether the text was cut."""
    if isinstance(texts, str) or len(texts) == 0:
        raise ValueError("texts must be a list of at least one text")
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise ValueError(f"texts must be strings, but row {row} is {text!r}")
    # One token more than is kept shows which texts go on.
    tokens = tokenizer(list(texts), truncation=True, max_length=limit + 1)["input_ids"]
    truncated = np.array([len(ids) > limit for ids in tokens])
    if truncated.any():
        added = tokenizer("a", return_special_tokens_mask=True)["special_tokens_mask"]
        closing_tokens = added[::-1].index(0)
        for row in np.flatnonzero(truncated).tolist():
            del tokens[row][limit - closing_tokens]
    # A tokenizer that adds no tokens of its own leaves nothing of an empty text.
    return [ids or [tokenizer.pad_token_id] for ids in tokens], truncated


def find_unreadable(
    tokenizer: Any, texts: Sequence[str], tokens: Sequence[list[int]], limit: int
) -> np.ndarray:
    """Whether each text, which ``tokenize`` turned into ``tokens``, is mostly lost."""
    unknown, added = tokenizer.unk_token_id, tokenizer.num_special_tokens_to_add()
    unreadable = np.zeros(len(texts), dtype=bool)
    for row, (text, ids) in enumerate(zip(texts, tokens, strict=True)):
        if len(ids) == added or ids == [tokenizer.pad_token_id]:
            unreadable[row] = bool(text.strip())
        elif unknown in ids:
            unreadable[row] = (
                ids.count(unknown) > (len(ids) - added) / 2
                or _unknown_character_share(tokenizer, text, limit) > 0.5
            )
    return unreadable


def _unknown_character_share(tokenizer: Any, text: str, limit: int) -> float:
    """One unknown token can stand for a whole sentence of a script that has no spaces."""
    if not tokenizer.is_fast:
        return 0.0  # A slow tokenizer does not say which characters made a token.
    read = tokenizer(text, truncation=True, max_length=limit, return_offsets_mapping=True)
    spans = list(zip(read["input_ids"], read["offset_mapping"], strict=True))
    lost = "".join(text[start:end] for id_, (start, end) in spans if id_ == tokenizer.unk_token_id)
    seen = text[: max(end for _, (_, end) in spans)]
    return len("".join(lost.split())) / max(len("".join(seen.split())), 1)
