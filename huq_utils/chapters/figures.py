"""The parts of figures that several chapters share."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from huq_utils.plots.curves import Curves, finish_shares, mean_risk
from huq_utils.plots.style import axes_or_new, line_style

REGION_COLOURS = {"familiar": "#44AA99", "ambiguous": "#882255", "mixed": "#DDDDDD"}


def panels(
    titles: Sequence[str], *, height: float = 2.2, **options: Any
) -> tuple[Figure, list[Axes]]:
    """Titled axes, two to a row, which is as many as a phone shows. ``height`` is a row's."""
    n_rows = (len(titles) + 1) // 2
    figure, grid = plt.subplots(n_rows, 2, figsize=(6.6, height * n_rows + 0.4), **options)
    axes = list(grid.flat)
    for ax, title in zip(axes, titles, strict=False):
        ax.set_title(title)
    if len(titles) % 2:
        axes.pop().set_visible(False)
    return figure, axes


def plot_risk_difference(
    curves: Curves, baseline: str = "SR", *, start: float = 0.05, ax: Axes | None = None
) -> Axes:
    """Each method's risk minus that of ``baseline``, for curves too close to tell apart.

    Below zero a method is better. Raises ``ValueError`` if ``curves`` lacks the baseline.
    """
    if baseline not in curves:
        raise ValueError(f"the baseline {baseline!r} is not among the curves: {', '.join(curves)}")
    ax = axes_or_new(ax)
    coverage = np.linspace(start, 1, 401)
    base_risk = mean_risk(curves[baseline], coverage)
    for method, seeds in curves.items():
        ax.plot(coverage, 100 * (mean_risk(seeds, coverage) - base_risk), **line_style(method))
    ax.set(xlabel="Coverage: rows accepted", ylabel=f"Risk minus {baseline}'s (points)")
    finish_shares(ax, coverage).yaxis.set_major_formatter(
        lambda y, _: f"{y:+.3g}" if round(y, 9) else "0"
    )
    return ax
