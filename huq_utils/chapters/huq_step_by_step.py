"""Figures of HUQ's parameter search, and of the interval that judges the result."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from huq_utils.plots.style import COLOURS, axes_or_new
from huq_utils.uncertainty.huq import HUQ


def plot_search(huq: HUQ, *, names: tuple[str, str] = ("MD", "SR"), ax: Axes | None = None) -> Axes:
    """The AUC-RC of each point of the default grid against α. ``names`` are the two bases.

    Raises ``ValueError`` if ``huq`` did not search that grid.
    """
    search = huq.search_
    plain = search.query("beta == 0 and gamma == 1")
    if not {0, 1} <= set(plain["alpha"]):
        raise ValueError(
            "huq must have searched α from 0 to 1, with β = 0 and γ = 1 among the rest"
        )
    ax = axes_or_new(ax)
    for index, (_, line) in enumerate(search.query("beta > 0").groupby(["beta", "gamma"])):
        label = None if index else "β > 0: each β and γ"
        ax.plot(line["alpha"], line["auc_rc"], color="#BBBBBB", linewidth=1, label=label)
    ax.plot(plain["alpha"], plain["auc_rc"], color=COLOURS["HUQ-MD"], label="β = 0: the mix alone")
    for alpha, name in enumerate(names):
        area = plain.set_index("alpha")["auc_rc"][alpha]
        ax.plot(alpha, area, "o", color=COLOURS.get(name), markersize=9, label=name)
    ax.plot(huq.alpha_, search["auc_rc"].min(), "k*", markersize=13, label="chosen")
    ax.set(xlabel=f"α, the weight of {names[1]}", ylabel="Validation AUC-RC")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    return ax


def plot_interval_parts(
    by_seed: np.ndarray, half_widths: Mapping[str, ArrayLike], *, label: str
) -> Axes:
    """Each seed's gap, and below it intervals around their mean, as widths below and above."""
    ax = plt.subplots(figsize=(6.2, 2.6))[1]
    ax.axvline(0, color="black", linewidth=1)
    ax.plot(by_seed, np.zeros(len(by_seed)), "k|", markersize=10, mew=1.3)
    for row, widths in enumerate(half_widths.values(), start=1):
        reach = np.reshape(widths, (2, 1))
        ax.errorbar(by_seed.mean(), row, xerr=reach, fmt="o", color=COLOURS["HUQ-MD"], capsize=4)
    ax.set_yticks(range(len(half_widths) + 1), ["each seed", *half_widths])
    ax.set(xlabel=label, ylim=(len(half_widths) + 0.5, -0.5))
    return ax
