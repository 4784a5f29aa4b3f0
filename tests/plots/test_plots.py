import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from huq_utils import plots, risk_coverage
from huq_utils.experiments.methods import METHODS
from huq_utils.metrics import Interval


@pytest.fixture
def ax():
    return Figure().subplots()


def test_every_method_has_a_colour_of_its_own():
    assert set(METHODS) <= set(plots.COLOURS)
    assert len(set(plots.COLOURS.values())) == len(plots.COLOURS)


def test_curves_are_averaged_over_seeds(ax):
    seeds = [risk_coverage([1, 2], [0, 1]), risk_coverage([1, 2], [1, 1])]
    assert plots.plot_risk_coverage({"SR": seeds, "mine": seeds[0]}, start=0.5, ax=ax) is ax
    assert ax.lines[0].get_xydata()[[0, -1]].tolist() == [[0.5, 0.5], [1, 0.75]]
    assert ax.lines[0].get_color() == plots.COLOURS["SR"]


def test_errors_caught_is_drawn_beside_random_review(ax):
    plots.plot_errors_caught({"MD": risk_coverage([1, 2], [0, 1])}, budget=0.5, ax=ax)
    assert [line.get_xydata()[-1].tolist() for line in ax.lines] == [[0.5, 1], [0.5, 0.5]]


def test_methods_keep_their_order_and_their_values(ax):
    results = pd.DataFrame({"method": ["SR", "MD", "SR"], "auc_rc": [1, 5, 3]})
    plots.plot_auc_rc(results, ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["SR", "MD"]
    assert ax.collections[0].get_offsets().tolist() == [[1, 0], [3, 0]]


def test_a_published_mean_stands_in_its_methods_row(ax):
    results = pd.DataFrame({"method": ["SR", "MD"], "auc_rc": [1.0, 2.0]})
    plots.plot_auc_rc(results, published=pd.Series({"MD": 5.0}), ax=ax)
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[5, 1]]]


def test_an_inconclusive_interval_is_hollow(ax):
    plots.plot_intervals({"MD a": Interval(1, -1, 2), "MD b": Interval(2, 1, 3)}, ax=ax)
    assert [dot.get_markerfacecolor() for dot in ax.lines[1:]] == ["white", plots.COLOURS["MD"]]


def change(*by_seed):
    mean = np.mean(by_seed)
    draws = mean + np.linspace(-0.1, 0.1, 41)
    return Interval(mean, mean - 0.1, mean + 0.1, draws, (np.array(by_seed),), relative=True)


def marks(ax, marker):
    return [line.get_xdata().tolist() for line in ax.lines if line.get_marker() == marker]


def test_a_forest_plot_shows_seeds_published_values_and_a_pooled_row(ax):
    changes = {"A": change(-0.6, -0.4), "B": change(0.9, 1.1)}
    plots.plot_intervals(changes, seeds=True, published={"A": -0.3, "B": None}, pooled="all", ax=ax)
    assert marks(ax, "|") == [[-0.6, -0.4], [0.9, 1.1]]
    assert marks(ax, "D") == [[-0.3]]
    assert marks(ax, "o")[-1] == [pytest.approx(0)]  # a half and a double
    assert [label.get_text() for label in ax.get_yticklabels()] == ["A", "B", "all"]
    legend = {label: mark for mark, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    assert sorted(legend) == ["one seed", "ours, not significant", "ours, significant", "published"]
    assert legend["ours, not significant"].get_markerfacecolor() == "white"
    assert legend["ours, significant"].get_markerfacecolor() != "white"
    assert ax.xaxis.get_major_formatter()(0.25) == "25%"


def test_what_lies_beyond_the_limits_is_marked_at_the_edge(ax):
    plots.plot_intervals({"far": change(-0.5), "near": change(0.15)}, limits=(-0.2, 0.2), ax=ax)
    edges = {(*line.get_xydata()[0], line.get_marker()) for line in ax.lines[1:]}
    assert {edge for edge in edges if edge[2] != "o"} == {(-0.2, 0, "<"), (0.2, 1, ">")}


def test_a_score_of_ones_own_does_not_take_a_methods_colour(ax):
    plots.plot_intervals({"A": change(-0.5)}, method="Margin", ax=ax)
    assert ax.lines[1].get_color() not in plots.COLOURS.values()
