"""How many accepted rows to label, so that ``check_promise`` would notice a broken promise."""

import math
from bisect import bisect_left

import numpy as np
from scipy.special import bdtrik

from huq_utils.arrays import require_share
from huq_utils.metrics.bounds import Promises
from huq_utils.metrics.promise_check import rate_bound

POWER, TIMES_THE_TARGET = 0.8, 3
_SHARES = [digits / 10**places for places in range(9, 1, -1) for digits in range(10, 100)] + [1.0]


def spot_check_share(
    promises: Promises, *, n_rows: int, n_accepted: int, toxic_share: float | None
) -> float:
    """The least share of accepted rows to label, to catch a rate of three times any one target.

    With the whole review queue labelled too, ``check_promise`` then says ``did not hold`` four
    times in five. It is 1 if no share is enough. A risk alone needs no ``toxic_share``.

    >>> spot_check_share(Promises(0.02, None, 0.05), n_rows=5000, n_accepted=4000, toxic_share=None)
    0.052
    """
    sizes = _sizes(promises, n_rows, n_accepted, toxic_share)
    rates = {n: min(TIMES_THE_TARGET * promises.targets[n], top) for n, (_, top) in sizes.items()}

    def enough(share: float) -> bool:
        return all(_caught(promises, n, rates[n], sizes[n][0] * share, share) for n in sizes)

    return _SHARES[bisect_left(_SHARES, True, hi=len(_SHARES) - 1, key=enough)]


def detectable_rates(
    promises: Promises, share: float, *, n_rows: int, n_accepted: int, toxic_share: float | None
) -> dict[str, float]:
    """For each promise, the lowest true rate that is caught four times in five. NaN if none is."""
    require_share(share, "share")

    def lowest(name: str, size: float, top: float) -> float:
        rates = [*np.geomspace(promises.targets[name], max(top, promises.targets[name]), 1000)]
        at = bisect_left(rates, True, key=lambda r: _caught(promises, name, r, size * share, share))
        return float([*rates, math.nan][at])

    sizes = _sizes(promises, n_rows, n_accepted, toxic_share)
    return {name: lowest(name, *size) for name, size in sizes.items()}


def _sizes(
    promises: Promises, n_rows: int, n_accepted: int, toxic_share: float | None
) -> dict[str, tuple[float, float]]:
    """How many rows each promised rate is a share of, and how high the accepted can make it."""
    if not 0 <= n_accepted <= n_rows:
        raise ValueError(f"`n_accepted` must be from 0 to `n_rows` ({n_rows}), got {n_accepted}")
    sizes = {"risk": float(n_accepted)}
    if promises.miss or promises.false_alarm:
        require_share(toxic_share, "toxic_share")  # type: ignore[arg-type]
        toxic = n_rows * (toxic_share or 0)
        sizes |= {"miss": toxic, "false_alarm": n_rows - toxic}
    return {n: (sizes[n], min(n_accepted / (sizes[n] or 1), 0.999)) for n in promises.targets}


def _caught(promises: Promises, name: str, rate: float, checked: float, share: float) -> bool:
    """Whether even an unlucky count of mistakes shows it. ``checked`` is rows times ``share``."""
    # Under one class's promise alone, its other rows are all in review. Beside another promise they
    # may be accepted rightly, in a part that is not known, so every part must do.
    parts = [1] if name == "risk" else np.linspace(0, len(promises.targets) > 1, 5)
    others = (1 - rate) * checked * np.array(parts)
    reviewed = ((1 - rate) * checked - others) / (share or 1)
    labelled = (rate * checked + others + reviewed).clip(1e-9)
    mistakes = np.nan_to_num(bdtrik(1 - POWER, labelled, rate * checked / labelled)).clip(
        0, labelled
    )
    rest, ratio = (labelled - mistakes) / (others + reviewed).clip(1e-9), 1 / (share or 1)
    counts = mistakes, others * rest, reviewed * rest
    low = rate_bound(counts, 1 if name == "risk" else ratio, promises, upper=False)
    return bool(np.all(low > promises.targets[name]))
