import math

import numpy as np
import pytest

from huq_utils import check_promise
from huq_utils.metrics.bounds import Promises
from huq_utils.metrics.spot_checks import detectable_rates, spot_check_share

TRIALS = 150
# What is asked, the promise that breaks, the toxic share, and how much of the rest of that
# promise's class is accepted rightly.
CASES = [
    ({"risk": 0.02}, "risk", None, 0),
    ({"risk": 0.1}, "risk", None, 0),
    ({"miss": 0.05}, "miss", 0.1, 0),
    ({"miss": 0.2}, "miss", 0.05, 0),
    ({"false_alarm": 0.01}, "false_alarm", 0.5, 0),
    ({"miss": 0.05, "false_alarm": 0.01}, "miss", 0.1, 0.5),
    ({"miss": 0.1, "false_alarm": 0.002, "risk": 0.1}, "false_alarm", 0.2, 0.7),
]


def caught(asked, broken, rate, share, *, toxic_share, rightly, n_rows=6000, n_accepted=3600):
    """How often a week is said to break the promise ``broken``, whose true rate is ``rate``."""
    own = {"risk": n_accepted / n_rows, "miss": toxic_share, "false_alarm": 1 - (toxic_share or 0)}
    own, rightly = own[broken], 1 if broken == "risk" else rightly
    # That promise's rows: mistakes, accepted rightly, reviewed. The others: accepted, reviewed.
    world = own * np.array([rate, (1 - rate) * rightly, (1 - rate) * (1 - rightly)])
    others = max(n_accepted / n_rows - world[:2].sum(), 0)
    world = np.r_[world, min(others, 1 - own), max(1 - own - others, 0)]
    rng, found = np.random.default_rng(0), 0
    for _ in range(TRIALS):
        drawn = rng.binomial(rng.multinomial(n_rows, world), [share, share, 1, share, 1])
        kinds = np.arange(5).repeat(drawn)
        accepted, toxic = ~np.isin(kinds, [2, 4]), (kinds < 3) == (broken == "miss")
        rows = {
            "toxic": toxic,
            "missed": toxic == (kinds == 0),
            "weights": share ** -(1 * accepted),
        }
        found += check_promise(accepted, kinds == 0, **rows, **asked).verdict == "did not hold"
    return found / TRIALS


def promises(asked):
    return Promises(**{"risk": None, "miss": None, "delta": 0.05} | asked)


@pytest.mark.parametrize(("asked", "broken", "toxic_share", "rightly"), CASES)
def test_the_share_catches_three_times_the_target_and_half_of_it_does_not(
    asked, broken, toxic_share, rightly
):
    share = spot_check_share(promises(asked), n_rows=6000, n_accepted=3600, toxic_share=toxic_share)
    world = {"toxic_share": toxic_share, "rightly": rightly}
    enough, half = (
        caught(asked, broken, 3 * asked[broken], s, **world) for s in (share, share / 2)
    )
    assert half < 0.8 <= enough + 2 * math.sqrt(0.8 * 0.2 / TRIALS)


@pytest.mark.parametrize(("asked", "broken", "toxic_share", "rightly"), CASES[::2])
def test_the_detectable_rate_is_caught_four_times_in_five(asked, broken, toxic_share, rightly):
    sizes = {"n_rows": 6000, "n_accepted": 3600, "toxic_share": toxic_share}
    rates = detectable_rates(promises(asked), 0.05, **sizes)
    assert rates.keys() == asked.keys()
    found = caught(asked, broken, rates[broken], 0.05, toxic_share=toxic_share, rightly=rightly)
    assert 0.74 < found < 0.95


@pytest.mark.parametrize(("n_accepted", "toxic_share"), [(0, 0.1), (8, 0.1), (8, 0)])
def test_a_few_rows_are_all_checked_and_show_no_miss_rate(n_accepted, toxic_share):
    asked, sizes = promises({"miss": 0.1}), {"n_accepted": n_accepted, "toxic_share": toxic_share}
    assert spot_check_share(asked, n_rows=10, **sizes) == 1
    assert math.isnan(detectable_rates(asked, 1, n_rows=10, **sizes)["miss"])


@pytest.mark.parametrize("change", [{"toxic_share": None}, {"n_accepted": 11}])
def test_bad_input_is_named(change):
    sizes = {"n_rows": 10, "n_accepted": 5, "toxic_share": 0.1} | change
    with pytest.raises(ValueError, match=next(iter(change))):
        spot_check_share(promises({"miss": 0.1}), **sizes)
