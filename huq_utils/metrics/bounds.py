"""The binomial bounds behind a certificate, for every group at every threshold."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaincinv

# More labelled rows are said to help if up to this many times as many would do.
_MOST_GROWTH = 100


def grid_size(n_rows: float) -> int:
    """How many coverages are tried. More rows can afford a finer grid."""
    return round(min(max(math.sqrt(n_rows) / 2, 5), 100))


def coverage_grid(sorted_scores: np.ndarray) -> np.ndarray:
    """The thresholds that are tried for a risk: those of evenly spaced coverages."""
    n_rows = len(sorted_scores)
    size = grid_size(n_rows) if n_rows else 0
    return sorted_scores[(np.arange(1, size + 1) * n_rows - 1) // max(size, 1)]


def risk_bound(mistakes: ArrayLike, rows: ArrayLike, level: float) -> np.ndarray:
    """The error rate at which so few mistakes have the probability ``level`` (Clopper-Pearson)."""
    wrong, right = np.asarray(mistakes), np.subtract(rows, mistakes)
    return np.where(right > 0, betaincinv(wrong + 1, np.maximum(right, 1e-9), 1 - level), 1.0)


@dataclass(frozen=True)
class Counts:
    """Groups x thresholds. The first group is all rows, and ``toxic`` has one column."""

    accepted: np.ndarray
    wrong: np.ndarray
    missed: np.ndarray
    toxic: np.ndarray
    n_eligible: float

    @classmethod
    def of(cls, rows: pd.DataFrame, members: np.ndarray, thresholds: np.ndarray) -> "Counts":
        first_to_accept = np.searchsorted(thresholds, rows["score"])
        eligible = rows["eligible"].to_numpy()

        def up_to_each(marked: np.ndarray) -> np.ndarray:
            steps = [
                np.bincount(first_to_accept[group & marked], minlength=len(thresholds))
                for group in members.T
            ]
            return np.cumsum(steps, axis=1)

        wrong = up_to_each(eligible & rows["wrong"].to_numpy())
        missed = up_to_each(eligible & rows["missed"].to_numpy())
        toxic = members[rows["toxic"].to_numpy()].sum(axis=0)[:, None]
        return cls(up_to_each(eligible), wrong, missed, toxic, eligible.sum())

    def at(self, chosen: ArrayLike) -> "Counts":
        parts = self.accepted, self.wrong, self.missed
        accepted, wrong, missed = (part[:, np.asarray(chosen)] for part in parts)
        return Counts(accepted, wrong, missed, self.toxic, self.n_eligible)

    def times(self, growth: float) -> "Counts":
        return Counts(*(part * growth for part in vars(self).values()))


@dataclass(frozen=True)
class Promises:
    """One that is not asked for has bounds of NaN, and is kept everywhere."""

    risk: float | None
    miss: float | None
    delta: float

    def __post_init__(self) -> None:
        if self.risk is None and self.miss is None:
            raise ValueError("give a risk, a miss rate, or both")
        for name, value in vars(self).items():
            given = value is not None or name == "delta"
            if given and not (isinstance(value, Real) and 0 < value < 1):
                raise ValueError(f"{name} must be above 0 and below 1 (0.02 is 2%), got {value!r}")

    @property
    def level(self) -> float:
        """How often each promise may fail."""
        return self.delta if None in (self.risk, self.miss) else self.delta / 2

    def risk_bounds(self, counts: Counts) -> np.ndarray:
        if self.risk is None:
            return np.full((1, 1), np.nan)
        return risk_bound(counts.wrong, counts.accepted, self.level / grid_size(counts.n_eligible))

    def miss_bounds(self, counts: Counts) -> np.ndarray:
        if self.miss is None:
            return np.full((1, 1), np.nan)
        return risk_bound(counts.missed, counts.toxic, self.level)

    def keeps_risk(self, counts: Counts) -> np.ndarray:
        if self.risk is None:
            return np.ones(counts.accepted.shape[1], bool)
        return (self.risk_bounds(counts) <= self.risk).all(axis=0)

    def keeps_miss(self, counts: Counts) -> np.ndarray:
        tried = np.arange(counts.accepted.shape[1])
        if self.miss is None:
            return tried >= 0
        # There is a threshold for each miss, so bisect the rising bounds rather than compute all.
        return tried < bisect_right(
            tried, self.miss, key=lambda one: self.miss_bounds(counts.at([one])).max()
        )

    def growth_needed(self, counts: Counts) -> float | None:
        """How many times the rows would keep the promises, at the rates seen."""
        for growth in np.geomspace(1.1, _MOST_GROWTH, 60):
            grown = counts.times(growth)
            if (self.keeps_risk(grown) & self.keeps_miss(grown)).any():
                return float(growth)
        # With no mistake in sight only the number of rows is in the way, however many it takes.
        needs = []
        for target, level, mistakes, rows in [
            (self.risk, self.level / grid_size(math.inf), counts.wrong, counts.accepted),
            (self.miss, self.level, counts.missed, counts.toxic),
        ]:
            if target is not None:
                enough = math.log(level) / math.log1p(-target) / np.maximum(rows, 1)
                needs.append(np.where((mistakes == 0) & (rows > 0), enough, np.inf))
        least = float(np.max(needs, axis=(0, 1)).min())
        return least if math.isfinite(least) else None

    def out_of_reach(self, counts: Counts) -> bool:
        """Whether at every threshold some group's risk is clearly over the target."""
        if self.risk is None:
            return False
        right, level = counts.accepted - counts.wrong, self.delta / len(counts.accepted)
        return bool((1 - risk_bound(right, counts.accepted, level)).max(axis=0).min() > self.risk)
