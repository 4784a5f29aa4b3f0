"""Who is sent to review, and whose errors are left, as coverage falls."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, hstack

from huq_utils import arrays
from huq_utils.metrics.intervals import Interval, Resampled
from huq_utils.metrics.resampling import resample, rows_or_seeds
from huq_utils.metrics.selective import tie_groups

COVERAGES = (1.0, 0.9, 0.8, 0.7, 0.6, 0.5)
_BY_GROUP = ("deferred", "risk", "errors", "accepted_errors")
_OVERALL = ("overall_risk", "risk_gap", "deferral_gap")


@dataclass(frozen=True, eq=False)
class ReviewReport:
    """``by_group`` is indexed by coverage and identity, and ``overall`` by coverage.

    A group has its ``size``, the share ``deferred``, the error rate among its accepted rows
    (``risk``; NaN if it has none), and counts of ``errors`` and ``accepted_errors``. ``overall``
    has ``overall_risk``, and the mean distance of the groups' risk and deferred share from those
    of all rows: ``risk_gap`` and ``deferral_gap``. ``left_out`` names the groups not in these.
    """

    by_group: pd.DataFrame
    overall: pd.DataFrame
    left_out: list[str]
    _values: dict[str, Resampled] = field(repr=False)
    _confidence: float = field(repr=False)

    def at(self, coverage: float) -> pd.DataFrame:
        """The rows of ``by_group`` at one of the coverages, without the groups ``left_out``."""
        return self.by_group.loc[coverage].drop(self.left_out)

    def interval(self, metric: str, coverage: float, group: str | None = None) -> Interval:
        """The interval of a column of ``overall``, or of one group's column."""
        known = _OVERALL if group is None else _BY_GROUP
        if metric not in known:
            raise ValueError(f"there is no metric {metric!r} here, only: {', '.join(known)}")
        row = ... if group is None else self.by_group.loc[coverage].index.get_loc(group)
        values = self._values[metric][self.overall.index.get_loc(coverage)]
        return values[row].interval(self._confidence).within(0, np.inf if "errors" in metric else 1)


