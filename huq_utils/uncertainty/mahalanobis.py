"""MD: the distance to the nearest class centre, in units of the classes' shared spread."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from huq_utils.uncertainty import gaussian
from huq_utils.uncertainty.base import FeatureEstimator
from huq_utils.uncertainty.gaussian import Covariance, in_blocks, squared_lengths, unit_rows


class Mahalanobis(FeatureEstimator):
    """The smallest squared Mahalanobis distance to a class mean (Lee et al., 2018).

    ``unit_length`` scales each row to length 1 first. ``relative`` subtracts the squared
    distance under one Gaussian of all rows (Ren et al., 2021), so it can be negative.

    After ``fit``: ``classes_``, ``centroids_``, ``precision_``, and ``ridge_``, which is what
    was added to the diagonal of a singular covariance, and otherwise 0.

    >>> md = Mahalanobis().fit([[-1], [1], [9], [11]], ["a", "a", "b", "b"])
    >>> md.uncertainty([[0], [3], [8]]).tolist()
    [0.0, 9.0, 4.0]
    """

    def __init__(self, *, unit_length: bool = False, relative: bool = False) -> None:
        self.unit_length = unit_length
        self.relative = relative

    def fit(self, features: ArrayLike, labels: ArrayLike) -> Self:
        """Fit to training features (rows x features) and their true labels."""
        rows, classes = self._training_rows(features, labels)
        rows = unit_rows(rows) if self.unit_length else rows
        self.centroids_ = gaussian.class_means(rows, classes)
        self.mean_ = rows.mean(axis=0)
        parts = list(in_blocks(rows))
        within = (rows[part] - self.centroids_[classes[part]] for part in parts)
        covariances = [Covariance(within, len(rows))]
        if self.relative:
            covariances.append(Covariance((rows[part] - self.mean_ for part in parts), len(rows)))
        self.ridge_ = gaussian.needed_ridge(covariances, rows)
        self.whiteners_ = [covariance.whitener(self.ridge_) for covariance in covariances]
        return self

    @property
    def precision_(self) -> np.ndarray:
        return self.whiteners_[0] @ self.whiteners_[0].T

    def uncertainty(self, features: ArrayLike) -> np.ndarray:
        """One score per row. Raises ``ValueError`` if the width is not the fitted one."""
        rows = self._new_rows(features)
        return np.concatenate([self._distances(rows[part]) for part in in_blocks(rows)])

    def _distances(self, rows: np.ndarray) -> np.ndarray:
        rows = (unit_rows(rows) if self.unit_length else rows) - self.mean_
        # Once whitened, the distance is Euclidean: one matrix product serves every class.
        white = rows @ self.whiteners_[0]
        centres = (self.centroids_ - self.mean_) @ self.whiteners_[0]
        nearest = (squared_lengths(centres) - 2 * white @ centres.T).argmin(axis=1)
        distances = squared_lengths(white - centres[nearest])
        if self.relative:
            distances -= squared_lengths(rows @ self.whiteners_[1])
        return distances
