"""A threshold under which errors, misses or false alarms are with high probability few enough."""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from huq_utils.arrays import as_flags, require_same_order, require_same_rows, without_tensors
from huq_utils.metrics.bounds import Counts, Promises, Rows, grid_size, risk_bound
from huq_utils.metrics.certificate import Certificate, rounded_up_share


def certify_threshold(
    uncertainty: ArrayLike,
    errors: ArrayLike,
    risk: float | None = None,
    delta: float = 0.05,
    *,
    among: ArrayLike | None = None,
    groups: pd.DataFrame | None = None,
    miss: float | None = None,
    false_alarm: float | None = None,
    toxic: ArrayLike | None = None,
    missed: ArrayLike | None = None,
    repeats: ArrayLike | None = None,
    distinct: ArrayLike | None = None,
    unlabelled: ArrayLike | None = None,
) -> Certificate:
    """The widest threshold that keeps, with probability 1 - delta, every promise asked for.

    ``risk`` limits the share of accepted rows that are wrong, ``miss`` the share of the ``toxic``
    rows that is accepted as clean, and ``false_alarm`` the share of the other rows that is accepted
    as toxic. ``missed`` marks the rows predicted clean; without it, every error on a toxic row is a
    miss, and any other a false alarm. With ``groups``, a column of flags for each, the promises
    also hold within every group. Groups may overlap. ``among`` marks the only rows that may be
    accepted, such as those predicted clean; new rows must pass the same rule.

    The rows must be drawn like the future ones, and used neither for training nor for tuning the
    score, and a row's score must not depend on other rows. Rows marked ``unlabelled`` count against
    every promise that their prediction could break.

    **The rows must be independent draws.** A text that really recurs is drawn again, but copies
    made by an export pass for evidence. Give ``repeats``, a key for each row such as its text, and
    the threshold must also pass with each key counted once, so it holds in either case. A row whose
    key is missing counts. ``distinct`` marks the rows of that second count directly.

    The promises share delta equally. Misses and false alarms only grow with the threshold, so one
    exact binomial bound serves all thresholds. For ``risk``, each of a fixed grid of coverages gets
    a bound at an equal part of the level (Learn then Test; Angelopoulos et al., 2021), and one that
    passes hands its level on to the next wider one (the fallback procedure).
    Groups take no part: a threshold that is bad for some group must pass that group's own test.
    Raises ``ValueError`` for other shapes or values.

    >>> scores, errors = np.arange(1000), np.arange(1000) >= 900
    >>> certify_threshold(scores, errors, risk=0.02).coverage
    0.875
    >>> certify_threshold(scores, errors, risk=0.001).threshold is None
    True
    >>> certify_threshold(scores, errors, miss=0.1, toxic=scores >= 800).observed_miss
    0.06
    """
    promises = Promises(risk, miss, delta, false_alarm)
    if toxic is None and not (miss is None and false_alarm is None and missed is None):
        raise ValueError("`miss`, `false_alarm` and `missed` need `toxic`, to mark the toxic rows")
    marks = {"among": among, "toxic": toxic, "missed": missed, "unlabelled": unlabelled}
    others = {"groups": groups, "repeats": repeats, "distinct": distinct}
    require_same_order(uncertainty=uncertainty, errors=errors, **marks, **others)
    rows = Rows.checked(uncertainty, errors, groups, **marks)
    n_rows, names = len(rows.scores), [] if groups is None else list(groups)
    once = np.ones(n_rows, bool) if distinct is None else as_flags(distinct, "distinct")
    require_same_rows(uncertainty=rows.scores, distinct=once)
    if repeats is not None:
        keys = pd.Series(without_tensors(repeats), dtype=object)
        require_same_rows(uncertainty=rows.scores, repeats=keys.to_numpy())
        once = once & (~keys.duplicated() | keys.isna()).to_numpy()
    if not once.all():
        # The distinct rows are tested as further groups, so they take none of delta either.
        rows = rows._replace(members=np.c_[rows.members, rows.members & once[:, None]])

    thresholds = promises.thresholds(rows)
    counts = Counts.of(rows, thresholds)
    found: dict[str, Any] = vars(promises) | {
        "n_rows": n_rows,
        "n_eligible": int(counts.n_eligible),
        "n_toxic": None if toxic is None else int(rows.classes["miss"].sum()),
        "n_harmless": None if toxic is None else int(rows.classes["false_alarm"].sum()),
        "n_distinct": int(once.sum()),
        "n_unlabelled": int(rows.unlabelled.sum()),
        "groups": tuple(names),
    }
    if not len(thresholds):
        found |= {f"lowest_{name}": 1.0 for name in promises.targets}
        return Certificate(**found)
    # Each promise's best is sought where the others are kept. The first test of a risk to pass has
    # been handed nothing, and a class's mistakes are fewest at the narrowest threshold.
    bounds = {}
    for name in promises.targets:
        beside = promises.keeps(counts, but=name)
        tried = np.flatnonzero(beside if beside.any() else ~beside)[: None if name == "risk" else 1]
        bounds[name] = counts.bounds(name, promises.level(name, counts.n_eligible), tried)
        found[f"lowest_{name}"] = float(bounds[name].max(axis=0).min())
    if (kept := np.flatnonzero(promises.keeps(counts))).size:
        best = kept[-1]
        for name in promises.targets:
            level = promises.risk_levels(counts)[best] if name == "risk" else promises.level(name)
            found[f"{name}_bound"] = float(counts.bounds(name, level, best).max())
        fields = {"risk": "n_wrong", "miss": "n_missed", "false_alarm": "n_removed"}
        for name in {"risk", "miss", *promises.targets}:
            found[fields[name]], out_of = (int(part[name][0, best]) for part in counts[:2])
            found[f"observed_{name}"] = found[fields[name]] / out_of if out_of else None
        accepted = int(counts.out_of["risk"][0, best])
        return Certificate(float(thresholds[best]), accepted / n_rows, n_accepted=accepted, **found)

    failed = Certificate(**found).failed
    short = _short_groups(bounds[failed], promises.targets[failed], len(names))
    sizes = rows.members.sum(axis=0) if failed == "risk" else counts.out_of[failed][:, 0]
    surest = rows.eligible & (rows.scores == rows.scores[rows.eligible].min())
    counts = counts if risk else Counts.of(rows, thresholds[:1])
    growth = promises.growth_needed(counts)
    return Certificate(
        rows_needed=None if growth is None else rounded_up_count(n_rows * growth),
        out_of_reach=growth is None and promises.out_of_reach(counts),
        short_groups=tuple(dict.fromkeys(names[n % (len(names) + 1) - 1] for n in short)),
        weakest_rows=int(sizes[short[0]]) if short else None,
        n_tied=int(surest.sum()) if failed != "risk" and rows.mistakes[failed][surest].any() else 0,
        **found,
    )


