import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from huq_utils import certify_threshold
from huq_utils.metrics.promise_check import check_promise

# Missed, wrongly blocked, rightly blocked, rightly passed; toxic and harmless in review.
WORLD = np.array([0.02, 0.01, 0.1, 0.67, 0.08, 0.12])
RISK, MISS, ALARM = 0.03 / 0.8, 0.02 / 0.2, 0.01 / 0.8


def week(rng, n_rows, spot_check, skip=0.0):
    kinds = rng.choice(6, n_rows, p=WORLD)
    weights = np.where(kinds < 4, 1 / rng.choice(np.atleast_1d(spot_check), n_rows), 1)
    drawn = rng.random(n_rows) < 1 / weights
    kinds = kinds[drawn]
    skipped = (kinds < 2) & (rng.random(len(kinds)) < skip)
    return {
        "accepted": kinds < 4,
        "errors": (kinds < 2) & ~skipped,
        "toxic": (kinds % 2 == 0) & ~skipped,
        "missed": np.isin(kinds, [0, 3]),
        "weights": weights[drawn],
        "unlabelled": skipped,
    }


@pytest.mark.parametrize(
    ("n_rows", "spot_check", "skip"),
    [
        (60, 1, 0),
        (2000, 1, 0),
        (2000, 0.02, 0),
        (4000, 0.2, 0),
        (4000, [0.1, 0.5], 0),
        (4000, 0.5, 0.7),
    ],
)
def test_the_intervals_cover_the_true_rates(n_rows, spot_check, skip):
    rng, wrong = np.random.default_rng(0), np.zeros(3)
    for _ in range(200):
        found = check_promise(**week(rng, n_rows, spot_check, skip), false_alarm=0.9)
        pairs = zip([found.risk, found.miss, found.false_alarm], [RISK, MISS, ALARM], strict=True)
        wrong += [not rate.low <= truth <= rate.high for rate, truth in pairs]
    assert wrong.max() <= 0.05 * 200


@pytest.mark.parametrize(
    ("promise", "verdict"),
    [
        ({"risk": 0.06}, "held"),
        ({"miss": 0.2}, "held"),
        ({"risk": 0.02}, "did not hold"),
        ({"risk": 0.06, "miss": 0.05}, "did not hold"),
        ({"miss": 0.2, "false_alarm": 0.03}, "held"),
        ({"miss": 0.2, "false_alarm": 0.004}, "did not hold"),
        ({"false_alarm": ALARM}, "inconclusive"),
        ({"risk": RISK}, "inconclusive"),
        ({"miss": MISS}, "inconclusive"),
    ],
)
def test_the_verdict_is_right_at_least_as_often_as_it_says(promise, verdict):
    rng = np.random.default_rng(0)
    found = [check_promise(**week(rng, 20_000, 0.2), **promise).verdict for _ in range(100)]
    # On the target itself it may err one time in twenty, so allow for the noise of the simulation.
    assert found.count(verdict) >= 91


def test_with_every_label_the_interval_is_the_exact_binomial_one():
    found = check_promise([1] * 200, np.arange(200) < 7, 0.1).risk
    assert (found.low, found.high) == pytest.approx(binomtest(7, 200).proportion_ci())


def test_the_estimate_of_misses_is_weighted():
    rows = {"accepted": [1, 1, 0, 0], "errors": [1, 0, 0, 0], "toxic": [1, 0, 1, 1]}
    assert check_promise(**rows, weights=[8, 8, 1, 1], miss=0.5).miss.estimate == pytest.approx(0.8)


def test_the_further_spot_checks_that_it_names_do_settle_it():
    def check(n_rows):
        return check_promise(np.ones(n_rows), np.arange(n_rows) % 100 == 99, 0.02)

    more = check(100).more_checks
    assert (check(100 + more // 2).verdict, check(200 + more).verdict) == ("inconclusive", "held")
    assert f"about {more:,} more spot checks" in check(100).explain()


@pytest.mark.parametrize("queue", [1, 0.05])
def test_weeks_with_other_shares_and_other_rates_can_be_joined(queue):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):
        weeks = [pd.DataFrame(week(rng, 3000, share)) for share in (0.1, 0.6)]
        # Nothing is missed in the second week, whose spot checks are the most.
        weeks[1].loc[weeks[1]["toxic"] & weeks[1]["missed"], "accepted"] = False
        rows = pd.concat(weeks, ignore_index=True)
        rows.loc[~rows["accepted"], "weights"] /= queue
        rows = rows[rows["accepted"] | (rng.random(len(rows)) < queue)]
        found = check_promise(**rows, miss=0.9).miss
        covered += found.low <= MISS / 2 <= found.high
    assert covered >= 0.95 * 200


@pytest.mark.parametrize(
    ("wrong", "reading", "words"),
    [
        (0, "proved", "held. The labels prove"),
        (3, "no sign of a break", "inconclusive. There is no sign of a break"),
        (6, "above target", "inconclusive. An estimate is above its target"),
        (20, "broken", "did not hold. A rate is above"),
    ],
)
def test_a_proof_is_told_from_no_sign_of_a_break(wrong, reading, words):
    found = check_promise([1] * 200, np.arange(200) < wrong, 0.02)
    assert found.as_dict()["reading"] == reading
    assert found.explain().startswith(f"Verdict: {words}")
    assert (found.as_dict()["labels_needed"] is None) == (reading != "broken")


@pytest.mark.parametrize("asked", [{"miss": 0.02}, {"miss": 0.05, "false_alarm": 0.002}])
def test_the_labels_that_it_names_certify_with_three_mistakes_and_half_as_many_do_not(asked):
    found = check_promise(**week(np.random.default_rng(0), 50_000, 0.2), **asked)
    assert f"label about {found.labels_needed:,} new rows" in found.explain()
    assert found.as_dict()["miss"]["target"] == asked["miss"]

    def coverage(n):
        rows = np.arange(n)
        wrong = np.isin(rows, [0, 5, 10, 1, 2, 3])
        return certify_threshold(rows, wrong, toxic=rows % 5 == 0, **asked).coverage

    # The toxic share that it saw is an estimate, so allow it a twentieth.
    assert coverage(found.labels_needed // 2) < coverage(found.labels_needed * 21 // 20) == 1


def test_no_labelled_accepted_row_is_an_error():
    with pytest.raises(ValueError, match="`spot_check='auto'`"):
        check_promise([1, 0], [0, 0], 0.1, unlabelled=[1, 0])
