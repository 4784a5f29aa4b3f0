"""DDU: the density under one Gaussian per class."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from huq_utils.uncertainty import gaussian
from huq_utils.uncertainty.base import FeatureEstimator


class DDU(FeatureEstimator):
    """Minus the log of the summed class densities (Mukhoti et al., 2023). It can be negative.

    Like the HUQ authors' code, it gives every class weight 1; ``priors=True`` weighs classes by
    their share, as the paper's equation does. ``ridge`` is added to the diagonal of every
    covariance. None adds one only if a covariance is singular, as it is for a class with no
    more rows than features. After ``fit``, ``ridge_`` holds the value used.

    >>> ddu = DDU().fit([[-1], [0], [1]], [0, 0, 0])
    >>> ddu.uncertainty([[0], [2]]).round(3).tolist()  # ln(2 pi) / 2 + x^2 / 2
    [0.919, 2.919]
    """

    def __init__(self, *, priors: bool = False, ridge: float | None = None) -> None:
        self.priors = priors
        self.ridge = ridge

    def fit(self, features: ArrayLike, labels: ArrayLike) -> Self:
        """Fit to training features (rows x features) and their true labels."""
        if self.ridge is not None and not 0 < self.ridge < np.inf:
            raise ValueError(f"ridge must be above 0, or None to choose it; got {self.ridge}")
        rows, classes = self._training_rows(features, labels)
        counts = np.bincount(classes)
        self.centroids_ = gaussian.class_means(rows, classes)
        covariances = []
        for index, centroid in enumerate(self.centroids_):
            members = np.flatnonzero(classes == index)
            deviations = (rows[members[part]] - centroid for part in gaussian.in_blocks(members))
            covariances.append(gaussian.Covariance(deviations, max(len(members) - 1, 1)))
        self.ridge_ = self.ridge or gaussian.needed_ridge(covariances, rows)
        self.whiteners_ = [covariance.whitener(self.ridge_) for covariance in covariances]
        log_determinants = np.array([c.log_determinant(self.ridge_) for c in covariances])
        self.log_peaks_ = -0.5 * (log_determinants + rows.shape[1] * np.log(2 * np.pi))
        if self.priors:
            self.log_peaks_ += np.log(counts / len(rows))
        return self

    def uncertainty(self, features: ArrayLike) -> np.ndarray:
        """One score per row. Raises ``ValueError`` if the width is not the fitted one."""
        rows = self._new_rows(features)
        return np.concatenate([self._surprise(rows[part]) for part in gaussian.in_blocks(rows)])

    def _surprise(self, rows: np.ndarray) -> np.ndarray:
        distances = [
            gaussian.squared_lengths((rows - centroid) @ whitener)
            for centroid, whitener in zip(self.centroids_, self.whiteners_, strict=True)
        ]
        return -logsumexp(self.log_peaks_ - 0.5 * np.stack(distances, axis=1), axis=1)
