"""What every text model shares, on torch or not: texts in; logits, features and flags out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from huq_utils.models.tokens import TextReader, Windows


@dataclass(frozen=True)
class Outputs:
    """One row per text or window. ``features`` is the input of the last linear layer.

    ``truncated`` says that the end of the text was not read. ``unreadable`` says that over half
    of the row's tokens or characters became the unknown token, or that a text which is not blank
    gave no token, so that its prediction means nothing. ``passages`` are the texts that were read.
    """

    logits: np.ndarray
    features: np.ndarray
    truncated: np.ndarray
    unreadable: np.ndarray
    passages: np.ndarray | None = None
    selector: np.ndarray | None = None


class TextModel(ABC):
    """A reader of texts, and a network that runs on ``runtime``."""

    reader: TextReader
    runtime: str

    @property
    def max_length(self) -> int:
        """The most tokens in one window."""
        return self.reader.max_length

    def tokenize(self, texts: Sequence[str]) -> tuple[list[list[int]], np.ndarray]:
        """Each text's token ids, unpadded, and whether the text was cut."""
        starts = self.reader.read(texts, most=1)
        return starts.tokens, starts.truncated

    def unreadable(self, texts: Sequence[str]) -> np.ndarray:
        """The flag of that name in ``predict``'s outputs, without running the network."""
        return self.reader.read(texts, most=1).unreadable

    def predict(
        self, texts: Sequence[str], *, batch_size: int | None = 32, progress: bool = False
    ) -> Outputs:
        """Logits and features in float32, dropout off, of each text's first ``max_length`` tokens.

        Texts of like length share a batch, which changes only how their outputs are rounded.
        ``batch_size=None`` chooses a size that suits the device.
        """
        return self._outputs(self.reader.read(texts, most=1), batch_size, progress)

    def predict_windows(
        self, texts: Sequence[str], *, batch_size: int | None = None, progress: bool = False
    ) -> tuple[Outputs, np.ndarray]:
        """As ``predict``, with a row for each overlapping window, and each window's text number.

        A text stays ``truncated`` if it needs over ``MAX_WINDOWS``, or the tokenizer is a slow one.
        """
        windows = self.reader.read(texts)
        return self._outputs(windows, batch_size, progress), windows.text_numbers

    @abstractmethod
    def run(
        self, tokens: Sequence[list[int]], batch_size: int | None = None, progress: bool = False
    ) -> dict[str, np.ndarray]:
        """The network's arrays of ``Outputs`` for rows of token ids."""

    def _outputs(self, windows: Windows, batch_size: int | None, progress: bool) -> Outputs:
        arrays = self.run(windows.tokens, batch_size, progress)
        flags = {"truncated": windows.truncated, "unreadable": windows.unreadable}
        return Outputs(**arrays, **flags, passages=windows.passages)
