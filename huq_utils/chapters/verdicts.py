"""Verdicts on the papers' claims that are more than one difference below zero."""

from huq_utils.metrics.intervals import DID_NOT_HOLD, HELD, INCONCLUSIVE, Interval
from huq_utils.metrics.verdicts import Tally


def verdict_within(interval: Interval, low: float, high: float) -> str:
    """On the claim that the true value lies between ``low`` and ``high``.

    >>> verdict_within(Interval(2, 1, 3), 0, 4), verdict_within(Interval(2, 1, 3), 2, 4)
    ('held', 'inconclusive')
    """
    if interval.one_model:
        return INCONCLUSIVE
    if low < interval.low and interval.high < high:
        return HELD
    return DID_NOT_HOLD if interval.high < low or interval.low > high else INCONCLUSIVE


def all_of(*intervals: Interval) -> str:
    """On the claim that every one of these differences is below zero."""
    return Tally({str(n): one.verdict for n, one in enumerate(intervals)}, len(intervals)).verdict
