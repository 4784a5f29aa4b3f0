import pandas as pd
import pytest
from matplotlib.figure import Figure

from huq_utils.metrics import Tally
from huq_utils.plots import plot_auc_rc, plot_sweep, plot_tallies


def test_a_claims_bar_holds_its_cases_and_its_tick_the_number_needed():
    tally = Tally({"a": "held", "b": "held", "c": "did not hold"}, needed=3, planned=4)
    ax = plot_tallies({"Group": {"It helps": tally}}, ax=Figure().subplots())
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([0.5, 0, 0.25, 0.25])
    assert ax.collections[0].get_segments()[0][0, 0] == 0.75
    assert [text.get_text() for text in ax.texts] == ["Group", "It helps", "inconclusive"]


def test_a_sweep_marks_the_chosen_value():
    ax = plot_sweep((0, 0.5, 1), [3, 1, 2], 0.5, ax=Figure().subplots())
    assert ax.lines[1].get_xydata().tolist() == [[0.5, 1]]


def test_a_published_mean_stands_in_its_methods_row():
    results = pd.DataFrame({"method": ["SR", "MD"], "auc_rc": [1.0, 2.0]})
    ax = plot_auc_rc(results, published=pd.Series({"MD": 5.0}), ax=Figure().subplots())
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[5, 1]]]
