"""Scoring the held-out rows after every epoch, for the setting ``score_epochs``."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from huq_utils.files import atomic_path
from huq_utils.uncertainty import Mahalanobis

if TYPE_CHECKING:
    from huq_utils.models import TextClassifier

_SPLITS = ("validation", "test")


@dataclass
class EpochScores:
    """Logits and MD by epoch. They are kept in ``folder``, so that a resumed run has them all."""

    model: "TextClassifier"
    texts: list[str]
    labels: np.ndarray
    splits: dict[str, pd.DataFrame]
    folder: Path

    def score(self, epoch: int) -> None:
        """Fit MD to the model as it is now, and keep each split's outputs."""
        md = Mahalanobis().fit(self.model.predict(self.texts).features, self.labels)
        for split in _SPLITS:
            outputs = self.model.predict(self.splits[split]["text"].tolist())
            table = pd.DataFrame(outputs.logits).add_prefix("logit_")
            table["md"] = md.uncertainty(outputs.features).astype(np.float32)
            with atomic_path(self._path(split, epoch)) as scratch:
                table.add_prefix(f"epoch{epoch}/").to_parquet(scratch)

    def columns(self, n_epochs: int) -> dict[str, pd.DataFrame]:
        """For each split, the record's columns of all epochs."""
        epochs = range(1, n_epochs + 1)
        return {
            split: pd.concat(
                [pd.read_parquet(self._path(split, n)) for n in epochs], axis="columns"
            )
            for split in _SPLITS
        }

    def _path(self, split: str, epoch: int) -> Path:
        return self.folder / f"{split}.epoch{epoch}.parquet"
