"""Do new rows' scores clearly differ from the calibration rows'? It needs no labels."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from huq_utils.arrays import as_numbers, require_same_rows, without_tensors

MAX_ROWS = 20_000
FALSE_ALARMS = 0.01
# A file large enough shows some difference from any sample. One under this is not worth a warning.
MARGIN = 0.05


@dataclass(frozen=True)
class ScoreShift:
    """``gap`` is the Kolmogorov-Smirnov distance in ``column``, the one that differs most.

    At the score ``cut``, the share of rows at or below it is ``calibration_share`` in calibration
    and ``new_share`` in the ``n_rows`` new rows. ``allowed`` is the largest gap that passes.
    """

    column: str
    cut: float
    calibration_share: float
    new_share: float
    allowed: float
    n_rows: int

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
                f"The new rows clearly differ from the calibration rows: {self.column} is at most "
                f"{self.cut:.3g} for {self.new_share:.0%} of them, and for "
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
    The check cannot see labels change under the same scores, nor a change in a small share of rows.

    >>> rng = np.random.default_rng(0)
    >>> check = ShiftCheck(rng.normal(size=500))
    >>> check.update(rng.normal(size=2000)).result().differs
    False
    >>> check.update(rng.normal(2, size=2000)).result().differs
    True
    """

    def __init__(self, calibration: ArrayLike | pd.DataFrame) -> None:
        self._columns = list(calibration) if isinstance(calibration, pd.DataFrame) else None
        self._calibration = self._as_rows(calibration, "calibration")
        self._sample = self._calibration[:0]
        self._tickets = np.empty(0, np.uint64)
        self._n_rows = 0

    def update(
        self, scores: ArrayLike | pd.DataFrame, *, repeats: ArrayLike | None = None
    ) -> "ShiftCheck":
        """Take in more rows. Those with the same key in ``repeats``, such as a text, count once.

        Give keys wherever the calibration rows counted repeats once. Without them, copies are told
        only by their equal scores, and copies of coarsely rounded scores can raise a false alarm.
        Raises ``ValueError`` for other shapes or values.
        """
        scores, repeats = without_tensors(scores), without_tensors(repeats)
        if np.shape(scores)[:1] == (0,):
            return self
        rows = self._as_rows(scores, "scores")
        numbers = np.arange(self._n_rows, self._n_rows + len(rows))
        keys = numbers if repeats is None else pd.Series(repeats, dtype=object).to_numpy()
        require_same_rows(scores=rows, repeats=keys)
        # The keys with the lowest hashes are a random sample, in which a repeat has no more chance.
        tickets = np.concatenate([self._tickets, pd.util.hash_array(keys)])
        lowest, first = np.unique(tickets, return_index=True)
        self._tickets = lowest[:MAX_ROWS].copy()
        self._sample = np.concatenate([self._sample, rows])[first[:MAX_ROWS]]
        self._n_rows += len(rows)
        return self

    def result(self) -> ScoreShift:
        """The verdict on all rows so far."""
        names = [str(name) for name in self._columns or ["the score"]]
        if not self._n_rows:
            return ScoreShift(names[0], math.nan, 0.0, 0.0, math.inf, 0)
        spread = 1 / len(self._calibration) + 1 / self._independent_rows()
        allowed = MARGIN + math.sqrt(math.log(2 * len(names) / FALSE_ALARMS) / 2 * spread)
        found = [
            ScoreShift(name, *_widest_gap(known, new), allowed, self._n_rows)
            for name, known, new in zip(names, self._calibration.T, self._sample.T, strict=True)
        ]
        return max(found, key=lambda shift: shift.gap)

    def _independent_rows(self) -> float:
        """Kish's effective size, with equal rows as copies, unless calibration has such ties."""
        rows, kinds = np.unique(
            np.concatenate([self._calibration, self._sample]), axis=0, return_inverse=True
        )
        parts = np.split(kinds.ravel(), [len(self._calibration)])
        known, new = (np.bincount(part, minlength=len(rows)) for part in parts)
        return float(new.sum() ** 2 / np.where(known > 1, new, new**2).sum())

    def _as_rows(self, scores: ArrayLike | pd.DataFrame, name: str) -> np.ndarray:
        if self._columns is None:
            return as_numbers(scores, name)[:, None]
        if not isinstance(scores, pd.DataFrame) or not set(self._columns) <= set(scores):
            raise ValueError(f"{name} must be a DataFrame with the columns {self._columns}")
        return as_numbers(scores[self._columns], name, ("rows", "columns"))


def _widest_gap(known: np.ndarray, new: np.ndarray) -> tuple[float, float, float]:
    """The cut where the two samples' shares at or below it differ most, and those shares."""
    cuts = np.union1d(known, new)
    shares = [np.searchsorted(np.sort(one), cuts, side="right") / len(one) for one in (known, new)]
    widest = np.abs(shares[0] - shares[1]).argmax()
    return float(cuts[widest]), float(shares[0][widest]), float(shares[1][widest])
