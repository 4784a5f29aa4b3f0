"""Scores from a row's nearest training rows."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from huq_utils.arrays import require_count
from huq_utils.uncertainty.base import FeatureEstimator
from huq_utils.uncertainty.gaussian import unit_rows


class Neighbours(FeatureEstimator):
    """Looks at the ``n_neighbours`` nearest training rows by cosine, or at all if fewer.

    >>> near = Neighbours(n_neighbours=2).fit([[1, 0], [0, 1], [-1, 0]], ["a", "b", "b"])
    >>> near.uncertainty([[5, 0]]).round(6).tolist(), near.disagreement([[5, 0]], ["a"]).tolist()
    ([0.5], [0.5])
    """

    def __init__(self, *, n_neighbours: int = 25) -> None:
        self.n_neighbours = n_neighbours

    def fit(self, features: ArrayLike, labels: ArrayLike) -> Self:
        """Keep the training features (rows x features) and their true labels."""
        from sklearn.neighbors import NearestNeighbors

        require_count(self.n_neighbours, "n_neighbours")
        rows, self.row_classes_ = self._training_rows(features, labels)
        self.index_ = NearestNeighbors(
            n_neighbors=min(self.n_neighbours, len(rows)), algorithm="brute"
        ).fit(unit_rows(rows))
        return self

    def uncertainty(self, features: ArrayLike) -> np.ndarray:
        """The mean cosine distance to the neighbours."""
        rows = self._new_rows(features)
        distances, _ = self.index_.kneighbors(unit_rows(rows))
        # Between unit vectors, the cosine distance is half the squared Euclidean one.
        return (distances**2 / 2).mean(axis=1)

    def disagreement(self, features: ArrayLike, predictions: ArrayLike) -> np.ndarray:
        """The share of the neighbours whose label differs from the row's prediction."""
        rows = self._new_rows(features)
        predicted = self._predicted_classes(predictions, features)
        neighbours = self.index_.kneighbors(unit_rows(rows), return_distance=False)
        return (self.row_classes_[neighbours] != predicted[:, None]).mean(axis=1)
