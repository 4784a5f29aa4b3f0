"""The figure of what each error adds to AUC-RC."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from huq_utils.metrics.selective import error_costs
from huq_utils.plots.style import COLOURS, axes_or_new


def plot_error_costs(losses: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """What each error adds to AUC-RC. ``losses`` flags them, from most to least certain row."""
    ax, wrong = axes_or_new(ax), np.asarray(losses) > 0
    place, cost = np.arange(1, len(wrong) + 1), np.diff(error_costs(len(wrong)))
    ax.plot(place, cost, color="black", linewidth=1, label="cost of an error in this place")
    ax.vlines(place[wrong], 0, cost[wrong], color=COLOURS["SR"], linewidth=1, label="errors")
    ax.set(xlabel="Place, from most to least certain", ylabel="Added to AUC-RC", ylim=(0, None))
    ax.legend()
    return ax
