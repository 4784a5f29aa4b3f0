"""The binomial bounds behind a certificate, for every group at every threshold."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betainc, betaincinv

from huq_utils.arrays import as_errors, as_flags, as_groups, as_numbers, require_same_rows

# More labelled rows are said to help if up to this many times as many would do.
_MOST_GROWTH = 100


def grid_size(n_rows: float) -> int:
    """How many coverages are tried. More rows can afford a finer grid."""
    return round(min(max(math.sqrt(n_rows) / 2, 5), 100))


def risk_bound(mistakes: ArrayLike, rows: ArrayLike, level: float | np.ndarray) -> np.ndarray:
    """The error rate at which so few mistakes have the probability ``level`` (Clopper-Pearson)."""
    wrong, right = np.asarray(mistakes), np.subtract(rows, mistakes)
    return np.where(right > 0, betaincinv(wrong + 1, np.maximum(right, 1e-9), 1 - level), 1.0)


def lower_bound(mistakes: ArrayLike, rows: ArrayLike, level: float) -> np.ndarray:
    """The error rate at which so many mistakes have the probability ``level``."""
    return 1 - risk_bound(np.subtract(rows, mistakes), rows, level)


def thin(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Flags a uniform sample among rows whose chances of being drawn were 1 / ``weights``.

    A row stays with a chance in proportion to its weight, so all end up equally likely.
    """
    return rng.random(len(weights)) * weights.max(initial=0) < weights


class Rows(NamedTuple):
    """Labelled rows. ``members`` is rows x groups, and its first group is all rows.

    For each promise, ``mistakes`` marks the rows that count against it if they are accepted. For
    a promise about one class, ``classes`` marks the rows of that class.
    """

    scores: np.ndarray
    eligible: np.ndarray
    unlabelled: np.ndarray
    members: np.ndarray
    mistakes: dict[str, np.ndarray]
    classes: dict[str, np.ndarray]

    @classmethod
    def checked(
        cls,
        uncertainty: ArrayLike,
        errors: ArrayLike,
        groups: pd.DataFrame | None = None,
        **marks: ArrayLike | None,
    ) -> "Rows":
        """``marks`` are ``among``, ``toxic``, ``missed`` and ``unlabelled``."""
        scores, wrong = as_numbers(uncertainty, "uncertainty"), as_errors(errors, "errors") == 1
        everyone = np.ones(len(scores), bool)
        members = np.empty((len(scores), 0), bool) if groups is None else as_groups(groups)[1]
        flags = {name: as_flags(mark, name) for name, mark in marks.items() if mark is not None}
        require_same_rows(uncertainty=scores, errors=wrong, groups=members, **flags)
        unknown, toxic = flags.get("unlabelled", ~everyone), flags.get("toxic", ~everyone)
        # At its worst, a row with no label adds to a class's mistakes and not to its rows.
        wrong = wrong | unknown
        classes = {"miss": toxic & ~unknown, "false_alarm": ~toxic & ~unknown}
        as_clean, as_toxic = flags.get("missed", wrong), ~flags.get("missed", ~wrong)
        mistakes = {"risk": wrong, "miss": as_clean & (toxic | unknown)}
        mistakes["false_alarm"] = as_toxic & (~toxic | unknown)
        eligible = flags.get("among", everyone)
        return cls(scores, eligible, unknown, np.c_[everyone, members], mistakes, classes)


class Counts(NamedTuple):
    """Each promise's accepted ``mistakes`` and what they are ``out_of``, as groups x thresholds."""

    mistakes: dict[str, np.ndarray]
    out_of: dict[str, np.ndarray]
    n_eligible: float

    @classmethod
    def of(cls, rows: Rows, thresholds: np.ndarray) -> "Counts":
        """``thresholds`` rise."""
        first_to_accept, size = np.searchsorted(thresholds, rows.scores), len(thresholds)

        def up_to_each(marked: np.ndarray) -> np.ndarray:
            chosen = rows.members.T & marked & rows.eligible
            steps = [np.bincount(first_to_accept[group], minlength=size)[:size] for group in chosen]
            return np.cumsum(steps, axis=1)

        out_of = {"risk": up_to_each(rows.eligible)}
        for name, marked in rows.classes.items():
            out_of[name] = rows.members[marked].sum(axis=0)[:, None].repeat(size, axis=1)
        mistakes = {name: up_to_each(marked) for name, marked in rows.mistakes.items()}
        return cls(mistakes, out_of, rows.eligible.sum())

    def bounds(self, name: str, level: float | np.ndarray, at: Any = ...) -> np.ndarray:
        return risk_bound(self.mistakes[name][:, at], self.out_of[name][:, at], level)

    def n_within(self, name: str, target: float, level: float) -> int:
        """How many thresholds keep a promise about one class. Its bounds rise, so bisect them."""
        tried = range(self.mistakes[name].shape[1])
        return bisect_right(tried, target, key=lambda one: self.bounds(name, level, one).max())

    def times(self, growth: float) -> "Counts":
        mistakes, out_of = ({name: growth * part[name] for name in part} for part in self[:2])
        return Counts(mistakes, out_of, growth * self.n_eligible)


