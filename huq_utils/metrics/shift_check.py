"""Do new rows' scores clearly differ from the calibration rows'? It needs no labels."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from huq_utils.arrays import as_flags, as_numbers, require_same_rows, without_tensors

MAX_ROWS = 20_000
FALSE_ALARMS = 0.01
# A file large enough shows some difference from any sample. One under this is let pass.
MARGIN = 0.05
# An export may hold each row a few times. More equal rows than this are a flood, or an outage.
_MOST_COPIES = 10
# One score that is this much more common than in calibration is a flood too, if it is no chance.
_FLOOD = 0.02
# Scores this close are the same score, stored in another precision or computed on another machine.
_ROUNDING = 1e-5


@dataclass(frozen=True)
class ScoreGap:
    """``gap`` is the Kolmogorov-Smirnov distance in ``column``, the one that differs most.

    At the score ``cut``, the share of rows at or below it is ``calibration_share`` in calibration
    and ``new_share`` in the ``n_rows`` new rows. ``allowed`` is the largest gap that passes.
    If ``tied``, the shares are of the rows that have exactly that score.
    """

    column: str
    cut: float
    calibration_share: float
    new_share: float
    allowed: float
    n_rows: int
    tied: bool = False

    @property
    def gap(self) -> float:
        return abs(self.new_share - self.calibration_share)

    @property
    def differs(self) -> bool:
        return self.gap > self.allowed

    def explain(self) -> str:
        """The outcome in two or three sentences."""
        if self.differs:
            return (
                f"The new rows clearly differ from the calibration rows: {self.column} is "
                f"{'exactly' if self.tied else 'at most'} {self.cut:.3g} "
                f"for {self.new_share:.0%} of them, and for "
                f"{self.calibration_share:.0%} in calibration. What was certified or measured "
                "there may not hold here. Label a random sample of the new rows, and calibrate "
                "again."
            )
        if self.allowed >= 1:
            return "The rows are too few to compare the new scores with the calibration rows'."
        return (
            "The new rows' scores do not clearly differ from the calibration rows'. Without labels "
            "that is all one can see: the same scores may still be wrong more often."
        )


class ShiftCheck:
    """Compare a stream of scores with those of the ``calibration`` rows, in bounded memory.

    Scores are one array, or a DataFrame with a column for each kind, such as the uncertainty and a
    class probability. They differ if the two-sample Kolmogorov-Smirnov distance of some column is
    ``MARGIN`` above what chance reaches for ``FALSE_ALARMS`` of the files from the same source.
    They also differ if a single score has become clearly more common, as when a service fails.
    The check cannot see labels change under the same scores, nor a change in a small share of rows.

    ``distinct`` marks the calibration rows that are left if repeats count once. A certificate holds
    for both counts, so new rows differ only if they are like neither.

    >>> rng = np.random.default_rng(0)
    >>> check = ShiftCheck(rng.normal(size=500))
    >>> check.update(rng.normal(size=2000)).result().differs
    False
    >>> check.update(rng.normal(2, size=2000)).result().differs
    True
    """

    def __init__(
        self, calibration: ArrayLike | pd.DataFrame, *, distinct: ArrayLike | None = None
    ) -> None:
        self._columns = list(calibration) if isinstance(calibration, pd.DataFrame) else None
        known = self._as_rows(calibration, "calibration")
        once = known if distinct is None else known[as_flags(distinct, "distinct")]
        self._references = [known, once] if 0 < len(once) < len(known) else [known]
        self._sample, self._keys = known[:0], np.empty(0, np.uint64)
        self._tickets = np.empty(0, np.uint64)
        self._n_rows = 0

    def update(
        self, scores: ArrayLike | pd.DataFrame, *, repeats: ArrayLike | None = None
    ) -> "ShiftCheck":
        """Take in more rows. ``repeats`` has a key for each, such as its text.

        Every row counts, but a file in which most rows have copies is less evidence. Without keys,
        copies are told by their equal scores. Raises ``ValueError`` for other shapes or values.
        """
        scores, repeats = without_tensors(scores), without_tensors(repeats)
        if np.shape(scores)[:1] == (0,):
            return self
        rows = _snapped(self._as_rows(scores, "scores"), self._references[0])
        if repeats is None:
            keys = _hashes(rows)
        else:
            require_same_rows(scores=scores, repeats=repeats)
            keys = pd.util.hash_array(pd.Series(repeats, dtype=object).to_numpy())
        # The rows whose numbers have the lowest hashes are a random sample, in any chunks.
        numbers = np.arange(self._n_rows, self._n_rows + len(rows))
        tickets = np.concatenate([self._tickets, pd.util.hash_array(numbers)])
        kept = np.argsort(tickets)[:MAX_ROWS]
        self._tickets, self._keys = tickets[kept], np.concatenate([self._keys, keys])[kept]
        self._sample = np.concatenate([self._sample, rows])[kept]
        self._n_rows += len(rows)
        return self

    def result(self) -> ScoreGap:
        """The verdict on all rows so far."""
        return min(map(self._compare, self._references), key=lambda found: found.differs)

    def _compare(self, known: np.ndarray) -> ScoreGap:
        names = [str(name) for name in self._columns or ["the score"]]
        if not self._n_rows:
            return ScoreGap(names[0], math.nan, 0.0, 0.0, math.inf, 0)
        copies = self._copies(known)
        spread = 1 / len(known) + copies / len(self._sample)
        allowed = MARGIN + math.sqrt(math.log(2 * len(names) / FALSE_ALARMS) / 2 * spread)
        gaps = []
        for name, old, new in zip(names, known.T, self._sample.T, strict=True):
            with np.errstate(all="ignore"):  # the p-value, which is not used, fails for one row
                cut = float(scipy.stats.ks_2samp(old, new, method="asymp").statistic_location)
            shares = float(np.mean(old <= cut)), float(np.mean(new <= cut))
            gaps.append(ScoreGap(name, cut, *shares, allowed, self._n_rows))
        widest = max(gaps, key=lambda found: found.gap)
        return widest if widest.differs else self._flood(known, names[-1], copies) or widest

    def _flood(self, known: np.ndarray, name: str, copies: float) -> ScoreGap | None:
        """Fisher's exact test on the score that has gained most, allowing for that choice."""
        values, kinds = np.unique(np.r_[known[:, -1], self._sample[:, -1]], return_inverse=True)
        old, new = (np.bincount(k, minlength=len(values)) for k in np.split(kinds, [len(known)]))
        top = np.argmax(new / new.sum() - old / old.sum())
        shares = float(old[top] / old.sum()), float(new[top] / new.sum())
        hits, n_new = (int(count / copies) for count in (new[top], new.sum()))
        chance = scipy.stats.hypergeom.sf(hits - 1, len(known) + n_new, old[top] + hits, n_new)
        found = ScoreGap(name, float(values[top]), *shares, _FLOOD, self._n_rows, tied=True)
        return found if found.differs and chance * len(values) < FALSE_ALARMS / 5 else None

    def _copies(self, known: np.ndarray) -> float:
        """How often the typical new row occurs. Ties that calibration has too may be rounding."""
        keys, counts = np.unique(self._keys, return_counts=True)
        if len(counts) > 2 and (times := np.gcd.reduce(counts)) > 1:
            return min(float(times), _MOST_COPIES)
        if counts.max() > 1:
            scores, ties = np.unique(_hashes(known), return_counts=True)
            counts[np.isin(keys, scores[ties > 1])] = 1
        return min(float(np.median(counts)), _MOST_COPIES)

    def _as_rows(self, scores: ArrayLike | pd.DataFrame, name: str) -> np.ndarray:
        if self._columns is None:
            return as_numbers(scores, name)[:, None]
        if not isinstance(scores, pd.DataFrame) or not set(self._columns) <= set(scores):
            raise ValueError(f"{name} must be a DataFrame with the columns {self._columns}")
        return as_numbers(scores[self._columns], name, ("rows", "columns"))


def _snapped(rows: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each score that all but equals a known one becomes that one, so that ties stay ties."""
    columns = []
    for new, old in zip(rows.T, np.sort(known, axis=0).T, strict=True):
        slack = _ROUNDING * np.abs(new)
        near = old[np.minimum(old.searchsorted(new - slack), len(old) - 1)]
        columns.append(np.where(np.abs(near - new) <= slack, near, new))
    return np.column_stack(columns)


def _hashes(rows: np.ndarray) -> np.ndarray:
    return pd.util.hash_pandas_object(pd.DataFrame(rows), index=False).to_numpy()
