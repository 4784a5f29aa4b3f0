"""An aleatoric score that asks a second, different model about the network's prediction."""

from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax

from huq_utils import arrays
from huq_utils.estimator import Estimator
from huq_utils.uncertainty.mix import MIN_ERRORS

MIN_EVIDENCE = 1.96  # standard errors, so that the gain's 95% interval is clear of zero
# Where a blend gets every row right, its weights would grow until all scores round to 0.
_MAX_WEIGHT = 20.0
_AXES = ("rows", "classes")


class SecondOpinion(Estimator):
    """One minus the probability of the network's class under ``softmax(a logits + b margins)``.

    ``margins`` are a second model's scores for the same rows and classes. ``fit`` chooses each
    weight left as None, from 0 to 20, by log-loss. ``b=0`` is thus temperature scaling.

    With ``fallback``, a fitted ``b`` must earn its place: the network must have made 10 errors,
    and the blend's log-loss must lie 1.96 standard errors below that of temperature scaling.
    Otherwise ``b_`` is 0, ``a_`` is 1 unless given, and the score is SR.

    After ``fit``: ``a_`` and ``b_``; ``evidence_``, that gain in standard errors (0 if ``b`` is
    given); and ``fell_back_``.

    >>> opinion = SecondOpinion(a=1, b=1).fit()
    >>> opinion.uncertainty([[2, 0], [2, 0]], margins=[[1, -1], [-1, 1]]).round(2).tolist()
    [0.02, 0.5]
    """

    def __init__(
        self, a: float | None = None, b: float | None = None, *, fallback: bool = True
    ) -> None:
        self.a = a
        self.b = b
        self.fallback = fallback

    def fit(
        self,
        logits: ArrayLike | None = None,
        margins: ArrayLike | None = None,
        labels: ArrayLike | None = None,
    ) -> Self:
        """Fit on rows that neither model was trained on; ``labels`` are column numbers.

        The rows are needed unless both weights are given. Raises ``ValueError`` for arrays of
        other shapes or values.
        """
        for name, weight in (("a", self.a), ("b", self.b)):
            if not (weight is None or (isinstance(weight, Real) and 0 <= weight < np.inf)):
                raise ValueError(f"{name} must be None or a number of at least 0, got {weight!r}")
        self.evidence_, self.fell_back_ = 0.0, False
        if self.a is not None and self.b is not None:
            self.a_, self.b_ = float(self.a), float(self.b)
            return self
        if logits is None or margins is None or labels is None:
            raise ValueError("logits, margins and labels are needed unless a and b are both given")
        arrays.require_same_order(logits=logits, margins=margins, labels=labels)
        both = _stacked(logits, margins)
        classes = _columns(labels, both)
        (self.a_, self.b_), losses = _best_weights(both, classes, self.a, self.b)
        if self.b is None:
            gains = _best_weights(both, classes, self.a, 0)[1] - losses
            if self.b_ > 0 and gains.std() > 0:
                self.evidence_ = float(gains.mean() / gains.std() * np.sqrt(len(gains)))
            n_errors = np.count_nonzero(both[..., 0].argmax(axis=1) != classes)
            if self.fallback and (self.evidence_ < MIN_EVIDENCE or n_errors < MIN_ERRORS):
                self.a_, self.b_ = 1.0 if self.a is None else float(self.a), 0.0
                self.fell_back_ = True
        return self

    def probabilities(self, logits: ArrayLike, margins: ArrayLike) -> np.ndarray:
        """The blend's, rows x classes."""
        self._require_fitted("a_")
        return softmax((_stacked(logits, margins) * [self.a_, self.b_]).sum(axis=2), axis=1)

    def uncertainty(self, logits: ArrayLike, margins: ArrayLike) -> np.ndarray:
        """One score per row, from 0 to 1. The prediction stays the largest logit's class."""
        others = self.probabilities(logits, margins)
        # Adding up the other classes keeps confident rows apart, where 1 - p would round to 0.
        others[np.arange(len(others)), np.argmax(np.asarray(logits), axis=1)] = 0
        return others.sum(axis=1)


def _stacked(logits: ArrayLike, margins: ArrayLike) -> np.ndarray:
    """Rows x classes x the two models."""
    first = arrays.as_numbers(logits, "logits", _AXES)
    second = arrays.as_numbers(margins, "margins", _AXES)
    arrays.require_classes(first, "logits")
    arrays.require_same_order(logits=logits, margins=margins)
    arrays.require_same_shape({"logits": first, "margins": second})
    return np.stack([first, second], axis=2)


def _columns(labels: ArrayLike, both: np.ndarray) -> np.ndarray:
    numbers, n_classes = arrays.as_numbers(labels, "labels"), both.shape[1]
    arrays.require_same_rows(logits=both, labels=numbers)
    if (strange := np.setdiff1d(numbers, np.arange(n_classes))).size:
        raise ValueError(f"labels must be column numbers, 0 to {n_classes - 1}, got {strange[0]:g}")
    return numbers.astype(np.intp)


def _best_weights(
    both: np.ndarray, classes: np.ndarray, a: float | None, b: float | None
) -> tuple[list[float], np.ndarray]:
    """The weights with the lowest log-loss, which is convex in them, and each row's loss."""
    from scipy.optimize import minimize

    truth = np.arange(len(classes)), classes

    def loss_and_slope(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(both @ weights, axis=1)
        expected = np.einsum("rc,rcm->rm", np.exp(logs), both)
        return -logs[truth].mean(), (expected - both[truth]).mean(axis=0)

    bounds = [(0, _MAX_WEIGHT) if given is None else (given, given) for given in (a, b)]
    start = [1.0 if a is None else a, b or 0.0]
    weights = minimize(loss_and_slope, start, jac=True, bounds=bounds, method="L-BFGS-B").x
    return weights.tolist(), -log_softmax(both @ weights, axis=1)[truth]
