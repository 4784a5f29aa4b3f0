"""A covariance matrix, factorised for distances, and mended when it is singular."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.sparse import csr_array

RELATIVE_RIDGE = 1e-6
_BLOCK_ROWS = 2000


class Covariance:
    """The eigenvalues and eigenvectors of D' D / divisor, where D comes in blocks of rows."""

    def __init__(self, deviations: Iterable[np.ndarray], divisor: float) -> None:
        scatter = np.asarray(sum(block.T @ block for block in deviations))
        self.variances, self.axes = np.linalg.eigh(scatter / divisor)

    def is_singular(self, scale: float) -> bool:
        """Whether some direction's variance is no more than rounding error."""
        rounding = len(self.variances) * np.finfo(np.float64).eps
        return bool(self.variances[0] <= rounding * max(self.variances[-1], rounding * scale))

    def whitener(self, ridge: float) -> np.ndarray:
        """The matrix W with W W' = (covariance + ridge I)^-1."""
        return self.axes / np.sqrt(np.maximum(self.variances, 0) + ridge)

    def log_determinant(self, ridge: float) -> float:
        return float(np.log(np.maximum(self.variances, 0) + ridge).sum())


def needed_ridge(covariances: list[Covariance], rows: np.ndarray) -> float:
    """0 if every covariance can be inverted; else a millionth of the rows' mean variance."""
    # Measured from the first row, so that equal rows have a variance of exactly 0.
    first = rows[0]
    offset = sum((rows[part] - first).sum(axis=0) for part in in_blocks(rows)) / len(rows)
    total = sum(squared_lengths(rows[part] - first - offset).sum() for part in in_blocks(rows))
    scale = float(total / rows.size or np.square(first).mean() or 1.0)
    singular = any(covariance.is_singular(scale) for covariance in covariances)
    return RELATIVE_RIDGE * scale if singular else 0.0


def in_blocks(rows: np.ndarray) -> Iterator[slice]:
    """Slices whose temporary arrays stay small, so that time grows no faster than the rows."""
    return (slice(start, start + _BLOCK_ROWS) for start in range(0, len(rows), _BLOCK_ROWS))


def class_means(rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
    members = csr_array((np.ones(len(rows)), (classes, np.arange(len(rows)))))
    return members @ rows / np.bincount(classes)[:, None]


def squared_lengths(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Each row scaled to length 1. A row of zeros stays as it is."""
    lengths = np.sqrt(squared_lengths(rows))
    return rows / np.where(lengths > 0, lengths, 1)[:, None]
