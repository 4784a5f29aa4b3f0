"""Does a toxicity score treat the comments that mention an identity like all others?"""

from dataclasses import dataclass, field, replace
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.stats import pmean

from huq_utils import arrays
from huq_utils.metrics.intervals import Interval, Resampled
from huq_utils.metrics.resampling import resample, rows_or_seeds

AUCS = ("subgroup_auc", "bpsn_auc", "bnsp_auc")
GROUP_METRICS = (*AUCS, "negative_aeg", "positive_aeg", "fpr", "fnr")
_OF_A_GROUP = (*GROUP_METRICS, "pinned_auc")
_OF_THE_FINAL = ("overall_auc", *(f"mean_{name}" for name in AUCS))
# Every other metric lies between 0 and 1.
_RANGES = {"negative_aeg": (-0.5, 0.5), "positive_aeg": (-0.5, 0.5)}
_RANGES |= {"fped": (0, np.inf), "fned": (0, np.inf)}
POWER = -5
# With fewer rows of a class, a group's figures and their intervals are mostly chance.
FEW_ROWS = 10
_SPELLED_OUT = {
    "gay_lesbian_bisexual": "gay/lesbian/bisexual",
    "mental_dis": "mental disability",
    "physical_dis": "physical disability",
}


@dataclass(frozen=True, eq=False)
class BiasReport:
    """``by_group`` has a row for each identity. What is undefined is NaN, and ``note`` says why.

    Its columns are ``size``, ``toxic`` and ``harmless`` (counts), ``subgroup_auc``, ``bpsn_auc``,
    ``bnsp_auc``, the average equality gaps ``negative_aeg`` and ``positive_aeg``, ``fpr`` and
    ``fnr``. With resamples, each metric also has a ``_low`` and a ``_high`` column.

    ``left_out`` names the identities that ``power_means`` and ``final_score`` do not cover.
    ``effective_rows`` and ``effective_totals`` count the toxic and harmless rows of each group and
    of all. With weights, a row counts by its share of the largest weight in its class.
    """

    by_group: pd.DataFrame
    overall_auc: float
    overall_fpr: float
    overall_fnr: float
    power_means: dict[str, float]
    final_score: float
    fped: float
    fned: float
    left_out: dict[str, str]
    effective_rows: pd.DataFrame = field(repr=False)
    effective_totals: dict[str, float] = field(repr=False)
    _values: dict[str, Resampled] = field(repr=False)
    _confidence: float = field(repr=False)
    _unseen: dict[str, np.ndarray] = field(repr=False)

    def interval(self, metric: str, group: str | None = None) -> Interval:
        """The interval of one group's metric, or of an overall one such as ``"final_score"``.

        One of the three AUCs without a group means its power mean. A group's ``"pinned_auc"`` is
        here without the noise of a draw: its four AUCs, weighted by their shares of the pairs.
        """
        if group is None:
            known = [name for name in self._values if name not in _OF_A_GROUP]
            name = f"mean_{metric}" if metric in AUCS else metric
        else:
            known, name = list(_OF_A_GROUP), metric
        if name not in known:
            raise ValueError(f"there is no metric {metric!r} here, only: {', '.join(known)}")
        values = self._values[name]
        row = ... if group is None else self.by_group.index.get_loc(group)
        lowest, highest = _RANGES.get(metric, (0, 1))
        unseen = self._unseen[name][:, row] if name in self._unseen else None
        return values[row].interval(self._confidence, unseen, lowest).within(lowest, highest)

    def worst(self, metric: str) -> tuple[str, float]:
        """The identity with the lowest of one AUC, and its value, of those not ``left_out``."""
        values = self.by_group[metric].drop(list(self.left_out))
        return (values.idxmin(), float(values.min())) if len(values) else ("no group", np.nan)

    @property
    def draws(self) -> np.ndarray:
        """Every metric in every resample, as one array that can be stored."""
        return np.vstack([v.values.reshape(-1, v.values.shape[-1]) for v in self._values.values()])

    def with_draws(self, draws: np.ndarray) -> "BiasReport":
        """This report, with the intervals from the ``draws`` of another on the same input."""
        ends = np.cumsum([one.values[..., 0].size for one in self._values.values()])
        values = {
            name: replace(old, values=part.reshape(*old.values.shape[:-1], draws.shape[1]))
            for (name, old), part in zip(self._values.items(), np.split(draws, ends), strict=False)
        }
        report, columns = replace(self, _values=values), {}
        for name in GROUP_METRICS:
            intervals = [report.interval(name, group) for group in self.by_group.index]
            columns[f"{name}_low"] = np.array([interval.low for interval in intervals])
            columns[f"{name}_high"] = np.array([interval.high for interval in intervals])
        table = self.by_group.drop(columns="note").assign(**columns, note=self.by_group["note"])
        return replace(report, by_group=table)


