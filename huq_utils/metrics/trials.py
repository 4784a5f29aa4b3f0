"""Check a promise by calibrating many times, in a world whose every row is known."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from huq_utils.arrays import require_count
from huq_utils.metrics.bounds import Counts, Promises, Rows


def calibration_trials(
    uncertainty: ArrayLike,
    errors: ArrayLike,
    n_rows: int,
    risk: float | None = None,
    delta: float = 0.05,
    *,
    miss: float | None = None,
    toxic: ArrayLike | None = None,
    groups: pd.DataFrame | None = None,
    each_group: bool = False,
    copies: int = 1,
    trials: int = 500,
    seed: int | np.random.Generator = 0,
) -> pd.DataFrame:
    """Draw ``n_rows`` of these rows, choose a threshold from them, and judge it on all the rows.

    A trial gives two rows, indexed ``certified`` (by ``certify_threshold``) and ``plain`` (the
    widest threshold at which the drawn rows meet the targets). The columns are the true
    ``coverage``, ``risk``, ``miss`` rate, and ``group_risk``, the highest within any of ``groups``
    or overall. A refusal has 0 in all. The promise covers the groups only with ``each_group``.
    Each drawn row is passed off as ``copies`` rows.

    >>> found = calibration_trials(range(1000), np.arange(1000) >= 800, 200, risk=0.1, trials=50)
    >>> (found["risk"] > 0.1).groupby("kind").any().to_dict()
    {'certified': False, 'plain': True}
    """
    for name, count in {"n_rows": n_rows, "copies": copies, "trials": trials}.items():
        require_count(count, name)
    promises = Promises(risk, miss, delta)
    world = Rows.checked(uncertainty, errors, None, toxic, None, groups)
    promised = world if each_group else world._replace(members=world.members[:, :1])
    chosen = []
    for drawn in np.random.default_rng(seed).integers(len(world.scores), size=(trials, n_rows)):
        rows = promised.take(drawn.repeat(copies))
        every, tried = np.unique(rows.scores), promises.thresholds(rows)
        seen = Counts.of(rows, every)
        plain = (_share(seen.wrong, seen.accepted) <= (risk or 1)) & (
            _share(seen.missed, seen.toxic) <= (miss or 1)
        )
        certified = promises.keeps(seen.at(np.searchsorted(every, tried)))
        chosen += [one.max(initial=-np.inf) for one in (every[plain.all(axis=0)], tried[certified])]

    thresholds, order = np.unique(chosen, return_inverse=True)
    truth = Counts.of(world, thresholds).at(order)
    risks = _share(truth.wrong, truth.accepted)
    return pd.DataFrame(
        {
            "coverage": truth.accepted[0] / len(world.scores),
            "risk": risks[0],
            "miss": _share(truth.missed, truth.toxic)[0],
            "group_risk": risks.max(axis=0),
        },
        pd.Index(["plain", "certified"] * trials, name="kind"),
    )


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.maximum(whole, 1)
