"""Maps of the plane, for the chapter on the two moons."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from huq_utils.chapters.figures import REGION_COLOURS, panels
from huq_utils.chapters.scatter import name_axes, plot_dots


def score_maps(
    grid: np.ndarray,
    percentiles: Mapping[str, ArrayLike],
    *,
    data: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None,
    tops: Sequence[float] | None = None,
) -> Figure:
    """A map of each score over ``grid``, the points of a ``meshgrid``; lighter is more uncertain.

    ``data`` is the training points, their two labels and the grid's logits. It adds a first row
    with the decision boundary and a colour bar. ``tops`` ends each colour scale below 100.
    """
    first_row = ["Data and decision boundary", ""] if data else []
    figure, axes = _input_panels([*first_row, *percentiles])
    maps = zip(axes[len(first_row) :], percentiles.values(), strict=True)
    for (ax, values), top in zip(maps, tops or [100] * len(percentiles), strict=True):
        image = ax.contourf(*_mesh(grid, np.minimum(values, top)), np.linspace(0, top, 16))
    if data:
        points, labels, logits = data
        plot_dots(axes[0], points, s=3, c=np.where(labels, "#D55E00", "#222222"))
        axes[0].contour(*_mesh(grid, logits[:, 1] - logits[:, 0]), [0], colors="grey")
        axes[1].axis("off")
        bar = axes[1].inset_axes((0.05, 0.5, 0.9, 0.1))
        label = "Percentile among grid points\n(lighter is more uncertain)"
        figure.colorbar(image, bar, orientation="horizontal", ticks=range(0, 101, 25), label=label)
    return figure


def region_maps(grid: np.ndarray, regions: Mapping[str, ArrayLike], points: np.ndarray) -> Figure:
    """For each title, the ``HUQ.region`` of every point of ``grid``, with ``points`` on top."""
    figure, axes = _input_panels(list(regions))
    palette = ListedColormap(list(REGION_COLOURS.values()))
    for ax, names in zip(axes, regions.values(), strict=True):
        codes = pd.Index(REGION_COLOURS).get_indexer(pd.Index(np.asarray(names)))
        ax.pcolormesh(*_mesh(grid, codes), cmap=palette, vmin=0, vmax=2)
        plot_dots(ax, points, s=1, color="black")
    keys = [Patch(color=colour, label=region) for region, colour in REGION_COLOURS.items()]
    figure.legend(handles=keys, loc="outside upper center", ncols=3)
    return figure


def _input_panels(titles: Sequence[str]) -> tuple[Figure, list[Axes]]:
    height = 2.2 if len(titles) > 2 else 2.6
    options = {"sharex": True, "sharey": True, "subplot_kw": {"aspect": "equal"}}
    figure, axes = panels(titles, height=height, **options)
    return name_axes(figure, "input"), axes


def _mesh(grid: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
    width = len(np.unique(grid[:, 0]))
    return [np.asarray(column).reshape(-1, width) for column in (*grid.T, values)]
