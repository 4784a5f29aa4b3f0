"""For "A threshold with a guarantee": calibrating many times in a known world, and its figures."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from huq_utils.arrays import require_count
from huq_utils.metrics.bounds import Counts, Promises, Rows
from huq_utils.metrics.certificate import Certificate
from huq_utils.metrics.selective import RiskCoverage
from huq_utils.plots.style import COLOURS, axes_or_new

PLAIN, CERTIFIED, TRUTH = "#D55E00", COLOURS["HUQ-MD"], "#999999"
_COLOURS = (CERTIFIED, PLAIN, "#009E73")
_TARGET: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1, "label": "target"}


def calibration_trials(
    uncertainty: ArrayLike,
    errors: ArrayLike,
    n_rows: int,
    risk: float | None = None,
    delta: float = 0.05,
    *,
    miss: float | None = None,
    false_alarm: float | None = None,
    toxic: ArrayLike | None = None,
    groups: pd.DataFrame | None = None,
    each_group: bool = False,
    copies: int = 1,
    trials: int = 500,
    seed: int | np.random.Generator = 0,
) -> pd.DataFrame:
    """Draw ``n_rows`` of these rows, choose a threshold from them, and judge it on all the rows.

    A trial gives two rows, indexed ``certified`` (by ``certify_threshold``) and ``plain`` (the
    widest threshold at which the drawn rows meet the targets). The columns are the true
    ``coverage``, ``risk``, ``miss`` and ``false_alarm`` rates, and ``group_risk``, the highest
    within any of ``groups`` or overall. A refusal has 0 in all. The promise covers the groups only
    with ``each_group``. Each drawn row is passed off as ``copies`` rows.

    >>> found = calibration_trials(range(1000), np.arange(1000) >= 800, 200, risk=0.1, trials=50)
    >>> (found["risk"] > 0.1).groupby("kind").any().to_dict()
    {'certified': False, 'plain': True}
    """
    for name, count in {"n_rows": n_rows, "copies": copies, "trials": trials}.items():
        require_count(count, name)
    promises = Promises(risk, miss, delta, false_alarm)
    world = Rows.checked(uncertainty, errors, groups, toxic=toxic)
    members = world.members if each_group else world.members[:, :1]
    chosen = []
    for drawn in np.random.default_rng(seed).integers(len(world.scores), size=(trials, n_rows)):
        at = drawn.repeat(copies)
        mistakes, classes = ({name: one[name][at] for name in one} for one in world[-2:])
        flags = world.eligible[at], world.unlabelled[at], members[at]
        rows = Rows(world.scores[at], *flags, mistakes, classes)
        every, tried = np.unique(rows.scores), promises.thresholds(rows)
        seen = _rates(Counts.of(rows, every))
        plain = np.all([seen[name] <= target for name, target in promises.targets.items()], (0, 1))
        certified = promises.keeps(Counts.of(rows, tried))
        chosen += [one.max(initial=-np.inf) for one in (every[plain], tried[certified])]

    thresholds, order = np.unique(chosen, return_inverse=True)
    truth = Counts.of(world, thresholds)
    rates = {name: rate[:, order] for name, rate in _rates(truth).items()}
    if toxic is None:
        rates["false_alarm"][:] = 0
    columns = {"coverage": truth.out_of["risk"][0, order] / len(world.scores)}
    columns |= {name: rate[0] for name, rate in rates.items()}
    columns["group_risk"] = rates["risk"].max(axis=0)
    return pd.DataFrame(columns, pd.Index(["plain", "certified"] * trials, name="kind"))


def _rates(counts: Counts) -> dict[str, np.ndarray]:
    return {name: part / counts.out_of[name].clip(1) for name, part in counts.mistakes.items()}


def plot_thresholds(
    scores: np.ndarray, toxic: np.ndarray, publish: float, remove: float, *, ax: Axes | None = None
) -> Axes:
    """Each class's scores, and the three regions that two thresholds make."""
    ax, bins = axes_or_new(ax), np.histogram_bin_edges(scores, 40).tolist()
    for name, rows, colour in [("harmless", ~toxic, CERTIFIED), ("toxic", toxic, PLAIN)]:
        shares = np.full(rows.sum(), 1 / rows.sum())
        ax.hist(scores[rows], bins, weights=shares, color=colour, alpha=0.7, label=name)
    edges = np.clip([bins[0], min(publish, remove), remove, bins[-1]], bins[0], bins[-1])
    ax.axvspan(*edges[1:3], color=TRUTH, alpha=0.25, zorder=0)
    for name, middle in zip(
        ["publish", "review", "remove"], (edges[1:] + edges[:-1]) / 2, strict=True
    ):
        ax.text(middle, 1.02, name, ha="center", transform=ax.get_xaxis_transform())
    ax.set(xlabel="Toxicity score (log-odds)", ylabel="Share of the class")
    ax.legend(loc="upper right")
    return _in_percent(ax, "y")


