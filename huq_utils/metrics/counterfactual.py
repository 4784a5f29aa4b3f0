"""How far a score moves when nothing but the identity in a text is changed."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from huq_utils.arrays import require_same_order, require_same_rows
from huq_utils.metrics.intervals import Interval
from huq_utils.metrics.resampling import cluster_numbers, resample, rows_or_seeds


def counterfactual_gap(scores: ArrayLike, pairs: ArrayLike) -> float:
    """The counterfactual token fairness gap (Garg et al., 2019); 0 is blind to identity.

    Rows with the same id in ``pairs`` are swaps of one another. Each row's mean absolute distance
    from its swaps is averaged over the rows that have any; with none, the gap is NaN. ``scores``
    are probabilities of toxicity: rows, or seeds x rows. Pass toxic and harmless rows apart.

    >>> round(counterfactual_gap([0.1, 0.5, 0.2, 0.2, 0.9], ["a", "a", "b", "b", None]), 3)
    0.2
    """
    return counterfactual_interval(scores, pairs, n_resamples=0).estimate


def counterfactual_interval(
    scores: ArrayLike,
    pairs: ArrayLike,
    *,
    n_resamples: int = 1000,
    confidence: float = 0.95,
    seed: int = 0,
) -> Interval:
    """``counterfactual_gap`` with an interval that resamples whole pairs, and allows for seeds."""
    given, numbers = rows_or_seeds(scores, "scores"), cluster_numbers(pairs, "pairs")
    require_same_rows(scores=given.T, pairs=numbers)
    require_same_order(scores=scores, pairs=pairs)
    sizes = np.bincount(numbers)[numbers]
    shares = []
    for values in np.atleast_2d(given):
        # The k-th smallest of n is added in k - 1 of the distances and subtracted in n - k.
        place = pd.Series(values).groupby(numbers).rank().to_numpy()
        shares.append(2 * values * (2 * place - sizes - 1) / np.maximum(sizes - 1, 1))

    def measure(index: int, weights: np.ndarray) -> dict[str, np.ndarray]:
        return {"gap": shares[index] @ weights / ((sizes > 1) @ weights)}

    gaps = resample(measure, given.shape, n_resamples=n_resamples, clusters=numbers, seed=seed)
    return gaps["gap"].interval(confidence).within(0)
