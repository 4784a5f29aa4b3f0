"""Seeded simulations of what a 95% interval promises. Each allows for its own sampling error."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, ttest_1samp

from huq_utils import bias_report, paired_bootstrap, review_by_group
from huq_utils.chapters.verdicts import verdict_within
from huq_utils.metrics.counterfactual import counterfactual_interval
from huq_utils.metrics.intervals import Resampled, mean_interval, paired_difference

TRIALS = 200
MOST_FALSE = binom.ppf(0.99, TRIALS, 0.05)


def two_scores(rng, n_seeds, seed_spread, advantage=0.0, n_rows=150):
    """Hard rows are hard for every seed, each seed has its own luck, and the scores have ties."""
    hard = rng.normal(size=n_rows)
    errors = hard + 0.5 * rng.normal(size=(n_seeds, n_rows)) > 1
    skills = 1 + seed_spread * rng.normal(size=(2, n_seeds, 1)) + [[[advantage]], [[0]]]
    noise = rng.normal(size=(2, 1, n_rows)) + 0.2 * rng.normal(size=(2, n_seeds, n_rows))
    return *(skills * errors + noise).round(1), errors


def n_clear(intervals):
    return sum(interval.verdict != "inconclusive" for interval in intervals)


@pytest.mark.parametrize("n_seeds", [2, 3, 6])
@pytest.mark.parametrize("seed_spread", [0, 1], ids=["rows dominate", "seeds dominate"])
@pytest.mark.parametrize("relative", [False, True])
def test_equal_methods_are_rarely_called_different(n_seeds, seed_spread, relative):
    rng = np.random.default_rng(n_seeds)
    trials = (two_scores(rng, n_seeds, seed_spread) for _ in range(TRIALS))
    found = (paired_bootstrap(*arrays, relative=relative, n_resamples=128) for arrays in trials)
    assert n_clear(found) <= MOST_FALSE


@pytest.mark.parametrize("n_seeds", [3, 6])
def test_a_real_effect_is_found(n_seeds):
    rng = np.random.default_rng(0)
    trials = (two_scores(rng, n_seeds, 0.1, advantage=1, n_rows=600) for _ in range(30))
    found = [paired_bootstrap(*arrays, relative=True, n_resamples=128) for arrays in trials]
    assert sum(interval.verdict == "held" for interval in found) >= 24


def simulated_change(rng, n_seeds, seed_spread, row_spread, log_ratio=0.0):
    """A relative change whose log is normal, over seeds and over samples of rows."""
    rows = row_spread * (rng.normal() + np.r_[0, rng.normal(size=200)])
    logs = log_ratio + seed_spread * rng.normal(size=(n_seeds, 1)) + rows
    baseline = Resampled(np.ones_like(logs))
    return Resampled(np.exp(logs - seed_spread**2 / 2)).change_from(
        baseline, relative=True, confidence=0.95
    )


@pytest.mark.parametrize(
    ("seed_spreads", "row_spread"),
    [
        ([0.35, 0.02, 0.01, 0.02, 0.15, 0.05], 0.02),
        ([0.01, 0.01, 0.3, 0.01, 0.01, 0.01], 0.001),
        ([0.1] * 6, 0.001),
        ([0.01] * 6, 0.1),
    ],
    ids=["like BERT's", "one set of two seeds dominates", "equal spreads", "rows dominate"],
)
@pytest.mark.parametrize("effects", [[0] * 6, [-0.5, -0.03, 0.02, 0, -0.15, -0.1]])
@pytest.mark.parametrize("n_seeds", [[3, 3, 2, 3, 2, 3], [6, 6, 2, 3, 2, 3]], ids=str)
def test_the_mean_over_sets_covers_the_true_mean(seed_spreads, row_spread, effects, n_seeds):
    rng, truth = np.random.default_rng(0), np.expm1(np.mean(effects))
    sets = list(zip(n_seeds, seed_spreads, effects, strict=True))
    means = [
        mean_interval(simulated_change(rng, k, spread, row_spread, log) for k, spread, log in sets)
        for _ in range(TRIALS)
    ]
    assert sum(not mean.low <= truth <= mean.high for mean in means) <= MOST_FALSE


@pytest.mark.parametrize("n_seeds", [[6, 6, 2, 3, 2, 3], [6, 2], [20, 2, 2], [6, 1, 1]], ids=str)
def test_the_mean_over_sets_allows_for_unequal_numbers_of_seeds(n_seeds):
    """With no effect and no noise from rows, nothing else widens the interval."""
    rng, trials = np.random.default_rng(0), 1000

    def no_effect(k):
        return Resampled(np.tile(rng.normal(size=(k, 1)), 2)).interval()

    means = (mean_interval(map(no_effect, n_seeds)) for _ in range(trials))
    assert n_clear(means) <= binom.ppf(0.99, trials, 0.05)


def test_the_mean_over_sets_finds_an_effect_that_no_set_shows_alone():
    rng = np.random.default_rng(0)
    trials = [[simulated_change(rng, 2, 0.1, 0.02, -0.15) for _ in range(6)] for _ in range(30)]
    assert n_clear(sets[0] for sets in trials) < 10
    assert n_clear(map(mean_interval, trials)) >= 27


@pytest.mark.parametrize("seeds", [(2, 2), (3, 3), (2, 3)])
def test_equally_biased_models_are_rarely_called_different(seeds):
    rng, toxic = np.random.default_rng(0), np.arange(120) % 2 == 0
    groups = pd.DataFrame({"group": np.arange(120) < 50})

    def bpsn(n_seeds):
        bias = rng.normal(size=(n_seeds, 1)) * groups["group"].to_numpy()
        report = bias_report(toxic, toxic + bias + rng.normal(size=120), groups, n_resamples=60)
        return report.interval("bpsn_auc", "group")

    gaps = [paired_difference(*map(bpsn, seeds)) for _ in range(60)]
    assert n_clear(gaps) <= binom.ppf(0.99, 60, 0.05)


def test_with_no_noise_from_rows_it_is_students_interval():
    values = np.array([1.0, 2.0, 4.0])
    interval = Resampled(np.tile(values[:, None], 10)).interval()
    assert (interval.low, interval.high) == pytest.approx(
        ttest_1samp(values, 0).confidence_interval()
    )


def test_one_seed_is_labelled_and_decides_nothing():
    arrays = two_scores(np.random.default_rng(0), 1, 0, advantage=3)
    one_seed, as_given = paired_bootstrap(*arrays), paired_bootstrap(*(a[0] for a in arrays))
    assert one_seed.high == as_given.high < 0
    assert (one_seed.verdict, as_given.verdict) == ("inconclusive", "held")
    assert verdict_within(one_seed, -np.inf, 0) == "inconclusive"
    assert f"{one_seed:.1f}" == f"{as_given:.1f} (one model)"
    assert paired_difference(as_given, one_seed).one_model


def test_an_interval_holds_only_values_that_its_measure_can_take():
    """Two seeds that differ widely give a t interval that is wider than any of these ranges."""
    rng = np.random.default_rng(0)
    toxic, groups = np.arange(200) % 2, pd.DataFrame({"deaf": np.arange(200) < 80})
    scores = np.array([toxic, 0.8 * rng.random(200) + 0.2 * groups["deaf"]])
    report = bias_report(toxic, scores, groups, n_resamples=50)
    assert report.by_group.loc["deaf", ["fpr_low", "fpr_high"]].tolist() == [0, 1]
    assert (report.interval("final_score").high, report.interval("fped").low) == (1, 0)
    assert -0.5 <= report.interval("negative_aeg", "deaf").low < 0
    assert counterfactual_interval(scores, np.arange(200) // 4 * 2 + toxic).low == 0
    review = review_by_group(scores, (scores > 0.5) != toxic, groups, [1], n_resamples=50)
    risk, errors = (review.interval(metric, 1, "deaf") for metric in ("risk", "errors"))
    assert (risk.low, risk.high, errors.low) == (0, 1, 0)
    assert errors.high > 1


def test_each_seed_is_compared_with_a_side_that_has_no_seeds():
    values = np.array([[5.0, 5.1, 4.9], [7.0, 7.1, 6.9]])
    seeds, fixed = Resampled(values).interval(), Resampled(values[:1] - 1, False).interval()
    assert paired_difference(seeds, fixed).by_seed[0].tolist() == [1, 3]
    assert paired_difference(fixed, seeds).by_seed[0].tolist() == [-1, -3]