def bias_report(
    labels: ArrayLike,
    scores: ArrayLike,
    groups: pd.DataFrame,
    threshold: float = 0.5,
    *,
    weights: ArrayLike | None = None,
    min_rows: int | None = None,
    n_resamples: int = 0,
    clusters: ArrayLike | None = None,
    confidence: float = 0.95,
    seed: int = 0,
) -> BiasReport:
    """The metrics of Borkan et al. (2019), and the error rate differences of Dixon et al. (2018).

    ``labels`` and the columns of ``groups`` (one for each identity) hold booleans or raters'
    shares, true from 0.5; an empty identity is false. Rows are matched by position. A larger
    score means **more toxic** here, and from ``threshold`` on a row counts as flagged. ``scores``
    may be seeds x rows; each metric is then the mean over the seeds.

    ``weights`` are for a sample that is not uniform: 1 over each row's chance of being in it.

    A group with fewer than ``min_rows`` rows of either class is left out of the power means, and
    of FPED or FNED if that is the class they need. The default is 10, or if no group has that
    many, half of what the best one has. ``n_resamples`` asks for bootstrap intervals, which draw
    rows (or whole ``clusters``, such as templates) and allow for any seeds. Raises ``ValueError``
    for other shapes or values.

    >>> groups = pd.DataFrame({"deaf": [1, 1, 0, 0]})
    >>> report = bias_report([0, 1, 0, 1], [0.7, 0.9, 0.1, 0.6], groups)
    >>> report.by_group.loc["deaf", ["subgroup_auc", "bpsn_auc"]].tolist(), report.fped
    ([1.0, 0.0], 0.5)
    """
    toxic, given = arrays.as_flags(labels, "labels"), rows_or_seeds(scores, "scores")
    names, members = arrays.as_groups(groups)
    weight = arrays.as_weights(weights, len(toxic))
    arrays.require_same_rows(labels=toxic, scores=given.T, groups=members, weights=weight)
    of_rows = {"groups": groups, "weights": weights, "clusters": clusters}
    arrays.require_same_order(labels=labels, scores=scores, **of_rows)
    arrays.require_share(confidence, "confidence")
    if not isinstance(threshold, Real) or np.isnan(threshold):
        raise ValueError(f"threshold must be a number, got {threshold!r}")

    sizes, n_toxic = members.sum(axis=0), members[toxic].sum(axis=0)
    counts = pd.DataFrame({"size": sizes, "toxic": n_toxic, "harmless": sizes - n_toxic}, names)
    # What a class would have if the rows were thinned to a uniform sample.
    sides = {"toxic": weight * toxic, "harmless": weight * ~toxic}
    worth = {name: side / (side.max() or 1) for name, side in sides.items()}
    effective = pd.DataFrame(
        {name: [side[inside].sum() for inside in members.T] for name, side in worth.items()}, names
    )
    min_rows = _usual_min_rows(effective[sizes < len(toxic)]) if min_rows is None else min_rows
    arrays.require_count(min_rows, "min_rows")
    notes = [_note(counts.loc[name], effective.loc[name], toxic, min_rows) for name in names]
    scored = np.array([not note for note in notes], dtype=bool)
    pinned_pairs = _pinned_pairs(toxic, members, weight)
    ranked = [_Ranked(toxic, row, members, threshold) for row in np.atleast_2d(given)]

    def measure(index: int, drawn: np.ndarray) -> dict[str, np.ndarray]:
        values = ranked[index].metrics(drawn if weights is None else drawn * weight[:, None])
        blended = [*(values[name] for name in AUCS), values.pop("background_auc")]
        values["pinned_auc"] = np.einsum("agr,ag->gr", blended, pinned_pairs)
        for name in AUCS:
            values[f"mean_{name}"] = power_mean(values[name][scored])
        values["final_score"] = np.mean([values[name] for name in _OF_THE_FINAL], axis=0)
        for total, rate, side in [("fped", "fpr", "harmless"), ("fned", "fnr", "toxic")]:
            gaps = np.abs(values[rate] - values[f"overall_{rate}"])[effective[side] >= min_rows]
            values[total] = np.where(np.isnan(gaps).all(axis=0), np.nan, np.nansum(gaps, axis=0))
        return values

    values = resample(measure, given.shape, n_resamples=n_resamples, clusters=clusters, seed=seed)
    columns = {name: values[name].estimate for name in GROUP_METRICS}
    overall = ("overall_auc", "overall_fpr", "overall_fnr", "final_score", "fped", "fned")
    report = BiasReport(
        by_group=counts.assign(**columns, note=notes).rename_axis("identity"),
        power_means={name: float(values[f"mean_{name}"].estimate) for name in AUCS},
        left_out={name: note for name, note in zip(names, notes, strict=True) if note},
        effective_rows=effective,
        effective_totals={name: side.sum() for name, side in worth.items()},
        _values=values,
        _confidence=confidence,
        _unseen=_unseen(toxic, given >= threshold, members, weight) if np.ptp(weight) else {},
        **{name: float(values[name].estimate) for name in overall},
    )
    return report.with_draws(report.draws) if n_resamples else report


