"""Is one score's AUC-RC lower than another's by more than chance?"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from huq_utils.arrays import as_errors, as_numbers, require_count, require_share
from huq_utils.metrics.selective import grouped_auc_rc, tie_groups

# Resamples are handled this many values at a time, which bounds the memory.
BLOCK_VALUES = 100_000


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
    require_count(n_resamples, "n_resamples")
    require_share(confidence, "confidence")
    if coverage is not None:
        require_share(coverage, "coverage")
    axes = ("seeds", "rows") if np.asarray(uncertainty, dtype=object).ndim > 1 else ("rows",)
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
    base_wrong = other[0] if other else wrong
    n_seeds, n_rows = scores.shape
    first = [_Ranking(*run) for run in zip(scores, wrong, strict=True)]
    second = [_Ranking(*run) for run in zip(base_scores, base_wrong, strict=True)]

    def change(row_counts: np.ndarray, seed_shares: np.ndarray) -> np.ndarray:
        losses, base_losses = (
            np.array([ranking.loss(row_counts, coverage) for ranking in side])
            for side in (first, second)
        )
        difference = ((losses - base_losses) * seed_shares).sum(axis=0)
        if not relative:
            return difference
        whole = (base_losses * seed_shares).sum(axis=0)
        return difference / np.where(whole > 0, whole, np.nan)

    rng = np.random.default_rng(seed)
    block = max(BLOCK_VALUES // n_rows, 1)
    values = [change(np.ones((n_rows, 1), dtype=np.int32), np.full((n_seeds, 1), 1 / n_seeds))]
    for start in range(0, n_resamples, block):
        size = min(block, n_resamples - start)
        row_counts = draw_counts(rng, size, n_rows)
        values.append(change(row_counts, draw_counts(rng, size, n_seeds) / n_seeds))
    return interval_of(np.concatenate(values), confidence)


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
    """Sorted once: a resample changes only how often each row counts."""

    def __init__(self, scores: np.ndarray, errors: np.ndarray) -> None:
        order, ends = tie_groups(scores)
        wrong = errors[order].astype(np.int32)
        # The order among right answers is of no account, so each run of them becomes one group.
        has_error = np.diff(wrong.cumsum()[ends - 1], prepend=0) > 0
        bounds = np.r_[0, ends[has_error | np.r_[has_error[1:], True]]]
        self.members = csr_array((np.ones_like(wrong), order, bounds))
        self.errors = csr_array((wrong, order, bounds), copy=True)
        self.errors.eliminate_zeros()

    def loss(self, row_counts: np.ndarray, coverage: float | None) -> np.ndarray:
        """One value for each column of ``row_counts``, which is rows x resamples."""
        sizes, group_errors = (self.members @ row_counts).T, (self.errors @ row_counts).T
        ends, n_rows = sizes.cumsum(axis=1), len(row_counts)
        if coverage is None:
            return grouped_auc_rc(ends, group_errors, n_rows)
        accepted = np.clip(coverage * n_rows - (ends - sizes), 0, sizes)
        return (group_errors * accepted / np.maximum(sizes, 1)).sum(axis=1)


def draw_counts(rng: np.random.Generator, size: int, n: int) -> np.ndarray:
    """How often each of ``n`` things is drawn in each of ``size`` resamples, as n x size."""
    counts = [np.bincount(drawn, minlength=n) for drawn in rng.integers(n, size=(size, n))]
    return np.ascontiguousarray(np.array(counts, dtype=np.int32).T)


def _keeping_sign(number: float, spec: str) -> str:
    """A bound's side of zero decides the verdict, so only zero itself may be shown as zero."""
    if number == 0:
        return "0"
    text = format(number, spec)
    if float(text.rstrip("%").replace(",", "")) != 0:
        return text
    return f"{100 * number:+.1g}%" if text.endswith("%") else f"{number:+.1g}"
