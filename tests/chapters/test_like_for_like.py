import matplotlib.pyplot as plt
import pytest

from huq_utils import load_experiment
from huq_utils.chapters import like_for_like
from huq_utils.experiments import Experiment


def first_seed(dataset, profile="paper-bert"):
    return Experiment(load_experiment(dataset, profile)[:1])


def test_published_changes_are_pooled_as_ratios_and_only_if_every_set_has_one():
    sets = {name: first_seed(name) for name in ("toxigen", "sst5")}
    expected = (74.33 / 76.36 * 464.6 / 495.2) ** 0.5 - 1
    assert like_for_like.pooled_published_change(sets) == pytest.approx(expected, abs=2e-4)
    assert like_for_like.pooled_published_change(sets | {"a": first_seed("sst5", "laptop")}) is None


@pytest.mark.parametrize(("profile", "diamonds"), [("paper-bert", 3), ("laptop", 0)])
def test_the_main_figure_marks_published_values_for_their_own_model_only(profile, diamonds):
    sets = {name: first_seed(name, profile) for name in ("toxigen", "sst5")}
    ax = like_for_like.plot_main_result(sets)
    plt.close(ax.figure)
    assert [line.get_marker() for line in ax.lines].count("D") == diamonds


def test_other_procedures_start_from_the_run_and_change_one_thing():
    runs = first_seed("implicit_hate")
    found = {name: c.estimate for name, c in like_for_like.other_procedures(runs).items()}
    assert found["as run"] == runs.compare("HUQ-MD", "SR", relative=True).estimate
    assert found["hindsight"] < found["as run"]

    found = like_for_like.other_procedures(first_seed("toxigen", "laptop"))
    assert found["reference ranks"] == found["as run"]  # it ran with reference ranks
