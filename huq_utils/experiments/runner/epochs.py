"""A model's outputs on each split while it trains, and the scores that ``score_epochs`` keeps."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from huq_utils.experiments.runner.provenance import Stopwatch
from huq_utils.files import atomic_path
from huq_utils.uncertainty.mahalanobis import Mahalanobis

if TYPE_CHECKING:
    from huq_utils.models import TextClassifier
    from huq_utils.models.base import Outputs

_SCORED_SPLITS = ("validation", "test")


@dataclass
class LatestOutputs:
    """Predicts a split when it is first asked for, and again only after ``forget``.

    The last epoch's outputs are those of the finished model, so a run computes them only once.
    """

    model: "TextClassifier"
    texts: dict[str, list[str]]
    progress: bool
    stopwatch: Stopwatch = field(default_factory=Stopwatch)
    _found: dict[str, "Outputs"] = field(default_factory=dict)

    def __getitem__(self, split: str) -> "Outputs":
        if split not in self._found:
            with self.stopwatch(f"{split}/forward"):
                self._found[split] = self.model.predict(self.texts[split], progress=self.progress)
        return self._found[split]

    def forget(self) -> None:
        self._found.clear()


def score_epoch(outputs: LatestOutputs, labels: np.ndarray, epoch: int, folder: Path) -> None:
    """Keep the epoch's logits and MD in ``folder``, so that a resumed run has every epoch's."""
    md = Mahalanobis().fit(outputs["train"].features, labels)
    for split in _SCORED_SPLITS:
        table = pd.DataFrame(outputs[split].logits).add_prefix("logit_")
        table["md"] = md.uncertainty(outputs[split].features).astype(np.float32)
        with atomic_path(folder / f"{split}.epoch{epoch}.parquet") as scratch:
            table.add_prefix(f"epoch{epoch}/").to_parquet(scratch)


def epoch_columns(n_epochs: int, folder: Path) -> dict[str, pd.DataFrame]:
    """For each split, the record's columns of all the epochs that ``score_epoch`` kept."""
    epochs = range(1, n_epochs + 1)
    return {
        split: pd.concat(
            [pd.read_parquet(folder / f"{split}.epoch{n}.parquet") for n in epochs], axis="columns"
        )
        for split in _SCORED_SPLITS
    }
