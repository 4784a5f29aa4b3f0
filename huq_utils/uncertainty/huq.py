"""Hybrid Uncertainty Quantification (Vazhentsev et al., 2023, section 4)."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import product
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from huq_utils.arrays import as_errors, as_numbers, require_same_rows, require_share
from huq_utils.estimator import Estimator
from huq_utils.metrics.selective import auc_rc, averaged_auc_rc
from huq_utils.uncertainty.ranks import just_above, reference_rank

ALPHAS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
BETAS = (0.0, 0.05, 0.1, 0.15, 0.2)
GAMMAS = (0.8, 0.85, 0.9, 0.95, 1.0)
PURE_EPISTEMIC = {"beta": 0.0, "gamma": 1.0, "alpha": 0.0}

# From the authors' code; the paper does not mention them.
BETA_CLAMP, GAMMA_CLAMP, FALLBACK_RATIO = 0.3, 0.8, 1.6

_Point = dict[str, float]
_Grid = dict[str, list[float]]
_NO_SEARCH = pd.DataFrame(columns=[*PURE_EPISTEMIC, "auc_rc"], dtype=float)


@dataclass(repr=False, eq=False)
class HUQ(Estimator):
    """One score from an epistemic and an aleatoric one, by their ranks.

    A row's region decides its score:

    - ``familiar``: among the share ``beta`` with the lowest epistemic scores. It gets its
      aleatoric rank among the familiar rows.
    - ``ambiguous``: as low, but above the share ``gamma`` in aleatoric score. It gets its
      aleatoric rank among all rows.
    - ``mixed``: any other. It gets ``(1 - alpha) * epistemic rank + alpha * aleatoric rank``.

    ``fit`` searches ``alphas``, ``betas`` and ``gammas`` for each parameter left as None.

    With ``ranks="reference"`` rows are ranked against those seen in ``fit``, so a row scores
    the same alone and in any batch. ``"batch"`` is the authors' procedure: rows are ranked
    among the rows scored with them, and the fitted thresholds become shares of that batch, at
    most 0.3 for ``beta`` and at least 0.8 for ``gamma`` (or the parameter itself, if it lies
    beyond that). ``fallback`` adds their rule of using the epistemic score alone where it is
    far better than the aleatoric one. Each threshold is some fitted row's own score; ``margin``
    moves it halfway to the next, so that rounding on another machine cannot carry that row across.

    After ``fit``: ``alpha_``, ``beta_``, ``gamma_``; the thresholds ``delta_min_`` (familiar up
    to it) and ``delta_max_`` (ambiguous from it on), infinite where a region is off;
    ``search_``, the AUC-RC of each point tried; ``tuned_`` and ``fell_back_``.

    >>> epistemic, aleatoric = [1, 2, 3, 4], [0.2, 0.5, 0.1, 0.3]
    >>> huq = HUQ(alpha=0.5, beta=0.5, gamma=0.75).fit(epistemic, aleatoric)
    >>> huq.region(epistemic, aleatoric).tolist()
    ['familiar', 'ambiguous', 'mixed', 'mixed']
    >>> huq.uncertainty(epistemic, aleatoric).tolist()
    [1.0, 4.0, 2.0, 3.5]
    """

    alpha: float | None = None
    beta: float | None = None
    gamma: float | None = None
    ranks: Literal["reference", "batch"] = "reference"
    _: KW_ONLY
    fallback: bool = False
    margin: bool = False
    alphas: Sequence[float] = ALPHAS
    betas: Sequence[float] = BETAS
    gammas: Sequence[float] = GAMMAS

    def fit(
        self, epistemic: ArrayLike, aleatoric: ArrayLike, errors: ArrayLike | None = None
    ) -> Self:
        """Fit on held-out rows: two scores and an error flag (1 for wrong) for each.

        ``errors`` is needed only for a search. Warns if the rows are all right or all wrong.
        Raises ``ValueError`` for arrays of other shapes or values.
        """
        if self.ranks not in ("reference", "batch"):
            raise ValueError(f"ranks must be 'reference' or 'batch', got {self.ranks!r}")
        grid = self._grid()
        e, a = _checked(epistemic, aleatoric)
        batch = _Batch(e, a)
        given = {name: grid[name][0] for name in grid if getattr(self, name) is not None}
        best = PURE_EPISTEMIC | given
        self.search_ = _NO_SEARCH.copy()
        self.tuned_ = self.fell_back_ = False
        if errors is not None:
            wrong = as_errors(errors, "errors")
            require_same_rows(epistemic=epistemic, aleatoric=aleatoric, errors=errors)
        if len(given) < len(grid):
            if errors is None:
                raise ValueError("errors is needed unless alpha, beta and gamma are all given")
            best = self._search(batch, wrong, grid, start=best)

        self.alpha_, self.beta_, self.gamma_ = best["alpha"], best["beta"], best["gamma"]
        self.epistemic_, self.aleatoric_ = e.copy(), a.copy()
        # A share of all the rows is meant to include new rows beyond the ones seen here.
        low, high = batch.low_epistemic(self.beta_), batch.high_aleatoric(self.gamma_)
        self.delta_min_ = np.inf if self.beta_ == 1 else float(e[low].max(initial=-np.inf))
        self.delta_max_ = -np.inf if self.gamma_ == 0 else float(a[high].min(initial=np.inf))
        if self.margin and np.isfinite(self.delta_min_):
            self.delta_min_ = just_above(self.delta_min_, e)
        if self.margin and np.isfinite(self.delta_max_):
            self.delta_max_ = -just_above(-self.delta_max_, -a)
        return self

    def uncertainty(self, epistemic: ArrayLike, aleatoric: ArrayLike) -> np.ndarray:
        """One score per row, on the scale of a rank."""
        self._require_fitted("alpha_")
        e, a = _checked(epistemic, aleatoric)
        if self.ranks == "batch":
            return _Batch(e, a).score(alpha=self.alpha_, **self._batch_shares(e, a))
        low, high = e <= self.delta_min_, a >= self.delta_max_
        rank_e, rank_a = reference_rank(e, self.epistemic_), reference_rank(a, self.aleatoric_)
        rank_familiar = np.zeros(len(e))
        if low.any():
            known = self.aleatoric_[self.epistemic_ <= self.delta_min_]
            rank_familiar[low] = reference_rank(a[low], known)
        mix = (1 - self.alpha_) * rank_e + self.alpha_ * rank_a
        return np.where(low, np.where(high, rank_a, rank_familiar), mix)

    def region(self, epistemic: ArrayLike, aleatoric: ArrayLike) -> np.ndarray:
        """``"familiar"``, ``"ambiguous"`` or ``"mixed"`` for each row."""
        self._require_fitted("alpha_")
        e, a = _checked(epistemic, aleatoric)
        if self.ranks == "batch":
            batch, shares = _Batch(e, a), self._batch_shares(e, a)
            low, high = batch.low_epistemic(shares["beta"]), batch.high_aleatoric(shares["gamma"])
        else:
            low, high = e <= self.delta_min_, a >= self.delta_max_
        return np.where(low, np.where(high, "ambiguous", "familiar"), "mixed")

    def _grid(self) -> _Grid:
        """The values to try, in the authors' order: beta outermost, alpha innermost."""
        grid = {}
        for name in PURE_EPISTEMIC:
            given = getattr(self, name)
            values = list(getattr(self, f"{name}s")) if given is None else [given]
            if not values:
                raise ValueError(f"{name}s must hold at least one value")
            for value in values:
                require_share(value, name)
            grid[name] = [float(value) for value in values]
        return grid

    def _search(self, batch: "_Batch", errors: np.ndarray, grid: _Grid, start: _Point) -> _Point:
        """The first point with the lowest AUC-RC, or ``start`` if none beats it."""
        if errors.min() == errors.max():
            warnings.warn(
                f"HUQ had nothing to tune on: all {len(errors)} predictions are "
                f"{'wrong' if errors[0] else 'right'}. It keeps {start}.",
                stacklevel=3,
            )
            return start
        wrong = errors > 0

        def area(scores: np.ndarray) -> float:
            if self.ranks == "batch":
                return auc_rc(scores, errors, ties="order")
            return averaged_auc_rc(scores, wrong)

        points = [dict(zip(grid, point, strict=True)) for point in product(*grid.values())]
        # Most values of gamma mark the same rows as ambiguous, and so give the same scores.
        keys = [(p["alpha"], p["beta"], batch.n_ambiguous(p["beta"], p["gamma"])) for p in points]
        distinct = dict(zip(keys, points, strict=True))
        found = {key: area(batch.score(**point)) for key, point in distinct.items()}
        areas = np.array([found[key] for key in keys])
        self.search_ = pd.DataFrame(points).assign(auc_rc=areas)
        self.tuned_ = True
        start_area = area(batch.score(**start))
        lowest = min(areas.min(), start_area)
        if self.fallback:
            e_area, a_area = area(batch.rank_e), area(batch.rank_a)
            self.fell_back_ = bool(a_area / e_area > FALLBACK_RATIO * min(a_area, e_area) / lowest)
        # Rounding error in a sum is no gain.
        good_enough = lowest * (1 + 1e-12)
        if self.fell_back_ or start_area <= good_enough:
            return start
        return points[np.argmax(areas <= good_enough)]

    def _batch_shares(self, e: np.ndarray, a: np.ndarray) -> dict[str, float]:
        return {
            "beta": min(float(np.mean(e <= self.delta_min_)), max(BETA_CLAMP, self.beta_)),
            "gamma": max(float(np.mean(a < self.delta_max_)), min(GAMMA_CLAMP, self.gamma_)),
        }


