"""Curves of several methods, each the mean over its seeds."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from huq_utils.metrics import RiskCoverage
from huq_utils.plots.style import axes_or_new, line_style

Curves = Mapping[str, RiskCoverage | Sequence[RiskCoverage]]


def plot_risk_coverage(curves: Curves, *, start: float = 0.0, ax: Axes | None = None) -> Axes:
    """Risk against coverage, from the coverage ``start`` on. Lower is better."""
    ax = axes_or_new(ax)
    coverage = np.linspace(start, 1, 401)
    for method, seeds in curves.items():
        ax.plot(coverage, mean_risk(seeds, coverage), **line_style(method))
    ax.set(xlabel="Coverage: rows accepted", ylabel="Risk: errors among accepted rows")
    ax.set_ylim(bottom=0)
    return finish_shares(ax, coverage)


def plot_errors_caught(curves: Curves, *, budget: float = 1.0, ax: Axes | None = None) -> Axes:
    """The share of all errors that reviewing the most uncertain rows finds. Higher is better."""
    ax = axes_or_new(ax)
    reviewed = np.linspace(0, budget, 401)
    for method, seeds in curves.items():
        caught = [[curve.errors_caught(share) for share in reviewed] for curve in _as_list(seeds)]
        ax.plot(reviewed, np.mean(caught, axis=0), **line_style(method))
    ax.plot(reviewed, reviewed, **line_style("Random"))
    ax.set(xlabel="Rows sent to review", ylabel="Errors caught")
    ax.set_ylim(bottom=0)
    return finish_shares(ax, reviewed)


def _as_list(curves: RiskCoverage | Sequence[RiskCoverage]) -> Sequence[RiskCoverage]:
    return [curves] if isinstance(curves, RiskCoverage) else curves


def mean_risk(seeds: RiskCoverage | Sequence[RiskCoverage], coverage: np.ndarray) -> np.ndarray:
    return np.mean([np.interp(coverage, one.coverage, one.risk) for one in _as_list(seeds)], axis=0)


def finish_shares(ax: Axes, shares: np.ndarray) -> Axes:
    """Percent on both axes, a grid and the legend."""
    ax.set_xlim(shares[0], shares[-1])
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    ax.grid(alpha=0.25)
    ax.legend()
    return ax
