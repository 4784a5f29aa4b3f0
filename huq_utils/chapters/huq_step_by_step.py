"""The figure of HUQ's parameter search."""

from matplotlib.axes import Axes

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
