"""From texts to token ids, and which texts lose their meaning on the way. No torch."""

import json
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Tokenizer, pre_tokenizers

from huq_utils.arrays import as_strings

# A text that needs more is cut, so that one huge row cannot hold up all the others.
MAX_WINDOWS = 64
# A vocabulary that has this entry lists the hashes of words, and not the words.
HASHED = "[HASHED]"
_WORD_SPLITTER = pre_tokenizers.BertPreTokenizer()


class Windows(NamedTuple):
    """Each window's unpadded token ids, its part of a text, that text's number, and its flags."""

    tokens: list[list[int]]
    passages: np.ndarray
    text_numbers: np.ndarray
    truncated: np.ndarray
    unreadable: np.ndarray


class TextReader:
    """Cuts texts into windows of at most ``max_length`` tokens, which overlap by a quarter.

    It takes over ``tokenizer``, which is one of the ``tokenizers`` library, or else a slow one of
    transformers. A slow one gives only the first window.
    """

    def __init__(self, tokenizer: Any, max_length: int, pad: int, unknown: int | None) -> None:
        self.tokenizer, self.max_length = tokenizer, max_length
        self.pad, self.unknown = pad, unknown
        self._added = tokenizer.num_special_tokens_to_add(False)
        if isinstance(tokenizer, Tokenizer):
            tokenizer.no_padding()
            tokenizer.no_truncation()  # Some releases give no windows after the first.

    def read(self, texts: Sequence[str], most: int = MAX_WINDOWS) -> Windows:
        """Up to ``most`` windows of each text, in the order of ``texts``."""
        rows = []
        for number, text in enumerate(as_strings(texts)):
            windows, cut = self._windows(text, most)
            for ids, passage, lost_characters in windows:
                words = len(ids) - self._added
                lost = lost_characters or ids.count(self.unknown) > words / 2
                lost = lost if words else bool(text.strip())
                # A tokenizer that adds no tokens of its own leaves nothing of an empty text.
                rows.append((ids or [self.pad], passage, number, cut, lost))
        tokens, passages, *columns = zip(*rows, strict=True)
        return Windows(list(tokens), np.array(passages, object), *map(np.array, columns))

    def made_up(self, lengths: Sequence[int]) -> list[list[int]]:
        """Rows of random token ids, always the same ones, for trying a network out."""
        vocabulary = self.tokenizer.get_vocab(with_added_tokens=False)
        ids = sorted(set(vocabulary.values()) - {self.pad, vocabulary.get(HASHED)})
        rng = np.random.RandomState(0)
        return [rng.choice(ids, length).tolist() for length in lengths]

    def _windows(self, text: str, most: int) -> tuple[list[tuple[Any, str, bool]], bool]:
        """Each window's ids, its passage, and whether that is mostly lost; whether text is left."""
        if not isinstance(self.tokenizer, Tokenizer):
            ids = self.tokenizer.encode(text, truncation=True, max_length=self.max_length)
            return [(ids, text, False)], len(self.tokenizer.tokenize(text)) + self._added > len(ids)
        if self.tokenizer.token_to_id(HASHED) is not None:
            text = " ".join(map(word_hash, split_words(text)))
        whole = self.tokenizer.encode(text)
        ids, spans = whole.ids, whole.offsets
        if len(ids) <= self.max_length:
            return [(ids, text, self._mostly_unknown(ids, spans, text))], False
        # Every window gets the tokens that the tokenizer put before and after the text.
        first = whole.sequence_ids.index(0)
        last, width = first + len(ids) - self._added, self.max_length - self._added
        starts = range(first, last - width // 4, width - width // 4)
        windows = []
        for start in starts[:most]:
            part = slice(start, min(start + width, last))
            lost = self._mostly_unknown(ids[part], spans[part], text)
            passage = text[spans[start][0] : spans[part.stop - 1][1]]
            windows.append((ids[:first] + ids[part] + ids[last:], passage, lost))
        return windows, len(starts) > most

    def _mostly_unknown(self, ids: list[int], spans: list[tuple[int, int]], text: str) -> bool:
        """One unknown token can stand for a whole sentence of a script that has no spaces."""
        if self.unknown not in ids:
            return False
        pairs = zip(ids, spans, strict=True)
        lost = "".join(text[start:end] for id_, (start, end) in pairs if id_ == self.unknown)
        ends = [end for span in spans if span[1] for end in span]
        seen = text[min(ends) : max(ends)]
        return len("".join(lost.split())) > len("".join(seen.split())) / 2


def unknown_token(tokenizer: Tokenizer) -> str | None:
    """A unigram vocabulary gives its number, the others its text."""
    model = json.loads(tokenizer.to_str())["model"]
    number = model.get("unk_id")
    return model.get("unk_token") if number is None else tokenizer.id_to_token(number)


def split_words(text: str) -> list[str]:
    """The lower-case words and punctuation marks that the tiny encoder reads."""
    return [word for word, _ in _WORD_SPLITTER.pre_tokenize_str(text.lower())]


def word_hash(word: str) -> str:
    """16 bits, so that a great many possible words share each hash.

    Saved classifiers depend on this: a change needs a new version of their format.
    """
    return f"{zlib.crc32(word.encode()) % 2**16:04x}"


def copy_tokenizer(tokenizer: Tokenizer, *, hash_words: bool) -> Tokenizer:
    """A copy. With ``hash_words`` it gives the same ids, but holds only the words' hashes."""
    parts = json.loads(tokenizer.to_str())
    if hash_words:
        special = {token["content"] for token in parts["added_tokens"]}
        vocabulary = parts["model"]["vocab"]
        hashed = {w if w in special else word_hash(w): id_ for w, id_ in vocabulary.items()}
        parts["model"]["vocab"] = hashed | {HASHED: len(hashed)}
    return Tokenizer.from_str(json.dumps(parts))
