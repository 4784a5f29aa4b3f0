"""A learned mix of scores: a regression that predicts errors, held close to a trusted score."""

import warnings
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from huq_utils.arrays import as_errors, as_labels, as_numbers, require_same_rows
from huq_utils.estimator import Estimator
from huq_utils.uncertainty.ranks import reference_rank

# scikit-learn penalises all weights alike. A column this much larger needs so small a weight
# that it goes nearly free.
_FREE = 100.0
MIN_ERRORS = 10
_FITTED = ("classes", "class_weights", "weights", "intercept", "reference")


class ErrorMix(Estimator):
    """The log-odds that a prediction is wrong, from several scores and the predicted class.

    Each score becomes a normal quantile of its rank among the rows seen in ``fit``, so a row
    scores the same in any batch. Every weight but the first score's is pulled towards zero by
    ``shrinkage``. The evidence against that pull grows with the number of errors, so with few of
    them the mix stays near its first score. Put the one that you trust first.

    After ``fit``: ``weights_`` for the scores, ``class_weights_`` for ``classes_``, ``intercept_``.

    >>> scores = np.random.default_rng(0).random((2000, 2))
    >>> mix = ErrorMix().fit(scores, np.zeros(2000), errors=scores[:, 1] > 0.8)
    >>> bool(mix.weights_[1] > 10 * abs(mix.weights_[0]))
    True
    """

    reference_: np.ndarray
    classes_: np.ndarray
    weights_: np.ndarray
    class_weights_: np.ndarray
    intercept_: float

    def __init__(self, *, shrinkage: float = 10.0) -> None:
        self.shrinkage = shrinkage

    def fit(self, scores: ArrayLike, predictions: ArrayLike, errors: ArrayLike) -> Self:
        """Fit on held-out rows: rows x scores, each row's predicted class, and 1 where it is wrong.

        Warns, and keeps to the first score, with under 10 wrong or under 10 right predictions.
        """
        if not (isinstance(self.shrinkage, Real) and 0 < self.shrinkage < np.inf):
            raise ValueError(f"shrinkage must be a number above 0, got {self.shrinkage!r}")
        self.reference_ = as_numbers(scores, "scores", ("rows", "scores")).copy()
        self.classes_ = np.unique(as_labels(predictions, "predictions"))
        columns, wrong = self._columns(scores, predictions), as_errors(errors, "errors")
        require_same_rows(scores=scores, predictions=predictions, errors=errors)
        weights, self.intercept_ = np.eye(columns.shape[1])[0], 0.0
        if not MIN_ERRORS <= wrong.sum() <= len(wrong) - MIN_ERRORS:
            warnings.warn(
                f"The mix had too little to learn from: {wrong.sum():.0f} of {len(wrong)} "
                "predictions are wrong. It keeps to its first score.",
                stacklevel=2,
            )
        else:
            from sklearn.linear_model import LogisticRegression

            scale = np.where(weights == 1, _FREE, 1)
            regression = LogisticRegression(C=1 / self.shrinkage, solver="newton-cholesky")
            regression.fit(columns * scale, wrong)
            weights, self.intercept_ = regression.coef_[0] * scale, regression.intercept_[0]
        self.weights_, self.class_weights_ = np.split(weights, [self.reference_.shape[1]])
        return self

    def uncertainty(self, scores: ArrayLike, predictions: ArrayLike) -> np.ndarray:
        """One score per row. A class that ``fit`` never saw predicted has the weight 0."""
        self._require_fitted("weights_")
        weights = np.r_[self.weights_, self.class_weights_]
        return self._columns(scores, predictions) @ weights + self.intercept_

    def to_dict(self) -> dict[str, Any]:
        """What ``fit`` found, for JSON."""
        return {name: np.asarray(getattr(self, f"{name}_")).tolist() for name in _FITTED}

    @classmethod
    def from_dict(cls, fitted: dict[str, Any]) -> Self:
        """The mix that gave this ``to_dict``."""
        mix = cls()
        for name in _FITTED:
            setattr(mix, f"{name}_", np.array(fitted[name]))
        return mix

    def _columns(self, scores: ArrayLike, predictions: ArrayLike) -> np.ndarray:
        rows = as_numbers(scores, "scores", ("rows", "scores"))
        classes = as_labels(predictions, "predictions")
        require_same_rows(scores=scores, predictions=predictions)
        n_known, n_scores = self.reference_.shape
        if rows.shape[1] != n_scores:
            raise ValueError(f"scores has {rows.shape[1]} columns, but fit was given {n_scores}")
        ranks = np.array(
            [reference_rank(*pair) for pair in zip(rows.T, self.reference_.T, strict=True)]
        )
        return np.c_[ndtri((ranks.T + 1) / (n_known + 3)), classes[:, None] == self.classes_]
