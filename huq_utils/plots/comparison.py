"""Methods or data sets side by side, one to a row."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from huq_utils.metrics import Interval
from huq_utils.metrics.intervals import INCONCLUSIVE, mean_interval
from huq_utils.plots.style import COLOURS, axes_or_new, colour_of

_Limits = tuple[float, float] | None


def plot_auc_rc(
    results: pd.DataFrame, *, published: pd.Series | None = None, ax: Axes | None = None
) -> Axes:
    """A dot for each seed and a bar at their mean, from one experiment's rows of results.

    ``published`` means, by method, are drawn as hollow diamonds.
    """
    ax = axes_or_new(ax)
    by_method = results.groupby("method", sort=False)["auc_rc"]
    for row, (method, areas) in enumerate(by_method):
        colour = colour_of(str(method))
        ax.scatter(areas, [row] * len(areas), color=colour, alpha=0.7, linewidths=0)
        ax.vlines(areas.mean(), row - 0.35, row + 0.35, color="black")
        if published is not None and method in published:
            ax.plot(published[method], row, "kD", markerfacecolor="none", markersize=5)
    ax.locator_params(axis="x", nbins=4)
    ax.set_xlabel("AUC-RC (lower is better)")
    return _name_rows(ax, [str(method) for method, _ in by_method])


def plot_intervals(
    intervals: Mapping[str, Interval],
    *,
    method: str | None = None,
    seeds: bool = False,
    published: Mapping[str, float | None] | None = None,
    pooled: str | None = None,
    limits: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A forest plot: each difference with its interval, and a hollow dot unless significant.

    A name that starts with a method takes its colour, unless ``method`` gives one to all. Relative
    changes get an axis in percent. ``seeds`` draws each seed's own value below its row, and
    ``published`` values, by name, are diamonds above it. ``pooled`` names a last row for the mean
    of the others, which must be independent. Whatever lies beyond ``limits`` is marked by an
    arrowhead at the edge. The marks are labelled, for a call of ``legend``.
    """
    ax = axes_or_new(ax)
    ax.axvline(0, color="black", linewidth=1)
    rows = dict(intervals)
    if pooled:
        rows[pooled] = mean_interval(intervals.values())
        ax.axhline(len(intervals) - 0.5, color="grey", linewidth=0.5)
    marks: dict[str, Line2D] = {}
    for row, (name, interval) in enumerate(rows.items()):
        colour = colour_of(method) if method else COLOURS.get(name.split()[0], "#555555")
        significant = interval.verdict != INCONCLUSIVE
        face, label = (colour, "significant") if significant else ("white", "not significant")
        ax.hlines(row, interval.low, interval.high, color=colour)
        dot = _mark(ax, [interval.estimate], row, limits, marker="o", color=colour, mfc=face)
        marks[f"ours, {label}"] = dot
        _mark_beyond(ax, [interval.low, interval.high], row, limits, colour)
        if seeds and name != pooled and len(interval.by_seed) == 1:
            style = {"marker": "|", "color": "black", "mew": 1.3}
            marks["one seed"] = _mark(ax, interval.by_seed[0], row + 0.27, limits, **style)
        if published and (theirs := published.get(name)) is not None:
            style = {"marker": "D", "color": "#D55E00", "markersize": 5}
            marks["published"] = _mark(ax, [theirs], row - 0.25, limits, **style)
    for label, mark in marks.items():
        mark.set_label(label)
    if limits:
        ax.set_xlim(limits)
    ax.locator_params(axis="x", nbins=6, steps=[1, 2, 2.5, 5, 10])
    ax.set_xlabel("Difference in AUC-RC")
    if all(interval.relative for interval in rows.values()):
        ax.set_xlabel("Change in AUC-RC")
        ax.xaxis.set_major_formatter(lambda x, _: f"{100 * x:z.3g}%".replace("-", "\u2212"))
    return _name_rows(ax, list(rows))


def _mark(ax: Axes, values: ArrayLike, y: float, limits: _Limits, **style: Any) -> Line2D:
    (line,) = ax.plot(values, np.full(np.shape(values), y), linestyle="", **style)
    _mark_beyond(ax, values, y, limits, style["color"])
    return line


def _mark_beyond(ax: Axes, values: ArrayLike, y: float, limits: _Limits, colour: str) -> None:
    if limits and np.min(values) < limits[0]:
        ax.plot(limits[0], y, "<", color=colour, markersize=5, clip_on=False)
    if limits and np.max(values) > limits[1]:
        ax.plot(limits[1], y, ">", color=colour, markersize=5, clip_on=False)


def _name_rows(ax: Axes, names: list[str]) -> Axes:
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.grid(axis="x", alpha=0.25)
    return ax
