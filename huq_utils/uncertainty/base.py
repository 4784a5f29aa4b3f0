"""What the estimators that work on features share: their input checks."""

import numpy as np
from numpy.typing import ArrayLike

from huq_utils.arrays import as_labels, as_numbers, require_same_rows
from huq_utils.estimator import Estimator

_AXES = ("rows", "features")


class FeatureEstimator(Estimator):
    """Sets ``classes_`` and ``n_features_in_``; labels may be of any one type."""

    def _training_rows(
        self, features: ArrayLike, labels: ArrayLike
    ) -> tuple[np.ndarray, np.ndarray]:
        """The features, and each label's position in ``classes_``."""
        rows, names = as_numbers(features, "features", _AXES), as_labels(labels, "labels")
        require_same_rows(features=features, labels=labels)
        self.classes_, classes = np.unique(names, return_inverse=True)
        self.n_features_in_ = rows.shape[1]
        return rows, classes

    def _new_rows(self, features: ArrayLike) -> np.ndarray:
        self._require_fitted("classes_")
        rows = as_numbers(features, "features", _AXES)
        if rows.shape[1] != self.n_features_in_:
            raise ValueError(
                f"features has {rows.shape[1]} columns, but fit was given {self.n_features_in_}"
            )
        return rows

    def _predicted_classes(self, predictions: ArrayLike, features: ArrayLike) -> np.ndarray:
        names = as_labels(predictions, "predictions")
        require_same_rows(features=features, predictions=predictions)
        positions = {name: index for index, name in enumerate(self.classes_.tolist())}
        try:
            return np.array([positions[name] for name in names.tolist()])
        except KeyError as error:
            raise ValueError(
                f"predictions has {error}, which is none of the fitted labels {list(positions)}"
            ) from None
