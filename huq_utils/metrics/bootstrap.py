"""Is one score's AUC-RC lower than another's by more than chance?"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from huq_utils import arrays
from huq_utils.metrics.intervals import Interval, Resampled
from huq_utils.metrics.resampling import row_axes, row_counts
from huq_utils.metrics.selective import error_costs, tie_groups

# Rows are fetched in the order of their scores; with this many resamples each fetch fills a whole
# cache line.
_BLOCK = 32


def paired_bootstrap(
    uncertainty: ArrayLike,
    baseline: ArrayLike,
    errors: ArrayLike,
    *,
    baseline_errors: ArrayLike | None = None,
    coverage: float | None = None,
    relative: bool = False,
    n_resamples: int = 2000,
    confidence: float = 0.95,
    seed: int = 0,
) -> Interval:
    """AUC-RC of ``uncertainty`` minus that of ``baseline``: below zero, the first is better.

    Arrays are rows, or seeds x rows with the same test rows for each seed. With rows alone, the
    interval is about that one model on new test rows. With seeds, it is about the mean over new
    seeds too: the rows' bootstrap interval is widened by the seeds' t interval.

    Give ``baseline_errors`` when the baseline belongs to another classifier. With ``coverage``,
    the number of errors among that share of most certain rows takes the place of AUC-RC.
    ``relative`` divides by the baseline's mean, within each resample; where that is 0, the
    result is NaN and the resample is left out. Raises ``ValueError`` if the shapes differ.

    >>> errors = [0] * 80 + [1] * 20
    >>> paired_bootstrap(errors, [0.5] * 100, errors).verdict
    'held'
    """
    axes = row_axes(uncertainty)
    given = {
        "uncertainty": arrays.as_numbers(uncertainty, "uncertainty", axes),
        "baseline": arrays.as_numbers(baseline, "baseline", axes),
        "errors": arrays.as_errors(errors, "errors", axes),
    }
    if baseline_errors is not None:
        given["baseline_errors"] = arrays.as_errors(baseline_errors, "baseline_errors", axes)
    arrays.require_same_shape(given)
    arrays.require_same_order(
        uncertainty=uncertainty, baseline=baseline, errors=errors, baseline_errors=baseline_errors
    )
    scores = np.vstack([given["uncertainty"], given["baseline"]])
    wrong = np.vstack([given["errors"], given.get("baseline_errors", given["errors"])])
    both = np.split(resampled_losses(scores, wrong, coverage, n_resamples, seed), 2)
    losses, base_losses = (Resampled(side, seeded="seeds" in axes) for side in both)
    return losses.change_from(base_losses, relative=relative, confidence=confidence)


def resampled_losses(
    scores: np.ndarray, errors: np.ndarray, coverage: float | None, n_resamples: int, seed: int
) -> np.ndarray:
    """For each row of checked scores, its AUC-RC or accepted errors: as it is, then resampled."""
    arrays.require_count(n_resamples, "n_resamples")
    if coverage is not None:
        arrays.require_share(coverage, "coverage")
    rankings = [_Ranking(*pair) for pair in zip(scores, errors, strict=True)]
    blocks = (b.astype(np.int32) for b in row_counts(len(scores[0]), n_resamples, seed, _BLOCK))
    return np.hstack([[one.loss(counts, coverage) for one in rankings] for counts in blocks])


class _Ranking:
    """Sorted once: a resample changes only how often each row counts.

    Only the groups of tied rows that hold an error matter, and how many rows come before them.
    """

    def __init__(self, scores: np.ndarray, errors: np.ndarray) -> None:
        order, ends = tie_groups(scores)
        wrong = errors[order] > 0
        has_error = np.diff(wrong.cumsum()[ends - 1], prepend=0) > 0
        in_group = np.repeat(has_error, np.diff(ends, prepend=0))
        bounds = np.r_[0, ends[has_error]]

        def summing(chosen: np.ndarray) -> csr_array:
            starts = np.r_[0, chosen.cumsum()][bounds]
            rows = order[chosen][: starts[-1]]
            ones = np.ones(len(rows), dtype=np.int32)
            return csr_array((ones, rows, starts), shape=(len(bounds) - 1, len(order)))

        self.errors, self.right_before = summing(wrong), summing(~in_group)
        self.right_tied = summing(in_group & ~wrong)

    def loss(self, counts: np.ndarray, coverage: float | None) -> np.ndarray:
        """One value for each column of ``counts``, which is rows x resamples."""
        n_rows = len(counts)
        errors = self.errors @ counts
        sizes = errors + self.right_tied @ counts if self.right_tied.nnz else errors
        ends = (self.right_before @ counts + sizes).cumsum(axis=0)
        if coverage is None:
            whole = error_costs(n_rows).take(ends) - error_costs(n_rows).take(ends - sizes)
        else:
            whole = np.clip(coverage * n_rows - (ends - sizes), 0, sizes)
        if self.right_tied.nnz:
            whole = whole * errors / np.maximum(sizes, 1)
        return whole.sum(axis=0)
