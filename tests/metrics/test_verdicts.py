import math

import numpy as np
import pytest

from huq_utils.chapters.verdicts import all_of, verdict_within
from huq_utils.metrics import Differences, Interval, Tally

BELOW, ACROSS, ABOVE = Interval(-2, -3, -1), Interval(0, -1, 1), Interval(2, 1, 3)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0, 4, "held"),
        (-math.inf, 4, "held"),
        (1, 4, "inconclusive"),
        (2, 2.5, "inconclusive"),
        (-1, 0, "did not hold"),
        (4, math.inf, "did not hold"),
    ],
)
def test_a_value_within_bounds(low, high, expected):
    assert verdict_within(ABOVE, low, high) == expected


def test_an_undefined_interval_decides_nothing():
    unknown = Interval(math.nan, math.nan, math.nan)
    assert verdict_within(unknown, 0, 1) == unknown.verdict == "inconclusive"


def test_all_must_hold_and_one_can_refute():
    assert all_of(BELOW, BELOW) == "held"
    assert all_of(BELOW, ACROSS) == "inconclusive"
    assert all_of(BELOW, ACROSS, ABOVE) == "did not hold"


@pytest.mark.parametrize(
    ("needed", "planned", "expected"),
    [(1, 0, "held"), (2, 0, "inconclusive"), (3, 0, "did not hold"), (3, 4, "inconclusive")],
)
def test_cases_add_up(needed, planned, expected):
    assert Differences(a=BELOW, b=ACROSS, c=ABOVE).tally(needed, planned).verdict == expected


def test_no_case_is_not_run():
    assert Tally({}, needed=1, planned=8).verdict == "not run"


def test_differences_name_their_clear_cases_and_average():
    gaps = Differences(
        {name: Interval(x, x, x, np.full(10, x)) for name, x in {"a": -3, "b": 0, "c": 1}.items()}
    )
    assert (gaps.better, gaps.worse) == (["a"], ["c"])
    assert gaps.without("b").mean == Interval(-1, -1, -1)
