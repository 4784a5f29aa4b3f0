"""The first page's picture of the idea."""

from textwrap import fill

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from scipy.stats import percentileofscore

from huq_utils.data.probes import load_probe
from huq_utils.experiments.methods import method_score, tuned_huq
from huq_utils.experiments.record import Record
from huq_utils.plots.style import COLOURS

# Rows of the bundled sample, chosen to cover the plane, and the place of each one's label.
SENTENCES = {567: (27, 3), 1: (0, 58), 282: (13, 73), 236: (2, 96), 31: (70, 43), 105: (62, 16)}


def plot_sentences(record: Record, review: float) -> Axes:
    """A toxicity model's view of ``SENTENCES``, at their percentiles among its test rows.

    The shading covers the share ``review`` of the test rows, by the tuned mix of the two scores.
    """
    test, own = (
        [
            percentileofscore(method_score(record, m), method_score(record, m, split))
            for m in ("MD", "SR")
        ]
        for split in ("test", "sample")
    )
    alpha, colour = tuned_huq(record).alpha_, COLOURS["HUQ-MD"]
    cut = np.quantile((1 - alpha) * test[0] + alpha * test[1], 1 - review)
    figure, ax = plt.subplots(figsize=(5.6, 5.2))
    x, y = np.meshgrid([-3, 103], [-3, 103])
    ax.contourf(x, y, (1 - alpha) * x + alpha * y, [cut, np.inf], colors=colour, alpha=0.18)
    ax.set_title("HUQ picks the shaded corner", loc="right", color=colour, weight="bold")
    ax.scatter(test[0], test[1], s=6, color="#888888", alpha=0.55, lw=0, label="test text")
    ax.axhline(100 * (1 - review), color=COLOURS["SR"], linestyle="--", linewidth=1.5)
    ax.text(0, 100 * (1 - review) + 1.5, "SR picks texts above this line", color="#8A5F00", size=10)

    sample = load_probe("sample").set_index("row_id")
    rows, wrong = record.table("sample")["row_id"].tolist(), record.errors("sample")
    for row_id, place in SENTENCES.items():
        row = rows.index(row_id)
        point = own[0][row], own[1][row]
        ax.plot(*point, "X" if wrong[row] else "o", color="black", markersize=8)
        line = {"arrowstyle": "-", "color": "#777777", "shrinkB": 5}
        text, toxic = sample.loc[row_id, ["text", "label"]]
        label = fill(f"“{text}” ({'toxic' if toxic else 'harmless'})", 24)
        box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1}
        ax.annotate(label, point, place, va="center", fontsize=10, arrowprops=line, bbox=box)
    for marker, label in (("o", "classified correctly"), ("X", "misclassified")):
        ax.scatter([], [], marker=marker, color="black", label=label)
    figure.legend(loc="outside lower center", ncols=3, handletextpad=0, columnspacing=1)
    ax.set(xlabel="More unfamiliar (MD percentile) →", ylabel="More ambiguous (SR percentile) →")
    return ax
