"""The rank that a new score would have among stored scores."""

import numpy as np


def reference_rank(scores: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Ranks from 1 to ``len(reference)``; tied reference scores share their middle rank.

    Between two reference scores the rank follows a straight line. Beyond the ends it keeps
    rising or falling, by less than 1, so that new scores keep their order.

    >>> reference_rank(np.array([10, 20, 25, 30]), np.array([10, 20, 20, 30])).tolist()
    [1.0, 2.5, 3.25, 4.0]
    """
    knots, counts = np.unique(reference, return_counts=True)
    ranks = np.cumsum(counts) - (counts - 1) / 2
    if knots[0] > 0:
        # A line to the origin keeps tiny scores apart, such as the SR of very confident rows.
        knots, ranks = np.r_[0, knots], np.r_[0, ranks]
    beyond = scores - np.clip(scores, knots[0], knots[-1])
    growth = np.log1p(np.abs(beyond) / (knots[-1] - knots[0] or 1.0))
    return np.interp(scores, knots, ranks) + np.sign(beyond) * growth / (1 + growth)


def just_above(score: float, known: np.ndarray) -> float:
    """Halfway to the next known score, so that rounding cannot carry a known row across.

    A network's outputs differ in their last digits from one machine to another.
    """
    higher = known[known > score]
    return float(score + higher.min()) / 2 if len(higher) else float(score + 1e-4 * abs(score))