def review_by_group(
    uncertainty: ArrayLike,
    errors: ArrayLike,
    groups: pd.DataFrame,
    coverages: Sequence[float] = COVERAGES,
    *,
    weights: ArrayLike | None = None,
    min_rows: int = 1,
    n_resamples: int = 0,
    clusters: ArrayLike | None = None,
    confidence: float = 0.95,
    seed: int = 0,
) -> ReviewReport:
    """Accept each share in ``coverages`` of all rows, the most certain first, and count by group.

    One threshold serves all groups, and a cut through tied rows accepts the same part of each.
    ``uncertainty`` and ``errors`` are rows, or seeds x rows. Groups of fewer than ``min_rows``
    rows are left out of the gaps. ``groups`` and the other options are as in ``bias_report``;
    with ``weights``, shares are of the total weight, and the errors are sums of weights.

    >>> groups = pd.DataFrame({"deaf": [1, 0, 1, 1]})
    >>> report = review_by_group([0.1, 0.2, 0.3, 0.4], [1, 0, 0, 1], groups, [0.75])
    >>> report.by_group.loc[(0.75, "deaf"), ["deferred", "risk"]].round(2).tolist()
    [0.33, 0.5]
    """
    scores = rows_or_seeds(uncertainty, "uncertainty")
    wrong = rows_or_seeds(errors, "errors", arrays.as_errors)
    arrays.require_same_shape({"uncertainty": scores, "errors": wrong})
    names, members = arrays.as_groups(groups)
    weight = arrays.as_weights(weights, len(members))
    arrays.require_same_rows(uncertainty=scores.T, groups=members, weights=weight)
    of_rows = {"groups": groups, "weights": weights, "clusters": clusters}
    arrays.require_same_order(uncertainty=uncertainty, errors=errors, **of_rows)
    arrays.require_count(min_rows, "min_rows")
    arrays.require_share(confidence, "confidence")
    shares = list(dict.fromkeys(coverages))
    if not shares:
        raise ValueError("coverages must hold at least one value")
    for share in shares:
        arrays.require_share(share, "each coverage")
    sizes = members.sum(axis=0)
    counted = sizes >= min_rows
    inside = csr_array(np.c_[np.ones(len(members), bool), members]).astype(np.float64)
    queues = [_Queue(s, w, inside) for s, w in zip(*np.atleast_2d(scores, wrong), strict=True)]

    def measure(index: int, drawn: np.ndarray) -> dict[str, np.ndarray]:
        weighted = drawn if weights is None else drawn * weight[:, None]
        (rows, errors), *accepted = queues[index].accept(weighted, [1.0, *shares])
        found = []
        for share, (kept_rows, kept_errors) in zip(shares, accepted, strict=True):
            deferred, risk = 1 - kept_rows[1:] / rows[1:], kept_errors / kept_rows
            gaps = map(_mean_distance, [risk[1:][counted], deferred[counted]], [risk[0], 1 - share])
            found.append((deferred, risk[1:], errors[1:], kept_errors[1:], risk[0], *gaps))
        return dict(zip(_BY_GROUP + _OVERALL, map(np.array, zip(*found, strict=True)), strict=True))

    values = resample(measure, scores.shape, n_resamples=n_resamples, clusters=clusters, seed=seed)
    by_group = pd.DataFrame(
        {"size": np.tile(sizes, len(shares))}
        | {name: values[name].estimate.ravel() for name in _BY_GROUP},
        pd.MultiIndex.from_product([shares, names], names=["coverage", "identity"]),
    )
    overall = pd.DataFrame(
        {name: values[name].estimate for name in _OVERALL}, pd.Index(shares, name="coverage")
    )
    left_out = [name for name, enough in zip(names, counted, strict=True) if not enough]
    return ReviewReport(by_group, overall, left_out, values, confidence)


class _Queue:
    """One seed's rows, the most certain first. The first of the groups ``inside`` is all rows."""

    def __init__(self, scores: np.ndarray, wrong: np.ndarray, inside: csr_array) -> None:
        self.order, ends = tie_groups(scores)
        self.edges = np.r_[0, ends]
        self.marks = np.r_[0 : len(ends) : math.isqrt(len(ends)), len(ends)]
        self.counted = csr_array(hstack([inside, inside.multiply(wrong[:, None])]))[self.order]
        self.counted.eliminate_zeros()

    def accept(self, weights: np.ndarray, shares: list[float]) -> Iterator[list[np.ndarray]]:
        """For each share, the groups' accepted rows and accepted errors in each resample."""
        ordered = weights[self.order]
        between = np.add.reduceat(ordered, self.edges[self.marks[:-1]])
        before = np.r_[0 * between[:1], between.cumsum(axis=0)]
        for share in shares:
            # The cut moves little from one resample to the next, so only a band needs a close look.
            wanted = share * before[-1]
            first = (before <= wanted).all(axis=1).sum() - 1
            last = max((before < wanted).any(axis=1).sum(), first)
            edges = self.edges[self.marks[first] : self.marks[last] + 1]
            start, stop = edges[[0, -1]]
            sums = self.counted[:start].T @ ordered[:start]
            if stop > start:
                tied = np.add.reduceat(ordered[start:stop], edges[:-1] - start)
                room = wanted - before[first] - tied.cumsum(axis=0) + tied
                part = np.clip(room / np.where(tied > 0, tied, 1), 0, 1)
                part = part.repeat(np.diff(edges), axis=0)
                sums += self.counted[start:stop].T @ (ordered[start:stop] * part)
            yield np.split(sums, 2)


def _mean_distance(by_group: np.ndarray, overall: np.ndarray | float) -> np.ndarray:
    distances = np.abs(by_group - overall)
    return np.nansum(distances, axis=0) / (~np.isnan(distances)).sum(axis=0)
