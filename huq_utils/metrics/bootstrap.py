"""Is one score's AUC-RC lower than another's by more than chance?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from huq_utils.arrays import as_errors, as_numbers, require_count, require_share
from huq_utils.metrics.resampling import BLOCK_VALUES, draw_counts, over_seeds, row_axes, row_counts  # noqa: F401
from huq_utils.metrics.selective import error_costs, tie_groups

# Rows are fetched in the order of their scores; with this many resamples each fetch fills a whole
# cache line.
_BLOCK = 32


@dataclass(frozen=True)
class Interval:
    """A difference with its percentile interval. ``f"{interval:.1f}"`` shows all three.

    ``draws`` holds the difference in each resample.
    """

    estimate: float
    low: float
    high: float
    draws: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False, compare=False)

    @property
    def verdict(self) -> str:
        """On the claim "the difference is below zero": held, did not hold or inconclusive."""
        if self.high < 0:
            return "held"
        return "did not hold" if self.low > 0 else "inconclusive"

    def __format__(self, spec: str) -> str:
        numbers = (self.estimate, self.low, self.high)
        return "{} [{}, {}]".format(*(_keeping_sign(number, spec or ".3g") for number in numbers))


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

    Arrays are rows, or seeds x rows with the same test rows for each seed. Each resample draws
    rows and seeds with replacement, the same for both scores, and averages over the seeds.
    Give ``baseline_errors`` when the baseline belongs to another classifier. With ``coverage``,
    the number of errors among that share of most certain rows takes the place of AUC-RC.
    ``relative`` divides by the baseline's mean, within each resample; where that is 0, the
    result is NaN and the resample is left out. Raises ``ValueError`` if the shapes differ.

    >>> errors = [0] * 80 + [1] * 20
    >>> paired_bootstrap(errors, [0.5] * 100, errors).verdict
    'held'
    """
    (scores, wrong), (base_scores, base_wrong) = checked_pair(
        uncertainty, baseline, errors, baseline_errors
    )
    both = resampled_losses(
        [*scores, *base_scores], [*wrong, *base_wrong], coverage, n_resamples, seed
    )
    losses, base_losses = np.split(both, 2)
    return change_interval(losses, base_losses, relative=relative, confidence=confidence, seed=seed)


def checked_pair(
    uncertainty: ArrayLike,
    baseline: ArrayLike,
    errors: ArrayLike,
    baseline_errors: ArrayLike | None,
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each side's scores and errors, as seeds x rows."""
    axes = row_axes(uncertainty)
    given = {
        "uncertainty": as_numbers(uncertainty, "uncertainty", axes),
        "baseline": as_numbers(baseline, "baseline", axes),
        "errors": as_errors(errors, "errors", axes),
    }
    if baseline_errors is not None:
        given["baseline_errors"] = as_errors(baseline_errors, "baseline_errors", axes)
    if len({array.shape for array in given.values()}) > 1:
        shapes = ", ".join(f"{name} is {array.shape}" for name, array in given.items())
        raise ValueError(f"the shapes differ: {shapes}")
    scores, base_scores, wrong, *other = map(np.atleast_2d, given.values())
    return [(scores, wrong), (base_scores, other[0] if other else wrong)]


def resampled_losses(
    scores: Sequence[np.ndarray],
    errors: Sequence[np.ndarray],
    coverage: float | None,
    n_resamples: int,
    seed: int,
) -> np.ndarray:
    """For each checked score, its AUC-RC or accepted errors: on the rows, then in each resample."""
    require_count(n_resamples, "n_resamples")
    if coverage is not None:
        require_share(coverage, "coverage")
    rankings = [_Ranking(*pair) for pair in zip(scores, errors, strict=True)]
    blocks = (b.astype(np.int32) for b in row_counts(len(scores[0]), n_resamples, seed, _BLOCK))
    return np.hstack([[one.loss(counts, coverage) for one in rankings] for counts in blocks])


def change_interval(
    losses: np.ndarray,
    base_losses: np.ndarray,
    *,
    relative: bool = False,
    confidence: float = 0.95,
    seed: int = 0,
) -> Interval:
    """The mean difference between two arrays of ``resampled_losses``, with a row for each seed."""
    require_share(confidence, "confidence")
    change = over_seeds(losses - base_losses, seed)
    if relative:
        whole = over_seeds(base_losses, seed)
        change = change / np.where(whole > 0, whole, np.nan)
    return interval_of(change, confidence)


def mean_interval(intervals: Iterable[Interval], *, confidence: float = 0.95) -> Interval:
    """The mean of independent bootstrapped differences, such as one for each data set.

    It speaks of these differences, not of others that might have been measured. Raises
    ``ValueError`` unless there is at least one, and all have the same number of resamples.
    """
    require_share(confidence, "confidence")
    intervals = list(intervals)
    sizes = [len(interval.draws) for interval in intervals]
    if len(set(sizes)) != 1 or not sizes[0]:
        raise ValueError(f"intervals need the same number of resamples, but have {sizes}")
    # Bootstraps with one seed share their random numbers; shuffling makes them independent.
    draws = np.random.default_rng(0).permuted([interval.draws for interval in intervals], axis=1)
    estimate = np.mean([interval.estimate for interval in intervals])
    return _percentiles(float(estimate), draws.mean(axis=0), confidence)


def paired_difference(first: Interval, second: Interval, *, confidence: float = 0.95) -> Interval:
    """``first`` minus ``second``, which were bootstrapped on the same rows with the same seed.

    Raises ``ValueError`` unless both have resamples, and equally many.
    """
    require_share(confidence, "confidence")
    if not 0 < len(first.draws) == len(second.draws):
        sizes = [len(first.draws), len(second.draws)]
        raise ValueError(f"intervals need the same number of resamples, but have {sizes}")
    return _percentiles(first.estimate - second.estimate, first.draws - second.draws, confidence)


def interval_of(values: np.ndarray, confidence: float) -> Interval:
    """From an estimate that is followed by its resamples. With none, the bounds are NaN."""
    return _percentiles(float(values[0]), values[1:], confidence)


def _percentiles(estimate: float, draws: np.ndarray, confidence: float) -> Interval:
    defined = draws[~np.isnan(draws)]  # a resample can miss all of a small group's rows
    tails = [(1 - confidence) / 2, (1 + confidence) / 2]
    low, high = np.quantile(defined, tails) if len(defined) else (np.nan, np.nan)
    return Interval(estimate, float(low), float(high), draws)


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


def _keeping_sign(number: float, spec: str) -> str:
    """A bound's side of zero decides the verdict, so only zero itself may be shown as zero."""
    if number == 0:
        return "0"
    text = format(number, spec)
    if float(text.rstrip("%").replace(",", "")) != 0:
        return text
    unit, scale = ("%", 100) if text.endswith("%") else ("", 1)
    return np.format_float_positional(scale * number, 1, fractional=False, sign=True) + unit
