import pytest
from matplotlib.figure import Figure

from huq_utils import plots, risk_coverage
from huq_utils.experiments.methods import METHODS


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
