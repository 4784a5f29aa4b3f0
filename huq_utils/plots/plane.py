"""Where the errors lie between an epistemic and an aleatoric score."""

from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from huq_utils.arrays import as_errors, as_numbers, require_same_rows
from huq_utils.plots.style import axes_or_new


def plot_error_plane(
    epistemic: ArrayLike,
    aleatoric: ArrayLike,
    errors: ArrayLike,
    *,
    names: tuple[str, str] = ("MD", "SR"),
    ax: Axes | None = None,
) -> Axes:
    """Every row at its two percentiles, with the errors as crosses."""
    e, a = as_numbers(epistemic, "epistemic"), as_numbers(aleatoric, "aleatoric")
    wrong = as_errors(errors, "errors") == 1
    require_same_rows(epistemic=e, aleatoric=a, errors=wrong)
    x, y = (100 * rankdata(score) / len(score) for score in (e, a))
    ax = axes_or_new(ax)
    # Crosses that overlap would make any corner look all wrong.
    size = min(16, 16 * (1000 / len(x)) ** 0.75)
    ax.scatter(x[~wrong], y[~wrong], s=0.7 * size, color="#BBBBBB", linewidths=0, label="right")
    cross = {"marker": "x", "linewidths": 0.22 * size**0.5}
    ax.scatter(x[wrong], y[wrong], s=size, color="black", label="wrong", **cross)
    ax.set(
        xlabel=f"Epistemic: {names[0]} percentile",
        ylabel=f"Aleatoric: {names[1]} percentile",
        xlim=(-2, 102),
        ylim=(-2, 102),
        aspect="equal",
    )
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, markerscale=6.4 / size**0.5)
    return ax
