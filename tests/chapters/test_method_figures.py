import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

from book.chapter import read_chapter
from book.execute import code_cells
from book.project import ROOT, load_pages
from huq_utils import HUQ, auc_rc
from huq_utils.chapters.aleatoric_epistemic import assumed_shapes, plot_errors_by_tenth
from huq_utils.chapters.huq_step_by_step import plot_interval_parts, plot_search
from huq_utils.chapters.scatter import plot_classes
from huq_utils.chapters.selective_classification import plot_error_costs
from huq_utils.chapters.two_moons import region_maps, score_maps


@pytest.fixture(autouse=True)
def _close_figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def test_the_bars_of_the_errors_add_up_to_the_area():
    losses = [0, 1, 0, 0, 1, 1]
    bars = plot_error_costs(losses).collections[0].get_segments()
    assert sum(bar[1, 1] for bar in bars) == pytest.approx(auc_rc(range(6), losses))


def test_tenths_follow_the_score():
    ax = plot_errors_by_tenth({"SR": -np.arange(20)}, [1, 1, 1] + [0] * 17)
    assert list(ax.lines[0].get_ydata()) == [0] * 8 + [50, 100]


def test_only_rde_keeps_its_outline_out_of_the_gap_between_the_clouds():
    def reach(ax):
        """How far to the right the outline of the left cloud goes."""
        x, _ = ax.collections[1].get_paths()[0].vertices.T
        return x[x < 1].max()

    md, ddu, rde = map(reach, assumed_shapes().axes[1:])
    assert rde < -1 < min(md, ddu)


def test_the_search_ends_in_its_two_bases():
    epistemic, aleatoric, noise = np.random.default_rng(0).random((3, 60))
    errors = noise < aleatoric
    ax = plot_search(HUQ().fit(epistemic, aleatoric, errors))
    ends = {line.get_label(): line.get_xydata()[0] for line in ax.lines}
    np.testing.assert_allclose(ends["MD"], [0, auc_rc(epistemic, errors)])
    np.testing.assert_allclose(ends["SR"], [1, auc_rc(aleatoric, errors)])
    with pytest.raises(ValueError, match="must have searched"):
        plot_search(HUQ(0.5, 0, 1).fit(epistemic, aleatoric))


def test_the_trials_with_the_sliders_turn_out_as_the_chapter_says():
    namespace = {}
    for cell in code_cells(read_chapter(ROOT, load_pages(ROOT)["huq_step_by_step"]))[:3]:
        with plt.rc_context():
            exec(cell.source, namespace)
    start = {name: namespace[name] for name in ("alpha", "beta", "gamma")}
    assert list(start.values()) == [0.5, 0.35, 0.75]
    rows = namespace["rows"]

    def reviewed(**moved):
        bases = rows["U_E"], rows["U_A"]
        score = HUQ(**start | moved).fit(*bases).uncertainty(*bases)
        return set(rows.index[rankdata(-score, "max") <= 4])

    assert reviewed() == set(rows.index[rows["wrong"] == 1])
    assert reviewed(alpha=0) == reviewed() - {"H"} | {"K"}
    assert reviewed(gamma=1) == reviewed() - {"B"}


def test_regions_keep_their_place_on_a_grid_that_is_not_square():
    grid = np.array([(x, y) for y in range(2) for x in range(3)], dtype=float)
    regions = ["familiar", "ambiguous", "mixed", "mixed", "mixed", "familiar"]
    mesh = region_maps(grid, {"one": regions}, grid).axes[0].collections[0]
    assert mesh.get_array().tolist() == [[0, 1, 2], [2, 2, 0]]


@pytest.mark.parametrize(("count", "keyed"), [(3, "abc"), (5, "ae"), (20, "")])
def test_every_class_has_its_own_colour(count, keyed):
    names = list("abcdefghijklmnopqrst"[:count])
    ax = plot_classes(np.zeros((count, 2)), range(count), names)
    assert len(np.unique(ax.collections[0].get_facecolors(), axis=0)) == count
    assert ax.get_legend_handles_labels()[1] == list(keyed)


def test_a_score_map_takes_a_series_and_ends_its_scale_at_the_top():
    grid = np.array([(x, y) for y in range(2) for x in range(3)], dtype=float)
    figure = score_maps(grid, {"MD": pd.Series([0, 20, 40, 60, 80, 100])}, tops=[60])
    (image,) = figure.axes[0].collections
    assert image.levels[-1] == image.zmax == 60


def test_the_parts_of_an_interval_lie_around_the_seeds_mean():
    ax = plot_interval_parts(np.array([1, 5]), {"rows": [1, 2]}, label="gap")
    assert ax.collections[0].get_segments()[0].tolist() == [[2, 1], [5, 1]]
