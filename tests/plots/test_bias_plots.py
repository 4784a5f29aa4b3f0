import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from huq_utils import bias_report, review_by_group
from huq_utils.plots.bias import (
    plot_bias_heat_map,
    plot_heaps,
    plot_review,
    plot_term_weights,
    plot_toxic_shares,
)


def test_a_lit_heap_is_named_at_its_peak_on_its_side():
    heaps = {"S+": np.full(9, 0.8), "B-": np.full(9, 0.2), "S-": np.full(9, 0.5)}
    ax = plot_heaps(heaps, ["S+", "B-"], ax=Figure().subplots())
    places = np.array([text.get_position() for text in ax.texts])
    assert places[:, 0] == pytest.approx([0.8, 0.2], abs=0.01)
    assert np.sign(places[:, 1]).tolist() == [1, -1]


def test_bars_have_the_values_and_colours_of_their_rows():
    counts = pd.DataFrame({"rows": [10], "toxic": [4]}, ["middle_eastern"])
    assert plot_toxic_shares(counts, 0.1, ax=Figure().subplots()).patches[0].get_width() == 0.4
    terms = pd.DataFrame({"term": ["a", "b", "c"], "weight": [3, 2, 1]})
    first, second, third = plot_term_weights(terms, ["b"], ax=Figure().subplots()).patches
    assert first.get_facecolor() == third.get_facecolor() != second.get_facecolor()


def test_a_marked_identity_is_drawn_beside_all_rows():
    groups = pd.DataFrame({"deaf": [1, 0, 1, 1], "old": [0, 1, 0, 0]})
    report = review_by_group([1, 2, 3, 4], [1, 0, 0, 0], groups, [1, 0.5])
    *_, deaf, everyone = plot_review(report, "risk", ["deaf"], ax=Figure().subplots()).lines
    assert dict(deaf.get_xydata()) == pytest.approx({0.5: 1, 1: 1 / 3})
    assert dict(everyone.get_xydata()) == {0.5: 0.5, 1: 0.25}


def test_a_heat_map_can_drop_the_groups_that_do_not_count():
    groups = pd.DataFrame({"deaf": [1, 1, 0, 0], "old": [1, 0, 0, 0]})
    report = bias_report([0, 1, 0, 1], [0.7, 0.9, 0.1, 0.6], groups)
    ax = plot_bias_heat_map(report, left_out=False, ax=Figure().subplots())
    assert [text.get_text() for text in ax.texts] == ["1.00", "0.00", "1.00"]
