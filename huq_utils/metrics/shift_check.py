"""Do new rows' scores clearly differ from the calibration rows'? It needs no labels."""

import math
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betainc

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
_WAYS = {None: (1, -1), "lower": (1,), "higher": (-1,)}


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
    side: str | None = None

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
                f"{'exactly' if self.tied else 'at most'} {self.cut:.3g} for {self.new_share:.0%} "
                f"of them, and for {self.calibration_share:.0%} in calibration. What was certified "
                "or measured there may not hold here. If the scores were computed correctly, label "
                "a random sample of the new rows, and calibrate again."
            )
        if self.allowed >= 1:
            return "The rows are too few to compare the new scores with the calibration rows'."
        how = f"are not clearly {self.side} than" if self.side else "do not clearly differ from"
        return (
            f"The new rows' scores {how} the calibration rows'. Without labels that is all one can "
            "see: the same scores may still be wrong more often."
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
        references = [known, once] if 0 < len(once) < len(known) else [known]
        self._references = [np.sort(rows.T) for rows in references]
        self._sample, self._n_rows, self._has_keys = known[:0], 0, False
        self._tickets = self._keys = np.empty(0, np.uint64)

    def update(
        self, scores: ArrayLike | pd.DataFrame, *, repeats: ArrayLike | None = None
    ) -> "ShiftCheck":
        """Take in more rows. ``repeats`` has a key for each, such as its text.

        Every row counts, but copies are less evidence, and those of one key are no failed service.
        Without keys, equal scores show copies. Raises ``ValueError`` for other shapes or values.
        """
        scores, repeats = without_tensors(scores), without_tensors(repeats)
        if np.shape(scores)[:1] == (0,):
            return self
        rows = self._as_rows(scores, "scores")
        # The rows whose numbers have the lowest hashes are a random sample, in any chunks.
        keys = tickets = pd.util.hash_array(np.arange(self._n_rows, self._n_rows + len(rows)))
        if repeats is not None:
            require_same_rows(scores=scores, repeats=repeats)
            texts, self._has_keys = pd.Series(repeats, dtype=object).to_numpy(), True
            keys = np.where(pd.isna(texts), tickets, pd.util.hash_array(texts))
        tickets = np.concatenate([self._tickets, tickets])
        kept = np.argsort(tickets, kind="stable")[:MAX_ROWS]
        self._tickets, self._keys = tickets[kept], np.concatenate([self._keys, keys])[kept]
        self._sample = np.concatenate([self._sample, rows])[kept]
        self._n_rows += len(rows)
        return self

    def result(self, side: str | None = None) -> ScoreGap:
        """The verdict on all rows so far: on any column and either way, or on one ``side``.

        A side takes the last column for the toxic class's probability, cut off at 0.5. ``"lower"``
        looks for what casts doubt on publishing: a move toward lower scores, or a flood of one
        score up to 0.5. ``"higher"`` is its mirror, and casts doubt on removing.
        """
        if side not in _WAYS:
            raise ValueError(f"`side` must be 'lower', 'higher' or None, got {side!r}")
        found = (self._compare(known, side) for known in self._references)
        return replace(min(found, key=lambda gap: gap.differs), side=side)

    def _compare(self, known: np.ndarray, side: str | None) -> ScoreGap:
        names = [str(name) for name in self._columns or ["the score"]]
        if not self._n_rows:
            return ScoreGap(names[0], math.nan, 0.0, 0.0, math.inf, 0)
        columns = list(zip(names, known, np.sort(self._sample.T), strict=True))[-1 if side else 0 :]
        copies = self._copies(known[-1])
        spread = 1 / known.shape[1] + copies / len(self._sample)
        allowed = MARGIN + math.sqrt(math.log(2 * len(columns) / FALSE_ALARMS) / 2 * spread)
        gaps = []
        for (name, old, new), way in product(columns, _WAYS[side]):
            low, high = (new, old)[::way]
            ahead = np.arange(1, len(low) + 1) / len(low), _ranks(high, low)[1] / len(high)
            at = np.argmax(ahead[0] - ahead[1])
            now, before = (float(shares[at]) for shares in ahead[::way])
            gaps.append(ScoreGap(name, float(low[at]), before, now, allowed, self._n_rows))
        widest = max(gaps, key=lambda found: found.gap)
        if widest.differs:
            return widest
        name, old, new = columns[-1]
        floods = _floods(old, new, copies, side)
        if self._has_keys and floods:
            once = self._sample[np.unique(self._keys, return_index=True)[1], -1]
            floods = {score: floods[score] for score in _floods(old, once, 1, side).keys() & floods}
        gaps = [ScoreGap(name, s, *floods[s], _FLOOD, self._n_rows, tied=True) for s in floods]
        return max(gaps, key=lambda found: found.gap, default=widest)

    def _copies(self, known: np.ndarray) -> float:
        """How often the typical new row occurs. Ties that calibration has too may be rounding."""
        if self._has_keys:
            counts = np.unique(self._keys, return_counts=True)[1]
            return float(np.average(counts.clip(max=_MOST_COPIES), weights=counts))
        scores, counts = np.unique(self._sample[:, -1], return_counts=True)
        if len(counts) > 2 and (times := np.gcd.reduce(counts)) > 1:
            return min(float(times), _MOST_COPIES)
        below, up_to = _ranks(known, scores)
        return min(float(np.median(np.where(up_to - below > 1, 1, counts))), _MOST_COPIES)

    def _as_rows(self, scores: ArrayLike | pd.DataFrame, name: str) -> np.ndarray:
        if self._columns is None:
            return as_numbers(scores, name)[:, None]
        if not isinstance(scores, pd.DataFrame) or not set(self._columns) <= set(scores):
            raise ValueError(f"{name} must be a DataFrame with the columns {self._columns}")
        return as_numbers(scores[self._columns], name, ("rows", "columns"))


def _ranks(ordered: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many of the ``ordered`` are clearly below each score, and how many not clearly above."""
    slack = _ROUNDING * np.abs(scores)
    return ordered.searchsorted(scores - slack), ordered.searchsorted(scores + slack, "right")


def _floods(
    old: np.ndarray, new: np.ndarray, copies: float, side: str | None
) -> dict[float, tuple[float, float]]:
    """The scores that have clearly become more common, each with its old and its new share."""
    way = _WAYS[side][0]
    old, (scores, hits) = way * old[::way], np.unique(way * new, return_counts=True)
    below, up_to = _ranks(old, scores)
    had, n_old, n_new = up_to - below, np.array(len(old)), np.array(len(new))
    shares = had / n_old, hits / n_new
    suspect = shares[1] - shares[0] > _FLOOD
    if side:
        # More toxic rows make a middling score more common too, but not among the rows that score
        # at least as much. A failed service does.
        n_old, n_new = n_old - below, hits[::-1].cumsum()[::-1]
        suspect &= (scores <= way / 2) & (hits - n_new * had / n_old.clip(1) > _FLOOD * len(new))
    # The binomial chance that so many of a score's rows are new, allowing for every score tried.
    chances = betainc(hits / copies, had + 1, n_new / (n_new + copies * n_old))
    tried = np.count_nonzero(np.diff(old)) + 1 + np.count_nonzero(had == 0)
    found = np.flatnonzero(suspect & (chances * tried < FALSE_ALARMS / 5))
    return {float(way * scores[n]): (float(shares[0][n]), float(shares[1][n])) for n in found}
