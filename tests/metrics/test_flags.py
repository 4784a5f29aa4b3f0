import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from huq_utils import bias_report
from huq_utils.metrics.flags import OLDER_METRICS, flagged_by

RNG = np.random.default_rng(0)
GROUPS = pd.DataFrame({"moved": np.arange(3000) < 300, "fair": np.arange(3000) >= 2000})
TOXIC = RNG.random(3000) < np.where(GROUPS["moved"], 0.8, 0.5)
SCORES = RNG.normal(0.25 + 0.4 * TOXIC + 0.4 * GROUPS["moved"], 0.06)


def test_pinned_auc_is_the_auc_with_the_background_weighed_as_much_as_the_group():
    inside = GROUPS["moved"].to_numpy()
    weights = np.where(inside, 1 / inside.sum(), 1 / (~inside).sum())
    found = bias_report(TOXIC, SCORES.round(1), GROUPS).interval("pinned_auc", "moved").estimate
    assert found == pytest.approx(roc_auc_score(TOXIC, SCORES.round(1), sample_weight=weights))


def test_a_bias_beyond_the_threshold_escapes_the_error_rates_and_nearly_pinned_auc():
    usual, high = (bias_report(TOXIC, SCORES, GROUPS, cut, n_resamples=100) for cut in (0.5, 2))
    assert list(flagged_by(high)) == ["moved"]
    assert flagged_by(usual, ("fpr",))["moved"][0].low > 0.5
    assert flagged_by(high, ("fpr", "fnr")) == {}
    [bpsn], [pinned] = flagged_by(high)["moved"], flagged_by(high, OLDER_METRICS)["moved"]
    assert bpsn.estimate < -0.4 < -0.1 < pinned.estimate < 0
    assert flagged_by(high, OLDER_METRICS, margin=0.1) == {}


def test_stored_draws_give_the_same_report():
    whole = bias_report(TOXIC, SCORES, GROUPS, n_resamples=20)
    again = bias_report(TOXIC, SCORES, GROUPS).with_draws(whole.draws)
    pd.testing.assert_frame_equal(again.by_group, whole.by_group)
    assert again.interval("final_score") == whole.interval("final_score")


def test_the_worst_identity_is_among_those_that_count():
    assert bias_report(TOXIC, SCORES, GROUPS).worst("bpsn_auc")[0] == "moved"
    assert bias_report(TOXIC, SCORES, GROUPS, min_rows=200).worst("bpsn_auc")[0] == "fair"
