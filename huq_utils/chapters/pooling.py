"""One interval for the mean over several data sets."""

from collections.abc import Iterable

import numpy as np

from huq_utils.metrics.intervals import (
    Interval,
    interval_from,
    require_same_resamples,
    symmetric_scale,
)


def mean_interval(intervals: Iterable[Interval], *, confidence: float = 0.95) -> Interval:
    """The mean of independent differences, such as one for each data set, each with equal weight.

    Relative changes are averaged as ratios, by the geometric mean. The seeds' part is one t
    interval over all runs, which stays valid when some sets vary far more than others (Ibragimov
    and Müller, 2010). Runs weigh more in a set with few seeds, which costs degrees of freedom.
    The interval speaks of these differences, not of others that might have been measured.
    Raises ``ValueError`` unless there is at least one, and all have equally many resamples.
    """
    intervals = list(intervals)
    require_same_resamples(intervals)
    relative = all(interval.relative for interval in intervals)
    there, back = symmetric_scale(relative)
    degrees = None
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = there([interval.estimate for interval in intervals]).mean()
        # Bootstraps with one seed share their random numbers; shuffling makes them independent.
        draws = np.random.default_rng(0).permuted(there([i.draws for i in intervals]), axis=1)
        sets = [there(values) for interval in intervals for values in interval.by_seed]
        if all(len(interval.by_seed) == 1 for interval in intervals):
            sizes = np.array([len(values) for values in sets])
            weights = np.repeat(sizes.mean() / sizes, sizes)
            sets = [mean + weights * (np.concatenate(sets) - mean)]
            # Satterthwaite's count, from the weights alone: few seeds cannot estimate variances.
            degrees = max((weights**2).sum() ** 2 / (weights**4).sum() - 1, 1)
        else:
            sets = [values / len(intervals) for values in sets]
        by_seed, draws = tuple(map(back, sets)), back(draws.mean(axis=0))
        return interval_from(back(mean), draws, by_seed, confidence, relative, degrees)