class _Batch:
    """Rows ranked among themselves, once, so that many parameters can be tried."""

    def __init__(self, epistemic: np.ndarray, aleatoric: np.ndarray) -> None:
        self.rank_e, self.rank_a = _ranks(epistemic), _ranks(aleatoric)
        self._familiar: dict[float, tuple[np.ndarray, np.ndarray]] = {}
        self._mixes: dict[float, np.ndarray] = {}

    def low_epistemic(self, beta: float) -> np.ndarray:
        return self.rank_e <= self._count(beta)

    def high_aleatoric(self, gamma: float) -> np.ndarray:
        return self.rank_a > self._count(gamma)

    def n_ambiguous(self, beta: float, gamma: float) -> int:
        return int(np.count_nonzero(self.rank_a[self._low(beta)[0]] > self._count(gamma)))

    def score(self, *, alpha: float, beta: float, gamma: float) -> np.ndarray:
        rows, rank_familiar = self._low(beta)
        if alpha not in self._mixes:
            # Rounded, so that mixes which are equal on paper tie exactly.
            self._mixes[alpha] = np.round((1 - alpha) * self.rank_e + alpha * self.rank_a, 9)
        scores, rank_a = self._mixes[alpha].copy(), self.rank_a[rows]
        scores[rows] = np.where(rank_a > self._count(gamma), rank_a, rank_familiar)
        return scores

    def _low(self, beta: float) -> tuple[np.ndarray, np.ndarray]:
        """The rows of low epistemic score, and their aleatoric ranks among themselves."""
        if beta not in self._familiar:
            rows = np.flatnonzero(self.low_epistemic(beta))
            self._familiar[beta] = rows, _ranks(self.rank_a[rows])
        return self._familiar[beta]

    def _count(self, share: float) -> int:
        # The margin keeps 100 * 0.29 from rounding down to 28.
        return math.floor(len(self.rank_e) * share + 1e-9)


def _ranks(scores: np.ndarray) -> np.ndarray:
    """From 1; tied scores share their middle rank."""
    return pd.Series(scores).rank().to_numpy()


def _checked(epistemic: ArrayLike, aleatoric: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    e, a = as_numbers(epistemic, "epistemic"), as_numbers(aleatoric, "aleatoric")
    require_same_rows(epistemic=epistemic, aleatoric=aleatoric)
    return e, a