def best_case_risk(n_rows: int, delta: float = 0.05) -> float:
    """The lowest risk that so many calibration rows could certify, if none of them were wrong.

    >>> best_case_risk(100), best_case_risk(1000)
    (0.0451, 0.0058)
    """
    return rounded_up_share(float(risk_bound(0, n_rows, delta / grid_size(n_rows))))


def best_case_miss(n_toxic: int, delta: float = 0.05) -> float:
    """The lowest miss rate that so many toxic calibration rows could certify, if all were caught.

    >>> best_case_miss(59)
    0.0496
    """
    return rounded_up_share(float(risk_bound(0, n_toxic, delta)))


def _short_groups(bounds: np.ndarray, target: float, n_groups: int) -> list[int]:
    """The groups that fail even alone, the worst first, or else the worst where all do best."""
    alone = bounds.min(axis=1)
    short = [group for group in np.argsort(-alone, kind="stable") if alone[group] > target]
    short = short or [bounds[:, bounds.max(axis=0).argmin()].argmax()]
    # No group is to blame where all rows together are further from the target.
    named = [int(group) for group in short if group % (n_groups + 1)]
    return named if short[0] in named else []


def rounded_up_count(count: float) -> int:
    """To two leading digits, for an estimate of how many rows are needed."""
    step = 10 ** max(int(math.log10(count)) - 1, 0)
    return math.ceil(count / step) * step
