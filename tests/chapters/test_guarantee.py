import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from huq_utils import certify_threshold, risk_coverage
from huq_utils.chapters.guarantee import (
    calibration_trials,
    plot_price,
    plot_score_shares,
    plot_true_risks,
)

RNG = np.random.default_rng(0)
SCORES = RNG.random(3000).round(2)
GROUPS = pd.DataFrame({"a": RNG.random(3000) < 0.3})
WRONG = RNG.random(3000) < SCORES**2 * (0.3 + 0.4 * GROUPS["a"].to_numpy())
TOXIC = RNG.random(3000) < 0.7


@pytest.mark.parametrize("each_group", [False, True])
@pytest.mark.parametrize(
    "asked", [{"risk": 0.1}, {"miss": 0.05}, {"risk": 0.1, "miss": 0.05}, {"false_alarm": 0.1}]
)
def test_a_trial_is_certify_threshold_on_the_draw_judged_on_all_rows(asked, each_group):
    options = {"toxic": TOXIC, "groups": GROUPS, "each_group": each_group, "copies": 2}
    found = calibration_trials(SCORES, WRONG, 400, trials=1, seed=3, **asked, **options)
    drawn = np.random.default_rng(3).integers(3000, size=400).repeat(2)
    groups = GROUPS.iloc[drawn] if each_group else None
    given = certify_threshold(
        SCORES[drawn], WRONG[drawn], toxic=TOXIC[drawn], groups=groups, **asked
    )
    kept = given.threshold >= SCORES
    risks = WRONG[kept].mean(), WRONG[kept & GROUPS["a"]].mean()
    expected = [
        kept.mean(),
        risks[0],
        *((WRONG & kept)[c].mean() for c in (TOXIC, ~TOXIC)),
        max(risks),
    ]
    assert found.loc["certified"].tolist() == pytest.approx(expected)


def test_the_plain_threshold_is_read_off_the_curve_and_a_refusal_accepts_nothing():
    found = calibration_trials(SCORES, WRONG, 30, risk=0.05, trials=1, seed=3)
    drawn = np.random.default_rng(3).integers(3000, size=30)
    seen = risk_coverage(SCORES[drawn], WRONG[drawn])
    assert found.loc["plain", "coverage"] == np.mean(
        seen.thresholds[seen.risk <= 0.05][-1] >= SCORES
    )
    assert not found.loc["certified"].any()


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
