"""Intervals that allow for both new test rows and new seeds.

Rows are many, so their part comes from the bootstrap. A handful of seeds cannot be resampled, so
their part is Student's t interval. The two half-widths are added in squares. That errs on the wide
side; one t quantile for both parts, with Welch's degrees of freedom, is too narrow for few seeds.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from huq_utils.arrays import require_share

HELD, DID_NOT_HOLD, INCONCLUSIVE = "held", "did not hold", "inconclusive"


@dataclass(frozen=True)
class Interval:
    """An estimate with its confidence interval. ``f"{interval:.1f}"`` shows all three numbers.

    ``draws`` holds the value in each resample of the rows. ``by_seed`` holds each seed's own value,
    in one array for each independent set of models; it is empty if the scores were taken as given.
    ``relative`` marks a change that is a share of its baseline.
    """

    estimate: float
    low: float
    high: float
    draws: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False, compare=False)
    by_seed: tuple[np.ndarray, ...] = field(default=(), repr=False, compare=False)
    relative: bool = field(default=False, repr=False, compare=False)

    @property
    def one_model(self) -> bool:
        """Whether it rests on a single seed, and so describes that model and not the method."""
        return any(len(values) == 1 for values in self.by_seed)

    @property
    def verdict(self) -> str:
        """On the claim "the difference is below zero": held, did not hold or inconclusive.

        One seed cannot show how much seeds vary, so with ``one_model`` it is inconclusive.
        """
        if self.one_model:
            return INCONCLUSIVE
        if self.high < 0:
            return HELD
        return DID_NOT_HOLD if self.low > 0 else INCONCLUSIVE

    def within(self, lowest: float, highest: float = np.inf) -> "Interval":
        """Without the values that the measure cannot take, which the seeds' part may reach."""
        low, high = np.clip([self.low, self.high], lowest, highest).tolist()
        return replace(self, low=low, high=high)

    def __neg__(self) -> "Interval":
        by_seed = tuple(-values for values in self.by_seed)
        return Interval(-self.estimate, -self.high, -self.low, -self.draws, by_seed)

    def __format__(self, spec: str) -> str:
        numbers = (self.estimate, self.low, self.high)
        text = "{} [{}, {}]".format(*(keeping_sign(number, spec or ".3g") for number in numbers))
        return f"{text} (one model)" if self.one_model else text


@dataclass(frozen=True, eq=False)
class Resampled:
    """Along the last axis: a measure on the rows as they are, then its value in each resample.

    ``values`` has seeds as its first axis, and indexing chooses along the axes after that. Unless
    ``seeded``, the scores were taken as given and the first axis has one entry.
    """

    values: np.ndarray
    seeded: bool = True

    def __getitem__(self, index: Any) -> "Resampled":
        return Resampled(self.values[:, index], self.seeded)

    @property
    def estimate(self) -> np.ndarray:
        """The mean over seeds."""
        return self.values[..., 0].mean(axis=0)

    def interval(
        self, confidence: float = 0.95, unseen: np.ndarray | None = None, lowest: float = 0
    ) -> Interval:
        """Of a single measure. With no resamples, the bounds are NaN.

        No resample has a kind of row that the sample missed, so like an exact binomial interval it
        can allow for one ``unseen`` row at ``lowest`` and one 1 higher, of these relative weights.
        """
        mean, by_seed = self.values.mean(axis=0), (self.values[:, 0],) * self.seeded
        found = _interval(mean[0], mean[1:], by_seed, confidence)
        if unseen is None:
            return found
        added = unseen[:, None] * np.random.default_rng(0).exponential(size=len(mean) - 1)
        ends = (mean[1:] + added * [[lowest], [lowest + 1]]) / (1 + added)
        lower, upper = (_interval(mean[0], end, by_seed, confidence) for end in ends)
        return replace(found, low=lower.low, high=upper.high)

    def change_from(self, baseline: "Resampled", *, relative: bool, confidence: float) -> Interval:
        """This measure less another on the same rows and seeds, or ``relative`` to that other."""
        if not relative:
            return Resampled(self.values - baseline.values, self.seeded).interval(confidence)
        mean = _share(self.values.mean(axis=0), baseline.values.mean(axis=0))
        by_seed = (_share(self.values[:, 0], baseline.values[:, 0]),) * self.seeded
        return _interval(mean[0], mean[1:], by_seed, confidence, relative=True)


