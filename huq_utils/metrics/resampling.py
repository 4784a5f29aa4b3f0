"""The one bootstrap over rows, for any measure that can be computed from row counts.

The rows drawn depend only on their number and on ``seed``, so any two results on the same rows are
paired, however many seeds each has.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from huq_utils.arrays import as_numbers, require_count, require_same_rows, without_tensors
from huq_utils.metrics.intervals import Resampled

# Takes a seed's position and weights (rows x resamples); each result ends in the resample axis.
Measure = Callable[[int, np.ndarray], dict[str, np.ndarray]]
# Resamples are handled this many values at a time, which bounds the memory.
_BLOCK_VALUES = 1_000_000
_KEPT_VALUES = 20_000_000


def resample(
    measure: Measure,
    shape: tuple[int, ...],
    *,
    n_resamples: int,
    clusters: ArrayLike | None,
    seed: int,
) -> dict[str, Resampled]:
    """Each result of ``measure``. ``shape`` is that of the scores: rows, or seeds x rows.

    Rows of one cluster are drawn together; a row without one is drawn alone.
    """
    n_seeds, n_rows = (1, *shape)[-2:]
    members = cluster_numbers(clusters, "clusters") if clusters is not None else np.arange(n_rows)
    require_same_rows(rows=np.empty(n_rows, bool), clusters=members)
    parts = []
    block = max(_BLOCK_VALUES // n_rows, 1)
    for counts in row_counts(int(members.max()) + 1, n_resamples, seed, block):
        weights = counts[members].astype(np.float64)
        with np.errstate(divide="ignore", invalid="ignore"):  # what is undefined becomes NaN
            parts.append([measure(index, weights) for index in range(n_seeds)])
    joined = {
        name: np.concatenate([[one[name] for one in part] for part in parts], axis=-1)
        for name in parts[0][0]
    }
    return {name: Resampled(values, seeded=len(shape) > 1) for name, values in joined.items()}


def row_counts(n_rows: int, n_resamples: int, seed: int, block: int) -> Iterable[np.ndarray]:
    """How often each row counts, as rows x resamples, in blocks. In the first, all count once."""
    if n_resamples != 0:
        require_count(n_resamples, "n_resamples")
    small = n_rows * n_resamples <= _KEPT_VALUES
    return (_kept_row_counts if small else _row_counts)(n_rows, n_resamples, seed, block)


def _row_counts(n_rows: int, n_resamples: int, seed: int, block: int) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(seed).spawn(2)[0]
    yield np.ones((n_rows, 1), dtype=np.int16)
    for start in range(0, n_resamples, block):
        counts = np.empty((min(block, n_resamples - start), n_rows), dtype=np.int16)
        for resampled in counts:
            resampled[:] = np.bincount(rng.integers(n_rows, size=n_rows), minlength=n_rows)
        yield np.ascontiguousarray(counts.T)


@lru_cache(maxsize=10)
def _kept_row_counts(n_rows: int, n_resamples: int, seed: int, block: int) -> list[np.ndarray]:
    """Drawing takes longer than measuring, and every method of an experiment needs the same."""
    return list(_row_counts(n_rows, n_resamples, seed, block))


def rows_or_seeds(
    values: ArrayLike, name: str, check: Callable[..., np.ndarray] = as_numbers
) -> np.ndarray:
    """Checked values, as rows or as seeds x rows."""
    return check(values, name, row_axes(values))


def row_axes(values: ArrayLike) -> tuple[str, ...]:
    """The axes that ``values`` seems to have: rows, or seeds x rows."""
    if getattr(values, "ndim", 0) > 1:
        return ("seeds", "rows")
    first = next(iter(values), None) if np.iterable(values) else None
    return ("seeds", "rows") if np.ndim(without_tensors(first)) > 0 else ("rows",)


def cluster_numbers(ids: ArrayLike, name: str) -> np.ndarray:
    """Numbers from 0 that are equal where the ids are; each missing id gets one of its own."""
    ids = without_tensors(ids)
    if np.ndim(ids) != 1:
        raise ValueError(f"{name} must have one id per row, got shape {np.shape(ids)}")
    numbers, known = pd.factorize(np.asarray(ids, dtype=object))
    alone = numbers < 0
    numbers[alone] = len(known) + np.arange(alone.sum())
    return numbers
