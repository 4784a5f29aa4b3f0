"""Figures of the four sets of scores that the bias metrics compare."""

from collections.abc import Collection, Mapping, Sequence
from itertools import zip_longest

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d

from huq_utils.chapters.figures import panels
from huq_utils.plots.style import axes_or_new

HARMLESS, TOXIC = "#0072B2", "#D55E00"


def plot_densities(
    parts: Mapping[str, np.ndarray],
    lit: Collection[str] | None = None,
    threshold: float | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """The densities of the scores ``S+`` and ``S-`` above a line, and of ``B+`` and ``B-`` below.

    Those that are not ``lit`` are faint.
    """
    ax = axes_or_new(ax)
    for name, scores in parts.items():
        density, edges = np.histogram(scores, 300, (-0.35, 1.35), density=True)
        above, toxic, shown = name[0] == "S", name[1] == "+", lit is None or name in lit
        height = gaussian_filter1d(density, 3) * (1 if above else -1)
        colour = TOXIC if toxic else HARMLESS
        ax.fill_between(edges[1:], height, color=colour, alpha=0.65 if shown else 0.1, linewidth=0)
        if shown:
            peak = np.abs(height).argmax()
            place = {"ha": "left" if toxic else "right", "va": "bottom" if above else "top"}
            label = f" {name[0]}⁺" if toxic else f"{name[0]}⁻ "
            ax.text(edges[peak + 1], height[peak], label, place, style="italic")
    if threshold is not None:
        ax.vlines(threshold, -6, 6, "black", "--", linewidth=1)  # short of the labels
    ax.axhline(0, color="black", linewidth=0.8)
    ax.set(ylim=(-9, 9), xticks=[0, 0.5, 1])
    ax.set_yticks([-4, 4], ["rest", "group"], rotation=90, va="center")
    ax.tick_params(axis="y", length=0)
    return ax


def density_panels(
    cases: Mapping[str, Mapping[str, np.ndarray]],
    lit: Sequence[Collection[str] | None] = (),
    thresholds: Sequence[float | None] = (),
) -> Figure:
    """``plot_densities`` for each title and its scores, with what is lit and any threshold."""
    figure, axes = panels(list(cases), height=1.7, sharex=len(cases) % 2 == 0)
    for ax, parts, shown, threshold in zip_longest(axes, cases.values(), lit, thresholds):
        plot_densities(parts, shown, threshold, ax=ax)
    figure.supxlabel("Toxicity score (blue: harmless, orange: toxic)", fontsize=11)
    figure.supylabel("Density", fontsize=11)
    return figure
