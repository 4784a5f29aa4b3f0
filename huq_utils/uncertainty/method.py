"""From a method's name and its base scores to one score, for run records and classifiers alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from huq_utils.uncertainty.huq import HUQ
from huq_utils.uncertainty.mix import ErrorMix
from huq_utils.uncertainty.registry import SCORES, huq_bases, hybrid_bases, method_inputs

# Gives the rows' base score of that name.
Bases = Callable[[str], np.ndarray]


@dataclass
class Method:
    """A tuned method. Each has a HUQ, if only for its regions."""

    name: str
    huq: HUQ
    mix: ErrorMix | None = None

    @classmethod
    def tuned(
        cls, name: str, huq: HUQ, bases: Bases, predictions: np.ndarray, errors: np.ndarray
    ) -> Self:
        self = cls(name, huq)
        huq.fit(*self.pair(bases), errors)
        if name == "Mix":
            self.mix = ErrorMix().fit(self._mix_columns(bases), predictions, errors)
        return self

    def uncertainty(self, bases: Bases, predictions: np.ndarray) -> np.ndarray:
        if self.mix is not None:
            return self.mix.uncertainty(self._mix_columns(bases), predictions)
        return bases(self.name) if self.name in SCORES else self.huq.uncertainty(*self.pair(bases))

    def pair(self, bases: Bases) -> tuple[np.ndarray, np.ndarray]:
        """The epistemic and the aleatoric score."""
        epistemic, aleatoric = hybrid_bases(self.name) or huq_bases(self.name)
        return bases(epistemic), bases(aleatoric)

    def _mix_columns(self, bases: Bases) -> np.ndarray:
        start = self.huq.uncertainty(*self.pair(bases))
        return np.column_stack([start, *map(bases, method_inputs(self.name))])