def plot_bounds(
    truth: RiskCoverage,
    coverages: np.ndarray,
    seen: np.ndarray,
    bounds: np.ndarray,
    certificate: Certificate,
    *,
    ax: Axes | None = None,
) -> Axes:
    """The risk ``seen`` at each coverage tried, with its bound, beside the true curve."""
    ax, target = axes_or_new(ax), certificate.risk or 0
    ax.plot(truth.coverage, truth.risk, color=TRUTH, label="true risk")
    ax.plot(coverages, seen, "o", color=PLAIN, markersize=4, label="seen in calibration")
    ax.plot(coverages, bounds, "v-", color=CERTIFIED, linewidth=1, label="upper bound")
    ax.axhline(target, **_TARGET)
    if certificate.threshold is not None:
        ax.axvspan(0, certificate.coverage, color=CERTIFIED, alpha=0.08, label="accepted")
    top = 1.15 * max(bounds[-1], target)
    ax.set(xlabel="Coverage", ylabel="Risk", xlim=(0, 1.01), ylim=(0, top))
    ax.legend(loc="upper center", ncols=2)
    return _in_percent(ax, "xy")


def plot_true_risks(
    trials: pd.DataFrame, target: float, *, name: str = "risk", ax: Axes | None = None
) -> Axes:
    """Histograms of the true risk of the thresholds that ``calibration_trials`` chose."""
    ax, step = axes_or_new(ax), target / 20
    bins = np.arange(0, max(trials["risk"].max(), target) + 2 * step, step).tolist()
    for kind, colour in {"plain": PLAIN, "certified": CERTIFIED}.items():
        ax.hist(trials.loc[[kind], "risk"], bins, color=colour, alpha=0.7, label=kind)
    ax.axvline(target, **_TARGET)
    ax.set(xlabel=f"True {name} of the threshold chosen", ylabel="Calibration samples")
    ax.legend()
    return _in_percent(ax, "x")


def plot_price(
    promises: Mapping[str, Mapping[int, pd.DataFrame]],
    best: float | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """For each promise, from its trials by number of rows: the median and middle 80% of coverage.

    ``best`` is the coverage that knowing the truth would allow.
    """
    ax = axes_or_new(ax)
    for (name, by_size), colour in zip(promises.items(), _COLOURS, strict=False):
        coverages = [trials.loc[["certified"], "coverage"] for trials in by_size.values()]
        low, middle, high = np.quantile(coverages, [0.1, 0.5, 0.9], axis=1)
        ax.fill_between(list(by_size), low, high, color=colour, alpha=0.2, linewidth=0)
        ax.plot(list(by_size), middle, "o-", color=colour, label=name, clip_on=False)
    if best is not None:
        ax.axhline(best, color=TRUTH, label="knowing the truth")
    ax.set(xscale="log", xlabel="Calibration rows", ylabel="Coverage", ylim=(0, 1.02))
    sizes = sorted({size for by_size in promises.values() for size in by_size})
    ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
    ax.minorticks_off()
    ax.legend(loc="lower right")
    return _in_percent(ax, "y")


def plot_score_shares(files: Mapping[str, Sequence[np.ndarray]], *, ax: Axes | None = None) -> Axes:
    """For pairs of calibration and new scores, the share of each under every possible cut."""
    ax = axes_or_new(ax)
    for (name, samples), colour in zip(files.items(), _COLOURS, strict=False):
        cuts = np.unique(np.concatenate(samples))
        known, new = (np.searchsorted(np.sort(one), cuts, "right") / len(one) for one in samples)
        ax.plot(known, new, color=colour, label=name)
    ax.plot([0, 1], [0, 1], ":", color=TRUTH, zorder=0)
    ax.set(xlabel="Calibration rows under a cut, F", ylabel="New rows under it, G")
    ax.legend(loc="upper left")
    return _in_percent(ax, "xy")


def _in_percent(ax: Axes, axes: str) -> Axes:
    for name in axes:
        getattr(ax, f"{name}axis").set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    return ax
