"""The risk-coverage curve and its areas. A larger score means more uncertain."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy.special import xlogy

from huq_utils.arrays import as_errors, as_numbers, require_same_rows, require_share

Ties = Literal["average", "order"]


@dataclass(frozen=True, eq=False)
class RiskCoverage:
    """One point for each distinct score: accept the rows that score at most ``thresholds[i]``.

    ``coverage`` is the share of rows accepted, and ``risk`` the error rate among them. The
    areas follow fd-shifts (Traub et al., 2024): trapezoids, on a scale from 0 to 1.
    """

    thresholds: np.ndarray
    coverage: np.ndarray
    risk: np.ndarray

    @property
    def error_rate(self) -> float:
        """The risk when every row is accepted."""
        return float(self.risk[-1])

    @property
    def aurc(self) -> float:
        """The area under the risk; left of the first point the curve is flat."""
        return self._area(np.r_[self.risk[0], self.risk])

    @property
    def e_aurc(self) -> float:
        """``aurc`` less the area that a perfect score would have on very many rows."""
        accuracy = 1 - self.error_rate
        return self.aurc - self.error_rate - float(xlogy(accuracy, accuracy))

    @property
    def augrc(self) -> float:
        """The area under the generalised risk: accepted errors as a share of all rows."""
        return self._area(np.r_[0, self.risk * self.coverage])

    def risk_at(self, coverage: float) -> float:
        """The risk at the first point that accepts at least this share; NaN for a share of 0."""
        require_share(coverage, "coverage")
        if coverage == 0:
            return float("nan")
        # The margin keeps 1 - 0.7 from counting as more than 0.3.
        return float(self.risk[np.searchsorted(self.coverage, coverage - 1e-12)])

    def coverage_at(self, risk: float) -> float:
        """The largest coverage with at most this risk on these rows, or 0. It is no guarantee."""
        require_share(risk, "risk")
        return float(self.coverage[self.risk <= risk + 1e-12].max(initial=0))

    def errors_caught(self, review: float) -> float:
        """The share of all errors among this share of most uncertain rows; NaN if there are none.

        A cut through tied rows catches its part of their errors.
        """
        require_share(review, "review")
        if self.error_rate == 0:
            return float("nan")
        missed = np.interp(1 - review, np.r_[0, self.coverage], np.r_[0, self.risk * self.coverage])
        return float(1 - missed / self.error_rate)

    def _area(self, heights: np.ndarray) -> float:
        return float(scipy.integrate.trapezoid(heights, np.r_[0, self.coverage]))


def risk_coverage(uncertainty: ArrayLike, errors: ArrayLike) -> RiskCoverage:
    """The curve for one score and one error flag (1 for wrong) per row.

    Raises ``ValueError`` for other shapes or values.

    >>> curve = risk_coverage([0.1, 0.2, 0.3, 0.4], [0, 0, 1, 0])
    >>> curve.risk_at(1.0), curve.coverage_at(0.1)
    (0.25, 0.5)
    """
    scores, wrong = _checked(uncertainty, errors)
    order, ends = tie_groups(scores)
    return RiskCoverage(
        thresholds=scores[order][ends - 1],
        coverage=ends / len(scores),
        risk=np.cumsum(wrong[order])[ends - 1] / ends,
    )


def auc_rc(uncertainty: ArrayLike, errors: ArrayLike, ties: Ties = "average") -> float:
    """The paper's AUC-RC: the **sum** over k of the error rate among the k most certain rows.

    Lower is better. It grows with the number of rows. ``ties="average"`` gives the mean over
    all orders of tied rows; ``"order"`` keeps them in row order, as the authors' code does.
    Takes one score and one error flag per row, and raises ``ValueError`` for anything else.

    >>> round(auc_rc([0.1, 0.2, 0.3, 0.4], [0, 0, 1, 0]), 4)  # 0 + 0 + 1/3 + 1/4
    0.5833
    """
    if ties not in ("average", "order"):
        raise ValueError(f"ties must be 'average' or 'order', got {ties!r}")
    scores, wrong = _checked(uncertainty, errors)
    if ties == "order":
        return float(wrong[np.argsort(scores, kind="stable")] @ np.diff(error_costs(len(scores))))
    return averaged_auc_rc(scores, wrong > 0)


def averaged_auc_rc(scores: np.ndarray, wrong: np.ndarray) -> float:
    """``auc_rc`` of checked arrays: each error costs the mean of the places that its ties fill."""
    ordered, mistaken = np.sort(scores), np.sort(scores[wrong])
    first, last = ordered.searchsorted(mistaken, "left"), ordered.searchsorted(mistaken, "right")
    costs = error_costs(len(scores))
    return float(((costs[last] - costs[first]) / (last - first)).sum())


def tie_groups(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order that sorts ``scores``, and the position just after each run of equal ones."""
    order = np.argsort(scores)
    ordered = scores[order]
    return order, np.r_[np.flatnonzero(ordered[1:] != ordered[:-1]) + 1, len(scores)]


@lru_cache(maxsize=16)
def error_costs(n_rows: int) -> np.ndarray:
    """Entry k is what errors in all of the first k places add to AUC-RC.

    An error in place i is counted in every risk from the i-th on: 1/i + ... + 1/n.
    """
    single = np.cumsum(1 / np.arange(n_rows, 0, -1))[::-1]
    return np.r_[0, np.cumsum(single)]


def _checked(uncertainty: ArrayLike, errors: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    scores, wrong = as_numbers(uncertainty, "uncertainty"), as_errors(errors, "errors")
    require_same_rows(uncertainty=uncertainty, errors=errors)
    return scores, wrong
