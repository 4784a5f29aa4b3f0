import re

import numpy as np
import pytest
from scipy.stats import binom

from huq_utils import certify_threshold
from huq_utils.metrics.bounds import grid_size, risk_bound

LEVELS = (np.arange(1000) + 0.5) / 1000
# The chance of an error at each of a thousand equally likely scores.
WORLDS = {
    "rising": 0.3 * LEVELS**2,
    "just too bad everywhere": np.full(1000, 0.052),
    "confident mistakes": np.where(LEVELS < 0.05, 0.4, 0.2 * LEVELS**3),
}


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize("tied", [1, 250])
def test_the_promise_is_kept_where_a_plain_threshold_breaks_it(world, tied):
    rng, chance, scores = np.random.default_rng(0), WORLDS[world], np.arange(1000) // tied
    true_risk = {score: chance[scores <= score].mean() for score in np.unique(scores)}
    broken, plain_broken, certified = 0, 0, 0
    for _ in range(200):
        drawn = np.sort(rng.integers(1000, size=3000))
        errors = rng.random(3000) < chance[drawn]
        threshold = certify_threshold(scores[drawn], errors, risk=0.05, delta=0.1).threshold
        certified += threshold is not None
        broken += threshold is not None and true_risk[threshold] > 0.05
        looks_fine = scores[drawn][errors.cumsum() / np.arange(1, 3001) <= 0.05]
        plain_broken += len(looks_fine) > 0 and true_risk[looks_fine[-1]] > 0.05
    assert broken <= 0.1 * 200 < plain_broken
    assert certified > 100 or world != "rising"


@pytest.mark.parametrize("world", ["rising", "confident mistakes"])
def test_handing_the_level_on_never_accepts_less_than_an_equal_split_and_often_more(world):
    rng, size, gains = np.random.default_rng(0), grid_size(1600), []
    accepted = np.arange(1, size + 1) * 1600 // size
    for _ in range(100):
        errors = rng.random(1600) < WORLDS[world][np.sort(rng.integers(1000, size=1600))]
        passes = risk_bound(errors.cumsum()[accepted - 1], accepted, 0.05 / size) <= 0.07
        found = certify_threshold(np.arange(1600), errors, 0.07)
        assert (found.threshold is not None) == passes.any()
        gains.append(found.n_accepted - accepted[passes].max(initial=0))
    assert min(gains) == 0
    assert np.mean(gains) > 0.01 * 1600


def test_a_failed_test_hands_nothing_on():
    # Of ten coverages the fifth fails, and the last would pass only with more than its own level.
    errors = np.isin(np.arange(400), range(160, 184))
    assert risk_bound(24, 400, 0.01) < 0.095 < risk_bound(24, 400, 0.005)
    assert certify_threshold(range(400), errors, 0.095).coverage == 0.4
    assert certify_threshold(range(400), np.arange(400) >= 376, 0.095).coverage == 1


def test_the_bound_solves_the_binomial_equation():
    bounds = risk_bound([0, 3, 50], [100, 100, 200], 0.01)
    assert binom.cdf([0, 3, 50], [100, 100, 200], bounds) == pytest.approx(0.01)
    assert risk_bound([5], [5], 0.01) == 1


def test_the_fields_describe_the_accepted_rows_in_any_order():
    rng = np.random.default_rng(1)
    scores = rng.random(2000).round(2)
    errors = rng.random(2000) < scores**3
    found = certify_threshold(scores, errors, risk=0.05)
    accepted = scores <= found.threshold
    assert (found.coverage, found.observed_risk) == (accepted.mean(), errors[accepted].mean())
    level = 0.05 / grid_size(2000)
    bounds = risk_bound(errors[accepted].sum(), accepted.sum(), np.array([0.05, level]))
    assert bounds[0] < found.risk_bound < min(bounds[1], 0.05)
    assert found == certify_threshold(scores[::-1], errors[::-1], risk=0.05)


def test_a_refusal_names_a_risk_and_a_number_of_rows_that_succeed():
    scores, errors = np.arange(200), np.arange(200) % 50 == 49
    refused = certify_threshold(scores, errors, risk=0.03)
    assert (refused.threshold, refused.coverage) == (None, 0)
    lowest = float(re.search(r"can be certified is (0\.\d+)", refused.explain())[1])
    assert certify_threshold(scores, errors, risk=lowest).threshold is not None
    assert certify_threshold(scores, errors, risk=lowest - 1e-4).threshold is None
    copies = -(-refused.rows_needed // 200)
    assert certify_threshold(scores.repeat(copies), errors.repeat(copies), risk=0.03).coverage > 0


def test_more_rows_cannot_mend_a_bad_model_but_can_prove_a_spotless_one():
    assert "would not help" in certify_threshold(range(200), [0, 1] * 100, risk=0.1).explain()
    assert "is open" in certify_threshold(range(50), np.arange(50) == 0, risk=0.02).explain()
    assert "No risk can be" in certify_threshold(range(200), [1] * 200, risk=0.1).explain()
    assert certify_threshold(range(20), [0] * 20, risk=1e-4).rows_needed > 70_000
    assert certify_threshold(range(500), [0] * 500, risk=0.02).coverage == 1


def test_one_class_can_be_certified_where_the_whole_cannot():
    clean = np.arange(2000) % 2 == 0
    errors = ~clean & (np.arange(2000) % 3 == 0)
    assert certify_threshold(range(2000), errors, risk=0.01).threshold is None
    assert certify_threshold(range(2000), errors, risk=0.01, among=clean).coverage == 0.5
    assert certify_threshold(range(2000), errors, risk=0.01, among=clean & ~clean).threshold is None


@pytest.mark.parametrize("change", [{"risk": 2}, {"risk": 0}, {"delta": 1}, {"among": [True]}])
def test_bad_input_is_named(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        certify_threshold([1, 2], [0, 1], **{"risk": 0.1} | change)
