"""Did a promise hold? A verdict from decisions that people have since labelled in part."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaincinv

from huq_utils.arrays import as_flags, as_weights, require_same_order, require_same_rows
from huq_utils.metrics.bounds import Promises, Rows, lower_bound, risk_bound, thin
from huq_utils.metrics.certificate import WORDS
from huq_utils.metrics.certify import rounded_up_count
from huq_utils.metrics.intervals import DID_NOT_HOLD, HELD, INCONCLUSIVE

# A rate that this many times the labels would not part from its target is too close to call.
_MOST_GROWTH = 1000
# A new calibration should have rows enough to pass with so many mistakes.
_ALLOWED_MISTAKES = 3
_TITLES = {
    "risk": ("Errors among accepted rows", "checked rows"),
    "miss": ("Toxic rows published unseen", "labelled toxic rows"),
    "false_alarm": ("Harmless rows removed unseen", "labelled harmless rows"),
}
_READINGS = {
    "proved": "The labels prove every promise.",
    "no sign of a break": "There is no sign of a break, but the labels are too few for a proof.",
    "above target": "An estimate is above its target, but by no more than chance could explain.",
    "broken": "A rate is above its target by more than chance can explain.",
}


class Rate(NamedTuple):
    """An estimate with its interval, and the ``count`` of labelled rows that it rests on."""

    estimate: float
    low: float
    high: float
    count: int  # type: ignore[assignment]
    out_of: int


@dataclass(frozen=True)
class PromiseCheck:
    """A rate for each kind of promise, and a ``verdict``: held, did not hold or inconclusive.

    If inconclusive, ``more_checks`` estimates how many more labelled accepted rows would settle it,
    if the rates seen so far hold. If it did not hold, ``labels_needed`` estimates how many randomly
    drawn rows must be labelled to calibrate again. ``n_unlabelled`` rows were drawn for labelling,
    and have no label. Unless ``weighted``, all rows had the same weight.
    """

    verdict: str
    risk: Rate
    miss: Rate | None
    more_checks: int | None
    n_unlabelled: int
    promises: Promises
    weighted: bool
    false_alarm: Rate | None = None
    labels_needed: int | None = None

    @property
    def reading(self) -> str:
        """``proved``, ``broken``, or if inconclusive ``no sign of a break`` or ``above target``."""
        above = any(getattr(self, n).estimate > t for n, t in self.promises.targets.items())
        unsettled = "above target" if above else "no sign of a break"
        return {HELD: "proved", DID_NOT_HOLD: "broken"}.get(self.verdict, unsettled)

    def explain(self) -> str:
        """The verdict and the rates, a line each."""
        lines = [f"Verdict: {self.verdict}. {_READINGS[self.reading]}"]
        for name, (title, rows) in _TITLES.items():
            rate, target = getattr(self, name), getattr(self.promises, name)
            if rate and rate.out_of:
                weighted = not math.isclose(rate.estimate, rate.count / rate.out_of)
                lines.append(
                    f"{title}: {rate.estimate:.1%} ({rate.count:,} of {rate.out_of:,} {rows}"
                    f"{', before weighting' * weighted}), with a "
                    f"{100 - 100 * self.promises.delta:g}% interval of {rate.low:.1%} to "
                    f"{rate.high:.1%}."
                    + (f" The promise was at most {100 * target:g}%." if target else "")
                )
            elif target:
                lines.append(f"{title}: not known, since no labelled row is {WORDS[name][1]}.")
        if not self.weighted:
            lines.append(
                "The rows are taken for all that were triaged, or a random sample of those. The "
                "review queue with only some accepted rows is no such sample, and needs weights."
            )
        if self.n_unlabelled:
            lines.append(
                f"{self.n_unlabelled:,} rows have no label, and the intervals allow for any that "
                "they could have. If they were skipped by chance, use `missing_at_random=True`."
            )
        if self.labels_needed:
            lines.append(
                f"To calibrate again, label about {self.labels_needed:,} new rows, drawn at "
                f"random. That is enough to certify with {_ALLOWED_MISTAKES} mistakes among them."
            )
        elif self.more_checks:
            lines.append(
                f"If these rates hold, about {self.more_checks:,} more spot checks would settle "
                "it, with the review queues that they come with."
            )
        elif self.verdict == INCONCLUSIVE:
            lines.append("At these rates, no practical number of spot checks would settle it.")
        return "\n".join(lines)

    def as_dict(self) -> dict[str, Any]:
        """For JSON."""
        keys = "verdict", "reading", "more_checks", "labels_needed"
        found = {key: getattr(self, key) for key in keys}
        for name in _TITLES:
            rate, target = getattr(self, name), {"target": getattr(self.promises, name)}
            found[name] = rate._asdict() | target if rate and rate.out_of else None
        return found | {"confidence": 1 - self.promises.delta, "no_label": self.n_unlabelled}


def check_promise(
    accepted: ArrayLike,
    errors: ArrayLike,
    risk: float | None = None,
    delta: float = 0.05,
    *,
    miss: float | None = None,
    false_alarm: float | None = None,
    toxic: ArrayLike | None = None,
    missed: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    unlabelled: ArrayLike | None = None,
    seed: int = 0,
) -> PromiseCheck:
    """Judge a ``risk``, a ``miss`` rate or a ``false_alarm`` rate on rows drawn for labelling.

    ``weights`` are 1 over each row's chance of being drawn. Where they differ among the accepted
    rows, or among the others, those are thinned to a uniform sample by ``seed``. The other
    arguments are as in ``certify_threshold``. The intervals are exact, and are about the rule's
    long-run rates. A promise held if its whole interval is at or under the target.

    >>> check_promise([True] * 400, np.arange(400) < 2, risk=0.02).verdict
    'held'
    """
    promises = Promises(risk, miss, delta, false_alarm)
    if toxic is None and (miss or false_alarm):
        raise ValueError("`miss` and `false_alarm` need `toxic`, to mark the toxic rows")
    marks = {"toxic": toxic, "missed": missed, "unlabelled": unlabelled}
    require_same_order(accepted=accepted, errors=errors, weights=weights, **marks)
    kept = as_flags(accepted, "accepted")
    rows = Rows.checked(kept, errors, None, **marks)
    chances = as_weights(weights, len(kept))
    require_same_rows(accepted=kept, weights=chances)
    if not kept.any():
        raise ValueError("no row was accepted, and a review queue alone says nothing of a promise")
    if not (kept & ~(unknown := rows.unlabelled)).any():
        raise ValueError(
            "no accepted row has a label, so nothing is known about them. Triage with "
            "`spot_check='auto'`, and label the rows that have a weight."
        )
    rng, checked, reviewed = np.random.default_rng(seed), kept.copy(), ~kept
    checked[kept], reviewed[~kept] = thin(chances[kept], rng), thin(chances[~kept], rng)
    ratio = chances[kept].max() / chances[kept if kept.all() else ~kept].max()

    # Each rate as observed, then with the rows that have no label at their best and at their worst.
    counts, among = {}, rows.classes | {"risk": kept & ~unknown}
    for name, worst in rows.mistakes.items():
        counted = np.array([worst & ~unknown, worst & ~unknown, worst]) & checked
        whole = np.array([among[name], among[name] | unknown, among[name]])
        parts = counted, whole & ~counted & checked, whole & reviewed & (name != "risk")
        counts[name] = np.sum(parts, axis=-1).T

    def rate(name: str, growth: float = 1) -> Rate:
        (seen, best, worst), weight = counts[name] * growth, 1 if name == "risk" else ratio
        low = rate_bound(best, weight, promises, upper=False)
        high = rate_bound(worst, weight, promises, upper=True)
        estimate = float(seen[0] / (seen[0] + seen[1] + seen[2] / weight or 1))
        return Rate(estimate, float(low), float(high), int(seen[0]), int(seen.sum()))

    def judge(growth: float) -> str:
        rates = [(rate(name, growth), target) for name, target in promises.targets.items()]
        if any(rate.low > target for rate, target in rates):
            return DID_NOT_HOLD
        return HELD if all(rate.high <= target for rate, target in rates) else INCONCLUSIVE

    verdict, more, labels = judge(1), None, None
    if verdict == INCONCLUSIVE:
        enough = (g for g in np.geomspace(1.05, _MOST_GROWTH, 100) if judge(g) != INCONCLUSIVE)
        if growth := next(enough, None):
            more = rounded_up_count((growth - 1) * checked.sum())
    elif verdict == DID_NOT_HOLD:
        needs = [
            gammaincinv(_ALLOWED_MISTAKES + 1, 1 - promises.level(name)) / target / share
            for name, target in promises.targets.items()
            if (share := chances[among[name]].sum() / chances[~unknown].sum())
        ]
        labels = rounded_up_count(max(needs))
    on_misses = None if toxic is None else rate("miss")
    on_alarms = rate("false_alarm") if false_alarm else None
    facts = int(unknown.sum()), promises, bool(np.ptp(chances))
    return PromiseCheck(verdict, rate("risk"), on_misses, more, *facts, on_alarms, labels)


def rate_bound(counts: Any, ratio: float, promises: Promises, *, upper: bool) -> np.ndarray:
    """One end of an interval, from counts of accepted mistakes, other accepted and reviewed rows.

    An accepted row stands for ``ratio`` times as many as a reviewed one. The rate then follows from
    two binomial shares: the mistakes among all, and the accepted among the rest. They divide the
    level, and the first, which matters more, gets four fifths.
    """
    (mistakes, others, reviewed), level = counts, promises.delta / max(len(promises.targets), 2)
    bound, rest = risk_bound if upper else lower_bound, others + reviewed
    if ratio == 1:
        return bound(mistakes, mistakes + rest, level)
    share = bound(mistakes, mistakes + rest, 0.8 * level)
    accepted = (lower_bound if upper == (ratio > 1) else risk_bound)(others, rest, 0.2 * level)
    return share / (share + (1 - share) * (accepted + (1 - accepted) / ratio))
