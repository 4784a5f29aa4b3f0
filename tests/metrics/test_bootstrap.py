import numpy as np
import pytest

from huq_utils import auc_rc, paired_bootstrap
from huq_utils.metrics import Interval, paired_difference
from huq_utils.metrics.intervals import mean_interval
from huq_utils.metrics.resampling import resample


def scores_of_equal_skill(seed, n=300):
    rng = np.random.default_rng(seed)
    errors = rng.random(n) < 0.25
    return errors + rng.normal(size=n), errors + rng.normal(size=n), errors


def test_it_agrees_with_resampling_the_rows_one_by_one():
    first, second, errors = scores_of_equal_skill(0, n=60)
    first = first.round()
    draws = np.random.default_rng(7).spawn(2)[0].integers(60, size=(200, 60))
    differences = [auc_rc(first[d], errors[d]) - auc_rc(second[d], errors[d]) for d in draws]
    interval = paired_bootstrap(first, second, errors, n_resamples=200, seed=7)
    assert interval.estimate == pytest.approx(auc_rc(first, errors) - auc_rc(second, errors))
    assert [interval.low, interval.high] == pytest.approx(np.quantile(differences, [0.025, 0.975]))


def test_a_score_does_not_differ_from_itself():
    score, _, errors = scores_of_equal_skill(0)
    assert paired_bootstrap(score, 3 * score, errors, n_resamples=50) == Interval(0, 0, 0)


def test_equal_skill_is_rarely_called_a_difference():
    verdicts = [
        paired_bootstrap(*scores_of_equal_skill(seed), n_resamples=200).verdict
        for seed in range(100)
    ]
    assert 88 <= verdicts.count("inconclusive") < 100


def test_seeds_that_disagree_widen_the_interval():
    good, _, errors = scores_of_equal_skill(0, n=2000)
    blind = np.zeros(2000)
    agreeing = paired_bootstrap([good, good], [blind, blind], [errors] * 2, n_resamples=200)
    split = paired_bootstrap([good, blind], [blind, good], [errors] * 2, n_resamples=200)
    assert agreeing.verdict == "held"
    assert split.estimate == pytest.approx(0)
    assert split.low < 0.8 * agreeing.estimate
    assert split.high > -0.8 * agreeing.estimate


def test_the_baseline_may_have_its_own_errors():
    score, _, errors = scores_of_equal_skill(0)
    interval = paired_bootstrap(score, score, errors, baseline_errors=np.zeros(300), n_resamples=50)
    assert interval.estimate == pytest.approx(auc_rc(score, errors))
    assert interval.verdict == "did not hold"


def test_an_interval_prints_with_its_ends():
    assert f"{Interval(-1, -2.04, 0.5):+.1f}" == "-1.0 [-2.0, +0.5]"
    assert f"{Interval(-0.1, -0.2, -0.023):+.1f}" == "-0.1 [-0.2, -0.02]"
    assert f"{Interval(0.0004, 0, 0.012):+.1%}" == "+0.04% [0%, +1.2%]"
    assert f"{Interval(0.4, 0, 1.2):+.1f}" == "+0.4 [0, +1.2]"
    assert f"{Interval(-6.2e-7, -1e-4, 0.01):+.1%}" == "-0.00006% [-0.01%, +1.0%]"
    assert f"{Interval(0.3, 0.04, 0.096):+.0f}" == "+0.3 [+0.04, +0.1]"


def test_shapes_must_match():
    with pytest.raises(ValueError, match=r"uncertainty is \(2, 2\), baseline is \(1, 2\)"):
        paired_bootstrap([[1, 2], [1, 2]], [[1, 2]], [[0, 1], [0, 1]])


def test_errors_at_a_coverage_worked_on_paper():
    errors = [1, 0, 0, 1]
    # Half the rows: the first score accepts rows 2 and 3, the second row 1 and half of a tie
    # between rows 3 and 4.
    interval = paired_bootstrap([3, 1, 2, 4], [1, 3, 2, 2], errors, coverage=0.5)
    assert interval.estimate == 0 - 1.5
    everything = paired_bootstrap([3, 1, 2, 4], [1, 3, 2, 2], errors, coverage=1)
    assert (everything.low, everything.high) == (0, 0)


def test_the_mean_of_four_independent_intervals_is_half_as_wide():
    rng = np.random.default_rng(0)
    one = paired_bootstrap(rng.random(300), rng.random(300), rng.random(300) < 0.3)
    mean = mean_interval([one] * 4)
    assert mean.estimate == pytest.approx(one.estimate)
    assert mean.high - mean.low == pytest.approx((one.high - one.low) / 2, rel=0.1)
    with pytest.raises(ValueError, match="same number of resamples"):
        mean_interval([])


def test_a_relative_change_is_divided_within_each_resample():
    rng = np.random.default_rng(0)
    scores, errors = rng.random((2, 200)), rng.random((2, 200)) < [[0.05], [0.4]]
    # However rows and seeds are drawn, a model without errors removes all of the area.
    flawless = paired_bootstrap(scores, scores, 0 * errors, baseline_errors=errors, relative=True)
    assert (flawless.estimate, flawless.low, flawless.high) == pytest.approx((-1, -1, -1))


def test_a_relative_change_needs_a_baseline_with_errors():
    scores = np.arange(10)
    assert np.isnan(paired_bootstrap(scores, -scores, [0] * 10, relative=True).estimate)
    one_error = paired_bootstrap(scores, -scores, scores == 9, relative=True)
    assert np.isnan(one_error.draws).any()
    assert -1 < one_error.low < one_error.high < 0


def test_one_seed_against_three_copies_of_it_is_no_difference():
    arrays = scores_of_equal_skill(0, n=900)
    one, three = paired_bootstrap(*arrays), paired_bootstrap(*([array] * 3 for array in arrays))
    gap = paired_difference(one, three)
    assert (gap.estimate, gap.low, gap.high) == pytest.approx((0, 0, 0), abs=1e-9)


def test_auc_rc_and_any_other_measure_see_the_same_resamples():
    errors = np.random.default_rng(0).random((3, 50)) < 0.3
    counted = resample(
        lambda seed, weights: {"errors": errors[seed] @ weights},
        errors.shape,
        n_resamples=100,
        clusters=None,
        seed=4,
    )
    options = {"baseline_errors": 0 * errors, "coverage": 1, "n_resamples": 100, "seed": 4}
    accepted = paired_bootstrap(errors, errors, errors, **options)
    np.testing.assert_allclose(accepted.draws, counted["errors"].interval().draws)
