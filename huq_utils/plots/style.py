"""One colour and line for each method, everywhere in the book."""

import zlib
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

from huq_utils.uncertainty.registry import HYBRID, SCORES

# A hybrid has a darker relative of its epistemic base's colour.
COLOURS = {
    prefix + name: colour
    for name, score in SCORES.items()
    for prefix, colour in zip(("", HYBRID), score.colours, strict=False)
} | {
    "Mix": "#0072B2",
    "Ensemble": "#AA4499",
    "Checkpoints": "#009E73",
    "MC dropout": "#6699CC",
    "Selector": "#D55E00",
    "Random": "#888888",
    "Oracle": "#000000",
}
_SPARE_COLOURS = ("#7B3294", "#8C510A", "#E7298A", "#01665E", "#4D4D4D", "#66A61E", "#B2182B")
_DASHES = {"MD": "--", "DDU": "--", "RDE": "--", "Entropy": "-.", "Random": ":", "Oracle": ":"}


def colour_of(method: str) -> str:
    """The same name always gets the same colour."""
    return COLOURS.get(method) or _SPARE_COLOURS[zlib.crc32(method.encode()) % len(_SPARE_COLOURS)]


def line_style(method: str) -> dict[str, Any]:
    """Keyword arguments for ``plot``. A score of your own gets a colour that no method has."""
    style = {"color": colour_of(method), "linestyle": _DASHES.get(method, "-"), "label": method}
    # A hybrid often coincides with SR, which would vanish beneath it at the same width.
    return style | {"linewidth": 3.5} if method == "SR" else style


def use_book_style() -> None:
    """Set matplotlib's defaults to small figures with type that stays legible on a phone."""
    plt.rcParams.update(
        {
            "figure.figsize": (6.2, 3.8),
            "figure.constrained_layout.use": True,
            "font.size": 11,
            "axes.titlesize": 11,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
            "legend.fontsize": 10,
            "lines.linewidth": 2,
        }
    )


def axes_or_new(ax: Axes | None) -> Axes:
    return plt.subplots()[1] if ax is None else ax
