"""From a network's logits and features to one uncertainty and a region for each row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from huq_utils.models.words import WordModel
from huq_utils.uncertainty import HUQ, BaseScores, Combination

# The densities gain little from more rows, and the saved folder holds each row's features.
MAX_DENSITY_ROWS = 20_000


def needs_words(method: str) -> bool:
    return "margins" in BaseScores(Combination(method).inputs).needs


@dataclass
class Scorer:
    """The densities are fitted on ``features`` and ``labels``, and again from them on loading.

    ``inliers`` are the rows that an earlier fit's random search chose. ``words`` gives the margins
    of a method that needs them, and ``tune`` and ``score`` then take the rows' texts.
    """

    method: str
    features: np.ndarray
    labels: np.ndarray
    inliers: Mapping[str, np.ndarray] | None = None
    words: WordModel | None = None

    def __post_init__(self) -> None:
        self.combination = Combination(self.method, huq=HUQ(margin=True))
        self.bases = BaseScores(self.combination.inputs).fit(
            self.features, self.labels, inliers=self.inliers
        )

    def tune(
        self,
        logits: np.ndarray,
        features: np.ndarray,
        labels: np.ndarray,
        texts: Sequence[str] = (),
    ) -> Self:
        given = self._given(logits, features, texts)
        self.tuning = self.bases.tune(labels, **given).score(**given)
        predictions = logits.argmax(axis=1)
        self.combination.fit(self.tuning, predictions, predictions != labels)
        return self

    def score(
        self, logits: np.ndarray, features: np.ndarray, texts: Sequence[str] = ()
    ) -> tuple[np.ndarray, np.ndarray]:
        scores = self.bases.score(**self._given(logits, features, texts))
        combination = self.combination
        uncertainty = combination.uncertainty(scores, logits.argmax(axis=1))
        return uncertainty, combination.huq_.region(*combination.bases(scores))

    def parameters(self) -> dict[str, Any]:
        """What ``tune`` found, for JSON."""
        return self.combination.parameters() | {"tuners": self.bases.parameters()}

    def tables(self) -> dict[str, Any]:
        """The arrays to save beside ``parameters``."""
        density = {"features": self.features, "labels": self.labels}
        words = {} if self.words is None else self.words.to_arrays()
        return {
            "density": density,
            "inliers": self.bases.inliers_,
            "tuning": self.tuning,
            "words": words,
        }

    @classmethod
    def from_saved(cls, parameters: dict[str, Any], tables: Mapping[str, Any]) -> Self:
        words = WordModel.from_arrays(tables["words"]) if "words" in tables else None
        scorer = cls(
            parameters["method"], **tables["density"], inliers=tables.get("inliers"), words=words
        )
        return scorer.restore(parameters, pd.DataFrame(tables["tuning"]))

    def restore(self, parameters: dict[str, Any], tuning: pd.DataFrame) -> Self:
        """The state after ``tune``, without searching again."""
        self.tuning = tuning
        self.bases.restore(parameters.get("tuners", {}))
        self.combination.restore(parameters, tuning)
        return self

    def _given(
        self, logits: np.ndarray, features: np.ndarray, texts: Sequence[str]
    ) -> dict[str, Any]:
        # A class that no labelled row has lacks a density, so the next likeliest stands in for it.
        known = np.unique(self.labels)
        given = {
            "logits": logits,
            "features": features,
            "predictions": known[logits[:, known].argmax(axis=1)],
        }
        if self.words is not None and "margins" in self.bases.needs:
            given["margins"] = self.words.margins(texts)
        return given
