"""An RBF classifier on embeddings, fitted once for each fold of a cross-validation. No torch."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from huq_utils.uncertainty.gaussian import in_blocks, unit_rows

# With no more landmarks than this, the cost grows in step with the rows.
MAX_LANDMARKS = 2000


@dataclass
class FoldedKernelRidge:
    """Kernel ridge regression on the rows' likeness to some ``landmarks`` (Nyström's method).

    ``weights`` is landmarks x folds x classes. The folds share their kernel, so five models cost
    little more than one, which scikit-learn's own estimators cannot offer.
    """

    # The kernel's rate of decay, relative to the embeddings' variance, and the ridge.
    SHARPNESS, PENALTY = 1.0, 1.0

    landmarks: np.ndarray
    gamma: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def fit(
        cls, features: np.ndarray, targets: np.ndarray, folds: np.ndarray, n_folds: int, seed: int
    ) -> Self:
        """Each fold's model learns from the rows of all other ``folds``, and from those of -1."""
        from scipy.linalg import cho_factor, cho_solve

        chosen = np.random.RandomState(seed).permutation(len(features))[:MAX_LANDMARKS]
        landmarks = unit_rows(features[chosen])
        gamma = np.array([cls.SHARPNESS / max(float(landmarks.var(axis=0).sum()), 0.01)])
        means = np.array([targets[folds != fold].mean(axis=0) for fold in range(n_folds)])
        self = cls(landmarks, gamma, np.zeros((len(chosen), *means.shape)), means)
        grams, sums = np.zeros((n_folds + 1, len(chosen), len(chosen))), np.zeros_like(self.weights)
        for fold in np.unique(folds):
            rows = np.flatnonzero(folds == fold)
            for part in in_blocks(rows):
                kernel = self._kernel(features[rows[part]])
                grams[fold] += kernel.T @ kernel
                learners = (np.arange(n_folds) != fold)[:, None]
                sums += np.tensordot(kernel, (targets[rows[part], None] - means) * learners, (0, 0))
        # The small diagonal keeps equal landmarks from making the system singular.
        total = grams.sum(axis=0) + cls.PENALTY * (
            self._kernel(landmarks) + 1e-4 * np.eye(len(chosen))
        )
        for fold in range(n_folds):
            self.weights[:, fold] = cho_solve(cho_factor(total - grams[fold]), sums[:, fold])
        return self

    def margins(self, features: np.ndarray) -> np.ndarray:
        """Rows x folds x classes."""
        kernels = (self._kernel(features[part]) for part in in_blocks(features))
        return np.concatenate([np.tensordot(k, self.weights, 1) for k in kernels]) + self.intercepts

    def _kernel(self, features: np.ndarray) -> np.ndarray:
        # In float32, rounding could give nearly equal embeddings a kernel that is none.
        rows, marks = (unit_rows(each.astype(np.float64)) for each in (features, self.landmarks))
        return np.exp(2 * self.gamma * (rows @ marks.T - 1))
