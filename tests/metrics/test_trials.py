import numpy as np
import pandas as pd
import pytest

from huq_utils import certify_threshold, risk_coverage
from huq_utils.metrics.trials import calibration_trials

RNG = np.random.default_rng(0)
SCORES = RNG.random(3000).round(2)
GROUPS = pd.DataFrame({"a": RNG.random(3000) < 0.3})
WRONG = RNG.random(3000) < SCORES**2 * (0.3 + 0.4 * GROUPS["a"].to_numpy())
TOXIC = RNG.random(3000) < 0.7


@pytest.mark.parametrize("each_group", [False, True])
@pytest.mark.parametrize("asked", [{"risk": 0.1}, {"miss": 0.05}, {"risk": 0.1, "miss": 0.05}])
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
    expected = [kept.mean(), risks[0], (WRONG & kept)[TOXIC].mean(), max(risks)]
    assert found.loc["certified"].tolist() == pytest.approx(expected)


def test_the_plain_threshold_is_read_off_the_curve_and_a_refusal_accepts_nothing():
    found = calibration_trials(SCORES, WRONG, 30, risk=0.05, trials=1, seed=3)
    drawn = np.random.default_rng(3).integers(3000, size=30)
    seen = risk_coverage(SCORES[drawn], WRONG[drawn])
    assert found.loc["plain", "coverage"] == np.mean(
        seen.thresholds[seen.risk <= 0.05][-1] >= SCORES
    )
    assert not found.loc["certified"].any()
