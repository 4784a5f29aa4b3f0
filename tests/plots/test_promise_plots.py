import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from huq_utils.plots.promises import plot_price, plot_score_shares, plot_true_risks

TRIALS = pd.DataFrame(
    {"coverage": [1, 0.2, 0.4, 0.9], "risk": [0.12, 0.05, 0.05, 0.05]},
    ["plain", "certified", "certified", "certified"],
)


def test_the_price_is_the_median_of_the_certified_trials():
    ax = plot_price({"a": {100: TRIALS}}, ax=Figure().subplots())
    assert ax.lines[0].get_xydata().tolist() == [[100, 0.4]]


def test_each_kind_of_threshold_has_its_own_histogram():
    ax = plot_true_risks(TRIALS, 0.1, ax=Figure().subplots())
    assert [max(bar.get_height() for bar in bars) for bars in ax.containers] == [1, 3]


def test_higher_new_scores_sag_below_the_diagonal():
    ax = plot_score_shares({"a": (np.array([1, 2]), np.array([2, 3]))}, ax=Figure().subplots())
    assert ax.lines[0].get_xydata().tolist() == [[0.5, 0], [1, 0.5], [1, 1]]
