"""RDE: a distance that outliers among the training rows cannot bend."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from huq_utils.arrays import as_flags, require_count, require_same_rows
from huq_utils.uncertainty.base import FeatureEstimator
from huq_utils.uncertainty.gaussian import Covariance, in_blocks, needed_ridge, squared_lengths

# The kernel matrix grows with the square of the rows, so above this a subsample is used.
MAX_KERNEL_ROWS = 5000
# The kernel's gamma times the features' total variance: about what the paper's kernel gives on
# a fine-tuned MiniLM. At 1, the usual rule, far rows often score lower than near ones.
_DATA_GAMMA = 0.1
_PROBE_ROWS = 200
_ADVICE = 'RDE(kernel_width="data") fits the kernel to the scale of the training features'


@dataclass(repr=False, eq=False)
class RDE(FeatureEstimator):
    """Robust density estimation (Yoo et al., 2022).

    Kernel PCA reduces the features to ``n_components``. For each class, the minimum covariance
    determinant (MCD) then picks the rows that describe it. The score is the squared distance
    to the **predicted** class. MCD's search is random, and ``random_state`` can change single
    scores noticeably, though AUC-RC little.

    Above 1,500 rows the kernel's eigenvectors come from a randomised solver, and above 1,500 in a
    class MCD tries fewer starts. ``exhaustive`` turns both short cuts off, which is the authors'
    procedure and the one behind the run records.

    The kernel is exp(-squared distance / (10 x total variance)), so the features' scale does not
    matter. ``kernel_width="paper"`` gives the paper's exp(-squared distance / number of features),
    which the run records use; it fails as the features grow in scale. Either way a warning says
    when scores are flat, or fail to rise with the distance from a class.

    MCD is undefined for a class whose rows span fewer directions than there are components.
    Such a class keeps all its rows. After ``fit``, ``robust_`` says for each of ``classes_``
    whether MCD was used, and ``ridge_`` what was added to its covariance's diagonal. ``inliers_``
    marks the training rows that were kept.

    >>> rows = np.random.default_rng(0).normal(size=(200, 2))
    >>> rde = RDE(n_components=3).fit(rows, ["a"] * 200)
    >>> near, far = rde.uncertainty([[0.5, 0.5], [4, 4]], ["a", "a"])
    >>> bool(near < far)
    True
    """

    n_components: int = 100
    random_state: int | None = 0
    _: KW_ONLY
    exhaustive: bool = False
    kernel_width: Literal["paper", "data"] = "data"

    def fit(
        self, features: ArrayLike, labels: ArrayLike, *, inliers: ArrayLike | None = None
    ) -> Self:
        """Fit to training features (rows x features) and their true labels.

        ``inliers``, from an earlier fit's ``inliers_``, takes the place of MCD's search, whose
        outcome can differ between machines. ``robust_`` then says which classes lost a row.
        """
        from huq_utils.uncertainty.robust import find_inliers

        require_count(self.n_components, "n_components")
        rows, classes = self._training_rows(features, labels)
        given = None if inliers is None else _checked_inliers(inliers, classes)
        self._fit_kernel(rows[_kernel_rows(classes)])
        embedded = self._embed(rows)

        self.inliers_ = np.ones(len(rows), dtype=bool)
        self.centroids_, self.whiteners_, self.robust_, self.ridge_ = [], [], [], []
        for index in range(len(self.classes_)):
            own = classes == index
            if given is None:
                kept = find_inliers(embedded[own], self.random_state, exhaustive=self.exhaustive)
            else:
                kept = None if given[own].all() else given[own]
            self.robust_.append(kept is not None)
            self.inliers_[own] = True if kept is None else kept
            members = embedded[own & self.inliers_]
            covariance = Covariance([members - members.mean(axis=0)], len(members))
            self.ridge_.append(needed_ridge([covariance], embedded))
            self.centroids_.append(members.mean(axis=0))
            self.whiteners_.append(covariance.whitener(self.ridge_[-1]))
        self._warn_if_meaningless(rows, classes, embedded)
        return self

    def uncertainty(self, features: ArrayLike, predictions: ArrayLike) -> np.ndarray:
        """One score per row. Raises ``ValueError`` for a predicted label that was not fitted."""
        rows = self._new_rows(features)
        predicted = self._predicted_classes(predictions, features)
        embedded = self._embed(rows)
        if np.ptp(embedded, axis=0).max() < 1e-9 and not np.allclose(rows, rows[0], atol=0):
            warnings.warn(
                f"RDE's kernel cannot tell these {len(rows)} rows apart, so their scores are flat. "
                "Are they on the same scale as the training features?" + self._advice(),
                stacklevel=2,
            )
        return self._distances(embedded, predicted)

    def _fit_kernel(self, basis: np.ndarray) -> None:
        from sklearn.decomposition import KernelPCA

        from huq_utils.uncertainty.robust import MANY_ROWS

        if self.kernel_width not in ("paper", "data"):
            raise ValueError(f'kernel_width must be "paper" or "data", got {self.kernel_width!r}')
        follows_data = self.kernel_width == "data" and np.ptp(basis, axis=0).any()
        self.kernel_pca_ = KernelPCA(
            self.n_components,
            kernel="rbf",
            gamma=_DATA_GAMMA / basis.var(axis=0).sum() if follows_data else None,
            eigen_solver="dense" if self.exhaustive or len(basis) <= MANY_ROWS else "randomized",
            random_state=self.random_state,
        )
        try:
            eigenvalues = self.kernel_pca_.fit(basis).eigenvalues_
        except ValueError as error:
            raise ValueError(f"RDE's kernel finds no components here.{self._advice()}") from error
        # Distances do not depend on the components' scales, but MinCovDet's absolute
        # tolerances do: give each component unit variance, and drop those that are noise.
        kept = eigenvalues > max(1e-10 * eigenvalues[0], 1e-13 * len(eigenvalues))
        self.scales_ = np.sqrt(eigenvalues[kept] / len(basis)) if kept.any() else np.ones(1)

    def _warn_if_meaningless(
        self, rows: np.ndarray, classes: np.ndarray, embedded: np.ndarray
    ) -> None:
        """Move training rows twice as far from their class's mean: most should score higher."""
        means = np.array([rows[classes == index].mean(axis=0) for index in np.unique(classes)])
        probes = slice(None, None, max(len(rows) // _PROBE_ROWS, 1))
        own = classes[probes]
        near = self._distances(embedded[probes], own)
        far = self._distances(self._embed(2 * rows[probes] - means[own]), own)
        # Outside these bounds the kernel between rows of a class is 1 up to rounding, or near 0.
        spread = self.kernel_pca_.gamma_ * squared_lengths(rows - means[classes]).mean()
        if not 1e-12 < spread < 2 or np.mean(far > 1.01 * near) <= 0.5:
            warnings.warn(
                "RDE's scores mean little for these features (standard deviation "
                f"{np.sqrt(rows.var(axis=0).mean()):.2g}): they do not follow a row's distance "
                "from its class." + self._advice(),
                stacklevel=3,
            )

    def _advice(self) -> str:
        return f" {_ADVICE}." if self.kernel_width == "paper" else ""

    def _distances(self, embedded: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        distances = np.empty(len(embedded))
        for index, centroid in enumerate(self.centroids_):
            deviations = embedded[predicted == index] - centroid
            distances[predicted == index] = squared_lengths(deviations @ self.whiteners_[index])
        return distances

    def _embed(self, rows: np.ndarray) -> np.ndarray:
        parts = [self.kernel_pca_.transform(rows[part]) for part in in_blocks(rows)]
        return np.vstack(parts)[:, : len(self.scales_)] / self.scales_


def _checked_inliers(inliers: ArrayLike, classes: np.ndarray) -> np.ndarray:
    flags = as_flags(inliers, "inliers")
    require_same_rows(labels=classes, inliers=flags)
    if set(classes[flags]) != set(classes):
        raise ValueError("inliers must keep a row of every class")
    return flags


def _kernel_rows(classes: np.ndarray) -> np.ndarray:
    """All rows, or like the authors the first fold of an unshuffled stratified split."""
    from sklearn.model_selection import StratifiedKFold

    if len(classes) <= MAX_KERNEL_ROWS:
        return np.arange(len(classes))
    folds = StratifiedKFold(max(len(classes) // MAX_KERNEL_ROWS, 2))
    return next(folds.split(classes, classes))[1]
