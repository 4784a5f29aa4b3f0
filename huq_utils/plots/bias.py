"""Figures of identity bias."""

from collections.abc import Collection, Mapping, Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.ndimage import gaussian_filter1d

from huq_utils.metrics import BiasReport, ReviewReport
from huq_utils.metrics.bias import AUCS, identity_name
from huq_utils.plots.style import axes_or_new, panels

AUC_TITLES = dict(zip(AUCS, ("Subgroup", "BPSN", "BNSP"), strict=True))
HARMLESS, TOXIC, OTHER = "#0072B2", "#D55E00", "#999999"


def plot_bias_heat_map(
    report: BiasReport, *, left_out: bool = True, ax: Axes | None = None
) -> Axes:
    """A row for each identity, with its toxic and harmless counts. Darker is worse.

    A cell shows its interval if the report has one. Groups that the power means leave out are grey,
    or without ``left_out`` are not drawn, unless there are no others.
    """
    ax = axes_or_new(ax)
    table = report.by_group
    if not left_out and len(report.left_out) < len(table):
        table = table.drop(list(report.left_out))
    shades = table[list(AUCS)].to_numpy(copy=True)
    shades[table.index.isin(list(report.left_out))] = np.nan
    ax.set_facecolor("#EEEEEE")
    ax.imshow(shades, cmap="YlOrBr_r", vmin=0.3, vmax=1, aspect="auto")
    for (row, column), shade in np.ndenumerate(shades):
        cells, name = table.iloc[row], AUCS[column]
        text = "–" if np.isnan(cells[name]) else f"{cells[name]:.2f}"
        if not np.isnan(shade) and f"{name}_low" in cells:
            text += f"\n{cells[f'{name}_low']:.2f}–{cells[f'{name}_high']:.2f}"
        colour = "white" if shade < 0.52 else "black"
        # Out of the layout, which would otherwise measure every cell several times.
        ax.text(column, row, text, ha="center", va="center", size=8, color=colour, in_layout=False)
    names = [
        f"{identity_name(row.Index)}\n{row.toxic:,} / {row.harmless:,}"
        for row in table.itertuples()
    ]
    ax.set_yticks(range(len(table)), names, fontsize=8.5)
    ax.set_xticks(range(len(AUCS)), list(AUC_TITLES.values()), fontsize=9)
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    return ax


def plot_heaps(
    heaps: Mapping[str, np.ndarray],
    lit: Collection[str] | None = None,
    threshold: float | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """The densities of the scores ``S+`` and ``S-`` above a line, and of ``B+`` and ``B-`` below.

    Those that are not ``lit`` are faint.
    """
    ax = axes_or_new(ax)
    for name, scores in heaps.items():
        density, edges = np.histogram(scores, 300, (-0.35, 1.35), density=True)
        above, toxic, shown = name[0] == "S", name[1] == "+", lit is None or name in lit
        height = gaussian_filter1d(density, 3) * (1 if above else -1)
        colour = TOXIC if toxic else HARMLESS
        ax.fill_between(edges[1:], height, color=colour, alpha=0.65 if shown else 0.1, linewidth=0)
        if shown:
            peak = np.abs(height).argmax()
            place = {"ha": "left" if toxic else "right", "va": "bottom" if above else "top"}
            ax.text(edges[peak + 1], height[peak], name[0] + "⁻⁺"[toxic], place, style="italic")
    if threshold is not None:
        ax.axvline(threshold, color="black", linestyle="--", linewidth=1)
    ax.axhline(0, color="black", linewidth=0.8)
    ax.set(ylim=(-9, 9), xticks=[0, 0.5, 1])
    ax.set_yticks([-4, 4], ["rest", "group"], rotation=90, va="center")
    ax.tick_params(axis="y", length=0)
    return ax


def heap_panels(
    cases: Mapping[str, Mapping[str, np.ndarray]],
    lit: Sequence[Collection[str] | None] = (),
    thresholds: Sequence[float | None] = (),
) -> Figure:
    """``plot_heaps`` for each title and its heaps, with what is lit and the threshold in each."""
    figure, axes = panels(list(cases), height=1.7, sharex=len(cases) % 2 == 0)
    for ax, heaps, shown, threshold in zip_longest(axes, cases.values(), lit, thresholds):
        plot_heaps(heaps, shown, threshold, ax=ax)
    figure.supxlabel("Toxicity score (blue: harmless, orange: toxic)", fontsize=11)
    figure.supylabel("Density", fontsize=11)
    return figure


def plot_toxic_shares(counts: pd.DataFrame, overall: float, *, ax: Axes | None = None) -> Axes:
    """A bar for each identity, from its ``toxic`` and its ``rows``, beside the overall share."""
    ax = axes_or_new(ax)
    shares = counts["toxic"] / counts["rows"]
    bars = ax.barh(counts.index.map(identity_name), shares, color=TOXIC)
    labels = [f" {row.toxic:,} of {row.rows:,}" for row in counts.itertuples()]
    ax.bar_label(bars, labels, fontsize=9, padding=2, bbox={"color": "white", "pad": 0})
    ax.axvline(overall, color="black", linestyle=":", label="all comments", zorder=0)
    ax.set(xlabel="Training comments that are toxic", xlim=(0, 1.25 * shares.max()))
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.legend(loc="lower right")
    return ax


def plot_term_weights(
    terms: pd.DataFrame, marked: Collection[str], *, ax: Axes | None = None
) -> Axes:
    """A bar for each ``term`` and its ``weight``, from the top; the ``marked`` ones in colour."""
    ax = axes_or_new(ax)
    colours = np.where(terms["term"].isin(marked), TOXIC, OTHER)
    ax.barh(range(len(terms)), terms["weight"], color=colours, tick_label=terms["term"])
    ax.set(xlabel="Weight", ylim=(len(terms) - 0.4, -0.6))
    ax.tick_params(axis="y", labelsize=9)
    return ax


def plot_review(
    report: ReviewReport, column: str, marked: Collection[str], *, ax: Axes | None = None
) -> Axes:
    """Each identity's share ``deferred`` or its ``risk``, against coverage.

    Up to three ``marked`` identities are in colour, and all rows together are dotted.
    """
    ax = axes_or_new(ax)
    lines = report.by_group[column].unstack().drop(columns=report.left_out)
    ax.plot(lines.drop(columns=list(marked)), color="#BBBBBB", linewidth=0.8)
    for identity, colour in zip(marked, (TOXIC, HARMLESS, "#009E73"), strict=False):
        ax.plot(lines[identity], color=colour, label=identity_name(identity))
    overall = report.overall["overall_risk"].sort_index()
    whole = overall if column == "risk" else 1 - overall.index
    ax.plot(overall.index, whole, "k:", label="all rows")
    ax.set_ylabel(column.capitalize())
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return ax