def paired_difference(first: Interval, second: Interval, *, confidence: float = 0.95) -> Interval:
    """``first`` minus ``second``, which were bootstrapped on the same rows with the same seed.

    If both have equally many training seeds, those are paired in order. Raises ``ValueError``
    unless both have resamples, and equally many.
    """
    _require_same_resamples([first, second])
    by_seed = first.by_seed + (-second).by_seed
    if len(by_seed) == 1:  # each seed is compared with the side that has none
        by_seed = (by_seed[0] + (-second.estimate if first.by_seed else first.estimate),)
    elif len(first.by_seed) == len(second.by_seed) == 1 and len(by_seed[0]) == len(by_seed[1]):
        by_seed = (by_seed[0] + by_seed[1],)
    estimate, draws = first.estimate - second.estimate, first.draws - second.draws
    return _interval(estimate, draws, by_seed, confidence)


def mean_interval(intervals: Iterable[Interval], *, confidence: float = 0.95) -> Interval:
    """The mean of independent differences, such as one for each data set, each with equal weight.

    Relative changes are averaged as ratios, by the geometric mean. The seeds' part is one t
    interval over all runs, which stays valid when some sets vary far more than others (Ibragimov
    and Müller, 2010). Runs weigh more in a set with few seeds, which costs degrees of freedom.
    The interval speaks of these differences, not of others that might have been measured.
    Raises ``ValueError`` unless there is at least one, and all have equally many resamples.
    """
    intervals = list(intervals)
    _require_same_resamples(intervals)
    relative = all(interval.relative for interval in intervals)
    there, back = _scale(relative)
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
        return _interval(back(mean), draws, by_seed, confidence, relative, degrees)


def _interval(
    estimate: float,
    draws: np.ndarray,
    by_seed: tuple[np.ndarray, ...],
    confidence: float,
    relative: bool = False,
    degrees: float | None = None,
) -> Interval:
    require_share(confidence, "confidence")
    defined = draws[~np.isnan(draws)]  # a resample can miss all of a small group's rows
    tails = [(1 - confidence) / 2, (1 + confidence) / 2]
    low, high = np.quantile(defined, tails) if len(defined) else (np.nan, np.nan)
    there, back = _scale(relative)
    with np.errstate(divide="ignore", invalid="ignore"):
        if seeds := np.linalg.norm([_t_reach(there(v), tails[1], degrees) for v in by_seed]):
            centre = there(estimate)
            low = back(centre - np.hypot(np.maximum(centre - there(low), 0), seeds))
            high = back(centre + np.hypot(np.maximum(there(high) - centre, 0), seeds))
    return Interval(float(estimate), float(low), float(high), draws, by_seed, relative)


def _t_reach(values: np.ndarray, quantile: float, degrees: float | None) -> float:
    """The half-width of the t interval for the mean of ``values``."""
    if len(values) == 1 or (values == values[0]).all():
        return 0.0
    return stdtrit(degrees or len(values) - 1, quantile) * values.std(ddof=1) / np.sqrt(len(values))


def _scale(relative: bool) -> tuple[Any, Any]:
    """To the scale on which noise is symmetric, and back: for a relative change, the log ratio."""
    return (np.log1p, np.expm1) if relative else (np.asarray, np.asarray)


def _share(values: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    return (values - baseline) / np.where(baseline > 0, baseline, np.nan)


def _require_same_resamples(intervals: list[Interval]) -> None:
    sizes = [len(interval.draws) for interval in intervals]
    if len(set(sizes)) != 1 or not sizes[0]:
        raise ValueError(f"intervals need the same number of resamples, but have {sizes}")


def keeping_sign(number: float, spec: str) -> str:
    """A bound's side of zero decides the verdict, so only zero itself may be shown as zero."""
    text = format(number, spec)
    unit, scale = ("%", 100) if text.endswith("%") else ("", 1)
    if number == 0:
        return f"0{unit}"
    if float(text.rstrip("%").replace(",", "")) != 0:
        return text
    return np.format_float_positional(scale * number, 1, fractional=False, sign=True) + unit
