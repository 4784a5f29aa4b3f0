import matplotlib.pyplot as plt
import pytest

from huq_utils import load_experiment
from huq_utils.chapters import ablations
from huq_utils.chapters.variants import hybrid_of
from huq_utils.experiments import Experiment


@pytest.fixture(scope="module")
def sets():
    return {name: Experiment(load_experiment(name)[:1]) for name in ("toxigen", "sst5")}


def test_the_tuned_alpha_is_set_against_the_points_of_its_sweep(sets):
    areas = hybrid_of(sets["sst5"][0]).sweep("alpha")
    tuned = sets["sst5"].summary(["HUQ-MD"])["mean"].item()
    best, end = ablations.tuned_against_best_alpha(sets), ablations.tuned_against_alpha(sets, 0)
    assert best["sst5"].estimate == pytest.approx(tuned / areas.min() - 1)
    assert end["sst5"].estimate == pytest.approx(tuned / areas[0] - 1)


def test_entropy_is_compared_only_where_it_can_differ(sets):
    found = ablations.entropy_against_sr(sets)
    assert list(found) == ["sst5"]
    assert 0 < abs(found["sst5"].estimate) < 0.1


def test_a_model_does_not_differ_from_itself(sets):
    found = ablations.retrained_table({"again": (sets["toxigen"], sets["toxigen"])})["again"]
    assert found["MD"].startswith("0% [0%, 0%]")
    before, after = found["accuracy"].split(" → ")
    assert before == after


def test_a_retrained_model_is_compared_with_the_standard_one():
    long, short = (
        Experiment(load_experiment("paradetox", p)[:1]) for p in ("laptop-long", "laptop")
    )
    found = ablations.retrained_changes({"long": (long, short)})["long"]["MD"]
    after, before = (side.summary(["MD"])["mean"].item() for side in (long, short))
    assert found.estimate == pytest.approx(after / before - 1)


def test_a_sweep_marks_the_tuned_value(sets):
    hybrid = hybrid_of(sets["toxigen"][0])
    figure = ablations.plot_sweeps({"ToxiGen": [hybrid]})
    plt.close(figure)
    dot = figure.axes[0].lines[1].get_xydata()[0]
    assert dot == pytest.approx([hybrid.parameters["alpha"], hybrid.area(hybrid.varied())])
