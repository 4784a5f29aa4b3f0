"""From a network's logits and features to one uncertainty and a region for each row."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from huq_utils.uncertainty import HUQ, BaseScores, Combination

# The densities gain little from more rows, and the saved folder holds each row's features.
MAX_DENSITY_ROWS = 20_000


@dataclass
class Scorer:
    """The densities are fitted on ``features`` and ``labels``, and again from them on loading."""

    method: str
    features: np.ndarray
    labels: np.ndarray

    def __post_init__(self) -> None:
        self.combination = Combination(self.method, huq=HUQ(margin=True))
        self.bases = BaseScores(self.combination.inputs).fit(self.features, self.labels)

    def tune(self, logits: np.ndarray, features: np.ndarray, labels: np.ndarray) -> Self:
        self.tuning = self.bases.score(logits=logits, features=features)
        predictions = logits.argmax(axis=1)
        self.combination.fit(self.tuning, predictions, predictions != labels)
        return self

    def score(self, logits: np.ndarray, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores, combination = self.bases.score(logits=logits, features=features), self.combination
        uncertainty = combination.uncertainty(scores, logits.argmax(axis=1))
        return uncertainty, combination.huq_.region(*combination.bases(scores))

    def parameters(self) -> dict[str, Any]:
        """What ``tune`` found, for JSON."""
        return self.combination.parameters()

    def restore(self, parameters: dict[str, Any], tuning: pd.DataFrame) -> Self:
        """The state after ``tune``, without searching again."""
        self.tuning = tuning
        self.combination.restore(parameters, tuning)
        return self
