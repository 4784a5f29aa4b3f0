"""Did a promise hold? A verdict from decisions that people have since labelled in part."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from huq_utils.arrays import as_flags, as_weights, require_same_order, require_same_rows
from huq_utils.metrics.bounds import Promises, Rows, risk_bound, thin
from huq_utils.metrics.certify import rounded_up_count
from huq_utils.metrics.intervals import DID_NOT_HOLD, HELD, INCONCLUSIVE

# A rate that this many times the labels would not part from its target is too close to call.
_MOST_GROWTH = 1000


class Rate(NamedTuple):
    """An estimate with its interval, and the ``count`` of labelled rows that it rests on."""

    estimate: float
    low: float
    high: float
    count: int  # type: ignore[assignment]
    out_of: int


@dataclass(frozen=True)
class PromiseCheck:
    """``risk`` is the error rate among accepted rows, and ``miss`` the share of toxic rows let by.

    ``verdict`` is ``held``, ``did not hold`` or ``inconclusive``. For the last, ``more_checks``
    estimates how many more labelled accepted rows would settle it, if the rates seen so far hold.
    ``n_unlabelled`` rows were drawn for labelling, and have no label. Unless ``weighted``, all
    rows had the same weight.
    """

    verdict: str
    risk: Rate
    miss: Rate | None
    more_checks: int | None
    n_unlabelled: int
    promises: Promises
    weighted: bool

    def explain(self) -> str:
        """The verdict and the rates, a line each."""
        lines, confidence = [f"Verdict: {self.verdict}."], 100 - 100 * self.promises.delta
        for rate, target, name, rows in [
            (self.risk, self.promises.risk, "Errors among accepted rows", "checked rows"),
            (self.miss, self.promises.miss, "Toxic rows let through", "labelled toxic rows"),
        ]:
            if rate is not None and rate.out_of:
                weighted = not math.isclose(rate.estimate, rate.count / rate.out_of)
                lines.append(
                    f"{name}: {rate.estimate:.1%} ({rate.count:,} of {rate.out_of:,} {rows}"
                    f"{', before weighting' * weighted}), with a {confidence:g}% interval "
                    f"of {rate.low:.1%} to {rate.high:.1%}."
                    + (f" The promise was at most {100 * target:g}%." if target else "")
                )
        if not self.weighted:
            lines.append(
                "The rows are taken for all that were triaged, or a random sample of those. The "
                "review queue with only some accepted rows is no such sample, and needs weights."
            )
        if self.n_unlabelled:
            lines.append(
                f"{self.n_unlabelled:,} rows have no label, and the intervals allow for any that "
                "they could have. If they were skipped by chance alone, add --missing-at-random."
            )
        if self.more_checks:
            lines.append(
                f"If these rates hold, about {self.more_checks:,} more spot checks would settle "
                "it, with the review queues that they come with."
            )
        elif self.verdict == INCONCLUSIVE:
            lines.append("At these rates, no practical number of spot checks would settle it.")
        return "\n".join(lines)

    def as_dict(self) -> dict[str, Any]:
        """For JSON."""
        found: dict[str, Any] = {"verdict": self.verdict}
        for name, rate in {"risk": self.risk, "miss": self.miss}.items():
            target = {"target": getattr(self.promises, name)}
            found[name] = rate._asdict() | target if rate and rate.out_of else None
        confidence = {"confidence": 1 - self.promises.delta}
        return found | confidence | {"more_checks": self.more_checks, "no_label": self.n_unlabelled}


def check_promise(
    accepted: ArrayLike,
    errors: ArrayLike,
    risk: float | None = None,
    delta: float = 0.05,
    *,
    miss: float | None = None,
    toxic: ArrayLike | None = None,
    missed: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    unlabelled: ArrayLike | None = None,
    seed: int = 0,
) -> PromiseCheck:
    """Judge a ``risk`` or a ``miss`` rate on the rows that were drawn for labelling.

    ``weights`` are 1 over each row's chance of being drawn. Where they differ among the accepted
    rows, or among the others, those are thinned to a uniform sample by ``seed``. The other
    arguments are as in ``certify_threshold``. The intervals are exact, and are about the rule's
    long-run rates. A promise held if its whole interval is at or under the target.

    >>> check_promise([True] * 400, np.arange(400) < 2, risk=0.02).verdict
    'held'
    """
    promises = Promises(risk, miss, delta)
    if miss is not None and toxic is None:
        raise ValueError("miss needs toxic, which marks the rows that truly are toxic")
    require_same_order(accepted=accepted, errors=errors, toxic=toxic, weights=weights)
    kept = as_flags(accepted, "accepted")
    rows = Rows.checked(kept, errors, toxic=toxic, missed=missed, unlabelled=unlabelled)
    unknown = (
        np.zeros(len(kept), bool) if unlabelled is None else as_flags(unlabelled, "unlabelled")
    )
    chances = np.ones(len(kept)) if weights is None else as_weights(weights)
    require_same_rows(accepted=kept, weights=chances)
    if not (kept & ~unknown).any():
        raise ValueError(
            "no accepted row has a label, so nothing is known about them. Triage with "
            "--spot-check, and label the rows that have a weight."
        )
    rng, checked, reviewed = np.random.default_rng(seed), kept.copy(), ~kept
    checked[kept], reviewed[~kept] = thin(chances[kept], rng), thin(chances[~kept], rng)
    ratio = chances[kept].max() / chances[kept if kept.all() else ~kept].max()

    def tally(counted: np.ndarray, among: np.ndarray, others: np.ndarray) -> np.ndarray:
        parts = counted & checked, among & ~counted & checked, among & others
        return np.array([part.sum() for part in parts])

    # Each rate as observed, then with the rows that have no label at their best and at their worst.
    wrong, lost, nobody = (
        rows.mistakes["risk"] & ~unknown,
        rows.mistakes["miss"] & ~unknown,
        np.zeros_like(kept),
    )
    tallies = {
        "risk": [
            (wrong, ~unknown, nobody),
            (wrong, kept, nobody),
            (rows.mistakes["risk"], kept, nobody),
        ],
        "miss": [
            (lost, rows.classes["miss"], reviewed),
            (lost, rows.classes["miss"] | unknown, reviewed),
            (rows.mistakes["miss"], rows.classes["miss"], reviewed),
        ],
    }
    counts = {name: np.array([tally(*case) for case in cases]) for name, cases in tallies.items()}
    ratios = {"risk": 1.0, "miss": ratio}

    def judge(growth: float) -> str:
        targets = {name: t for name, t in {"risk": risk, "miss": miss}.items() if t is not None}
        rates = [(_rate(counts[n] * growth, ratios[n], delta), t) for n, t in targets.items()]
        if any(rate.low > target for rate, target in rates):
            return DID_NOT_HOLD
        return HELD if all(rate.high <= target for rate, target in rates) else INCONCLUSIVE

    verdict, more = judge(1), None
    if verdict == INCONCLUSIVE:
        enough = (g for g in np.geomspace(1.05, _MOST_GROWTH, 100) if judge(g) != INCONCLUSIVE)
        if growth := next(enough, None):
            more = rounded_up_count((growth - 1) * checked.sum())
    found = {name: _rate(counts[name], ratios[name], delta) for name in counts}
    on_misses = None if toxic is None else found["miss"]
    facts = int(unknown.sum()), promises, bool(np.ptp(chances))
    return PromiseCheck(verdict, found["risk"], on_misses, more, *facts)


def _rate(counts: np.ndarray, ratio: float, delta: float) -> Rate:
    """``counts`` has three cases of: accepted rows that count, other accepted rows, reviewed rows.

    An accepted row stands for ``ratio`` times as many as a reviewed one. The rate is then the
    product of two binomial shares, that counted among the accepted and that accepted among all, and
    each gets half of the level.
    """

    def upper(part: float, whole: float, level: float) -> float:
        return float(risk_bound(part, whole, level))

    def lower(part: float, whole: float, level: float) -> float:
        return 1 - upper(whole - part, whole, level)

    def share(part: float, whole: float, level: float) -> float:
        return part / whole if whole else 0.0

    figures = []
    for (counted, others, reviewed), bound in zip(counts, (share, lower, upper), strict=True):
        accepted = counted + others
        if ratio == 1:
            figures.append(bound(counted, accepted + reviewed, delta / 2))
        else:
            drawn = bound(accepted, accepted + reviewed, delta / 4)
            of_all = ratio * drawn / (ratio * drawn + 1 - drawn)
            figures.append(bound(counted, accepted, delta / 4) * of_all)
    estimate, low, high = map(float, figures)
    return Rate(estimate, low, high, int(counts[0, 0]), int(counts[0].sum()))
