import matplotlib.pyplot as plt
import numpy as np
import pytest

from huq_utils import auc_rc, load_experiment
from huq_utils.chapters import comparison
from huq_utils.chapters.paper_sets import paired_with_profile
from huq_utils.experiments import Experiment, compare_sets


@pytest.fixture(scope="module")
def toxigen():
    return Experiment(load_experiment("toxigen")[:2])


def test_the_ensemble_is_judged_on_each_members_errors(toxigen):
    found = comparison.against_ensemble({"two": toxigen, "one": Experiment(toxigen[:1])}, "SR")
    theirs = np.mean([auc_rc(toxigen.ensemble()[0], errors) for errors in toxigen.errors()])
    assert list(found) == ["two"]
    assert found["two"].estimate == pytest.approx(
        toxigen.summary(["SR"])["mean"].item() / theirs - 1
    )


def test_only_seeds_with_their_own_subsamples_see_more_rows_together():
    ratios = [
        comparison.ensemble_rows_ratio(Experiment(load_experiment(name, "paper-bert")[:2]))
        for name in ("toxigen", "implicit_hate")
    ]
    assert ratios == [1, pytest.approx(1.9, abs=0.03)]  # two random tenths share a tenth


def test_the_selectors_interval_rests_on_the_errors_in_its_table(toxigen):
    pairs = paired_with_profile({"ToxiGen": toxigen}, "selective-80")
    counts = comparison.accepted_errors(*pairs["ToxiGen"])
    gap = comparison.selector_against_sr(pairs)["ToxiGen"]
    assert gap.estimate == pytest.approx(counts["selector"] - counts["plain SR"])
    assert gap.one_model


def test_added_time_is_a_share_of_the_forward_pass(toxigen):
    stages = [record.info["seconds"]["final"] for record in toxigen]
    shares = sorted(stage["test/md"]["cpu"] / stage["test/forward"]["cpu"] for stage in stages)
    found = comparison.added_time(toxigen)
    assert found.estimate == pytest.approx(np.mean(shares))
    assert found.low < shares[0] < shares[1] < found.high


def test_a_set_keeps_its_row_where_another_model_lacks_it(toxigen):
    both = compare_sets({"A": Experiment(toxigen[:1]), "B": toxigen}, "MD", "SR")
    changes = {"few": {"MD": both.without("A")}, "all": {"MD": both}}
    figure = comparison.plot_changes(changes, "change", limits=(-1, 1))
    plt.close(figure)
    few, _ = figure.axes
    rows = {label.get_text(): label.get_position()[1] for label in few.get_yticklabels()}
    assert list(rows) == ["A", "B", "Pooled"]
    for ax, found in zip(figure.axes, [both.without("A"), both], strict=True):
        dots = [line.get_xydata()[0] for line in ax.lines if len(line.get_xdata()) == 1]
        drawn = {y: x for x, y in dots if not np.isnan(x)}
        expected = found | {"Pooled": found.mean}
        assert drawn == {rows[title]: change.estimate for title, change in expected.items()}


def test_accepted_errors_are_drawn_as_shares_of_a_random_choice(toxigen):
    pairs = paired_with_profile({"ToxiGen": toxigen}, "selective-80")
    counts = comparison.accepted_errors(*pairs["ToxiGen"])
    ax = comparison.plot_accepted_errors(pairs)
    plt.close("all")
    (selector,) = (line for line in ax.lines if line.get_label() == "selector")
    assert selector.get_xdata() == pytest.approx([100 * counts["selector"] / counts["at random"]])