@dataclass(frozen=True)
class Promises:
    """The targets, None where not asked for. Any may fail with a chance of ``delta`` in all."""

    risk: float | None = None
    miss: float | None = None
    delta: float = 0.05
    false_alarm: float | None = None

    def __post_init__(self) -> None:
        if not self.targets:
            raise ValueError("give a `risk`, a `miss` rate or a `false_alarm` rate")
        for name, value in (self.targets | {"delta": self.delta}).items():
            if not (isinstance(value, Real) and 0 < float(value) < 1):
                raise ValueError(f"`{name}=` must lie between 0 and 1 (0.02 is 2%), got {value!r}")

    @property
    def targets(self) -> dict[str, float]:
        """Those asked for, with the promises about one class first."""
        every = {"miss": self.miss, "false_alarm": self.false_alarm, "risk": self.risk}
        return {name: target for name, target in every.items() if target is not None}

    def level(self, name: str, n_eligible: float = math.inf) -> float:
        """How often one test may fail. A risk divides its part of delta among the coverages."""
        return self.delta / len(self.targets) / (grid_size(n_eligible) if name == "risk" else 1)

    def risk_levels(self, counts: Counts) -> np.ndarray:
        """At each threshold. A test that passes in every group hands its level on to the next."""
        own, wrong = self.level("risk", counts.n_eligible), counts.mistakes["risk"]
        right = np.maximum(counts.out_of["risk"] - wrong, 1e-300)
        chances = betainc(right, wrong + 1, 1 - self.targets["risk"]).max(axis=0)[:-1].tolist()
        return np.array([*accumulate(chances, lambda had, p: own + had * (p <= had), initial=own)])

    def thresholds(self, rows: Rows) -> np.ndarray:
        """Those worth trying: evenly spaced coverages, or with no risk, just short of a mistake."""
        scores = np.sort(rows.scores[rows.eligible])
        if not len(scores):
            return scores
        if self.risk is not None:
            size = grid_size(len(scores))
            return scores[(np.arange(1, size + 1) * len(scores) - 1) // size]
        mistaken = np.any([rows.mistakes[name] for name in self.targets], axis=0)
        below = np.searchsorted(scores, rows.scores[mistaken]) - 1
        return np.unique(scores[np.r_[0, below[below >= 0], -1]])

    def keeps(self, counts: Counts, *, but: str = "") -> np.ndarray:
        """Which thresholds keep every promise, ``but`` for the one named."""
        tried = np.arange(counts.mistakes["risk"].shape[1])
        kept = tried >= 0
        for name in self.targets.keys() - {but}:
            if name == "risk":
                kept &= counts.bounds(name, self.risk_levels(counts)).max(axis=0) <= self.risk
            else:
                kept &= tried < counts.n_within(name, self.targets[name], self.level(name))
        return kept

    def growth_needed(self, counts: Counts) -> float | None:
        """How many times the rows would keep the promises, at the rates seen."""
        for growth in np.geomspace(1.1, _MOST_GROWTH, 60):
            if self.keeps(counts.times(growth)).any():
                return float(growth)
        # With no mistake in sight only the number of rows is in the way, however many it takes.
        needs = []
        for name, target in self.targets.items():
            rows, enough = counts.out_of[name], math.log(self.level(name)) / math.log1p(-target)
            spotless = (counts.mistakes[name] == 0) & (rows > 0)
            needs.append(np.where(spotless, enough / np.maximum(rows, 1), np.inf))
        least = float(np.max(needs, axis=(0, 1)).min())
        return least if math.isfinite(least) else None

    def out_of_reach(self, counts: Counts) -> bool:
        """Whether at every threshold some group's rate is clearly over its target."""
        over = []
        for name, target in self.targets.items():
            rows = counts.out_of[name]
            over.append(lower_bound(counts.mistakes[name], rows, self.delta / len(rows)) > target)
        return bool(np.any(over, axis=(0, 1)).all())
