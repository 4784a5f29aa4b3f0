"""Temperature scaling, the usual first remedy for a network that is too confident."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from huq_utils.arrays import as_numbers
from huq_utils.estimator import Estimator
from huq_utils.uncertainty.opinion import SecondOpinion
from huq_utils.uncertainty.softmax import softmax_response

# Logits that say nothing about the labels would be given an infinite temperature.
_MAX_TEMPERATURE = 100.0


class TemperatureScaling(Estimator):
    """SR of the logits divided by a ``temperature`` that is fitted by log-loss (Guo et al., 2017).

    With two classes it orders the rows exactly as SR does. After ``fit``: ``temperature_``.

    >>> scaling = TemperatureScaling().fit([[4, 0]] * 4, labels=[0, 0, 0, 1])
    >>> scaling.uncertainty([[4, 0]]).round(2).tolist()
    [0.25]
    """

    def __init__(self, temperature: float | None = None) -> None:
        self.temperature = temperature

    def fit(self, logits: ArrayLike | None = None, labels: ArrayLike | None = None) -> Self:
        """Fit on rows that the network was not trained on, unless the temperature was given."""
        if self.temperature is None:
            if logits is None or labels is None:
                raise ValueError("logits and labels are needed unless the temperature is given")
            weight = SecondOpinion(b=0).fit(logits, logits, labels).a_
            self.temperature_ = 1 / max(weight, 1 / _MAX_TEMPERATURE)
        elif self.temperature > 0:
            self.temperature_ = float(self.temperature)
        else:
            raise ValueError(f"temperature must be above 0, got {self.temperature!r}")
        return self

    def uncertainty(self, logits: ArrayLike) -> np.ndarray:
        """One score per row; larger is more uncertain."""
        self._require_fitted("temperature_")
        values = as_numbers(logits, "logits", ("rows", "classes"))
        return softmax_response(logits=values / self.temperature_)