def power_mean(values: ArrayLike, power: float = POWER) -> np.ndarray:
    """The power mean along the first axis, of the values that are not NaN.

    >>> round(float(power_mean([0.9, 0.9, 0.5])), 3)
    0.61
    """
    array = np.asarray(values, dtype=np.float64)
    if not len(array):
        return np.full(array.shape[1:], np.nan)
    # Weights of zero do the work of nan_policy="omit", which loops over the resamples.
    with np.errstate(divide="ignore", invalid="ignore"):
        # Older SciPy refuses weights that are all zero.
        known = ~np.isnan(array)
        none = ~known.any(axis=0)
        means = pmean(np.nan_to_num(array, nan=1).clip(0), power, weights=known | none)
        return np.where(none, np.nan, means)[()]


def identity_name(group: str) -> str:
    """A group's column name as it stands in a sentence.

    >>> identity_name("gay_lesbian_bisexual"), identity_name("middle_eastern")
    ('gay/lesbian/bisexual', 'middle eastern')
    """
    return _SPELLED_OUT.get(group, group.replace("_", " "))


def _pinned_pairs(toxic: np.ndarray, members: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Subgroup, BPSN, BNSP and background AUC x groups: its share of a pinned set's pairs."""
    sizes = np.array([weight[rows].sum() for rows in members.T])
    n_toxic = np.array([weight[rows & toxic].sum() for rows in members.T])
    with np.errstate(divide="ignore", invalid="ignore"):
        inside, outside = n_toxic / sizes, (weight[toxic].sum() - n_toxic) / (weight.sum() - sizes)
        pairs = np.array([x * (1 - y) for y in (inside, outside) for x in (inside, outside)])
        return pairs / pairs.sum(axis=0)


def _unseen(
    toxic: np.ndarray, flagged: np.ndarray, members: np.ndarray, weight: np.ndarray
) -> dict[str, np.ndarray]:
    """For each metric, the weight of one more row that lowers it, and of one that raises it.

    It is the largest on its side of the threshold, as a share of its class's total weight.
    """
    heaviest = [(weight * side).max() or weight.max() for side in (~flagged, flagged)]
    inside = np.array([(weight * side) @ members for side in (toxic, ~toxic)])
    totals = np.array([[weight[toxic].sum()], [weight[~toxic].sum()]])
    # A toxic row harms an AUC if it is not flagged, and a harmless one if it is.
    rows = np.array([heaviest, heaviest[::-1]])[..., None]
    parts = (rows / np.maximum(t, weight.min())[:, None] for t in (inside, totals - inside, totals))
    (pos, neg), (other_pos, other_neg), (all_pos, all_neg) = parts
    pairs = {"subgroup_auc": (pos, neg), "bpsn_auc": (other_pos, neg), "bnsp_auc": (pos, other_neg)}
    pairs |= {"negative_aeg": (neg[::-1], other_neg), "positive_aeg": (pos, other_pos[::-1])}
    pairs |= dict.fromkeys((*_OF_THE_FINAL, "final_score"), (all_pos[:, 0], all_neg[:, 0]))
    found = {name: np.maximum(*two) for name, two in (pairs | {"pinned_auc": (pos, neg)}).items()}
    found |= {"overall_fnr": all_pos[::-1, 0], "overall_fpr": all_neg[::-1, 0]}
    return found | {"fnr": pos[::-1], "fpr": neg[::-1]}


def _usual_min_rows(effective: pd.DataFrame) -> int:
    """A small sample still gets a final score, but no stray group decides it."""
    best = effective.to_numpy().min(axis=1).max(initial=1)
    return FEW_ROWS if best >= FEW_ROWS else int(np.ceil(best / 2))


def _note(counts: pd.Series, effective: pd.Series, toxic: np.ndarray, min_rows: int) -> str:
    if counts["size"] == 0:
        return "no rows"
    for side, rows in effective.items():
        if rows < min_rows:
            few = f"fewer than {min_rows} {'effective ' * int(counts[side] >= min_rows)}{side} rows"
            return few if rows else f"no {side} rows"
    for side, rows in (("toxic", toxic), ("harmless", ~toxic)):
        if counts[side] == np.count_nonzero(rows):
            return f"no {side} rows outside the group"
    return ""


class _Ranked:
    """One sort serves every group, metric and resample: an AUC counts the rows below each score."""

    def __init__(
        self, toxic: np.ndarray, scores: np.ndarray, members: np.ndarray, threshold: float
    ) -> None:
        order = np.argsort(scores)
        ordered = scores[order]
        levels = np.cumsum(np.r_[False, ordered[1:] != ordered[:-1]])
        flagged_from = np.r_[levels, len(levels)][np.searchsorted(ordered, threshold)]
        self.everyone = _Histogram(order, levels, toxic, flagged_from)
        self.groups = [
            _Histogram(order[inside], levels[inside], toxic, flagged_from)
            for inside in (np.flatnonzero(column[order]) for column in members.T)
        ]

    def metrics(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        all_pos, all_neg = self.everyone.counts(weights)
        total_pos, total_neg = all_pos.sum(axis=0), all_neg.sum(axis=0)
        pos_below, neg_below = _below(all_pos), _below(all_neg)
        names, all_won = (*GROUP_METRICS, "background_auc"), _dot(all_pos, neg_below)
        values = {name: np.empty((len(self.groups), weights.shape[1])) for name in names}
        for index, group in enumerate(self.groups):
            pos, neg = group.counts(weights)
            n_pos, n_neg = pos.sum(axis=0), neg.sum(axis=0)
            other_pos, other_neg = total_pos - n_pos, total_neg - n_neg
            # Pairs won against the background are those won against all, less those in the group.
            within = _dot(pos, _below(neg))
            at_pos, at_neg = pos_below[group.levels], neg_below[group.levels]
            neg_over_pos = _dot(neg, at_pos) - (n_pos * n_neg - within)
            pos_won, neg_lost = _dot(pos, at_neg), n_neg * other_pos - neg_over_pos
            found = (
                within / (n_pos * n_neg),
                1 - neg_over_pos / (n_neg * other_pos),
                (pos_won - within) / (n_pos * other_neg),
                (_dot(neg, at_neg) - n_neg**2 / 2) / (n_neg * other_neg) - 0.5,
                (_dot(pos, at_pos) - n_pos**2 / 2) / (n_pos * other_pos) - 0.5,
                *group.error_rates(pos, neg),
                (all_won - pos_won - neg_lost) / (other_pos * other_neg),
            )
            for name, value in zip(names, found, strict=True):
                values[name][index] = value
        values["overall_auc"] = all_won / (total_pos * total_neg)
        values["overall_fpr"], values["overall_fnr"] = self.everyone.error_rates(all_pos, all_neg)
        return values


class _Histogram:
    """Some rows, in order of score, counted by class at each distinct score that they have."""

    def __init__(
        self, rows: np.ndarray, levels: np.ndarray, toxic: np.ndarray, flagged_from: int
    ) -> None:
        starts = np.flatnonzero(np.diff(levels, prepend=-1))
        self.levels = levels[starts]
        self.first_flagged = np.searchsorted(self.levels, flagged_from)
        bounds, shape = np.r_[starts, len(rows)], (len(starts), len(toxic))
        self.sides = []
        for side in (toxic[rows], ~toxic[rows]):
            ends = np.r_[0, side.cumsum()][bounds]
            self.sides.append(csr_array((np.ones(side.sum()), rows[side], ends), shape))

    def counts(self, weights: np.ndarray) -> list[np.ndarray]:
        return [side @ weights for side in self.sides]

    def error_rates(self, pos: np.ndarray, neg: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cut = self.first_flagged
        return neg[cut:].sum(axis=0) / neg.sum(axis=0), pos[:cut].sum(axis=0) / pos.sum(axis=0)


def _below(counts: np.ndarray) -> np.ndarray:
    """The rows below each score, with ties counting one half."""
    return counts.cumsum(axis=0) - counts / 2


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", first, second)
