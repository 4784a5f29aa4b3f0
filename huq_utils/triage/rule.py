"""Which rows to decide unseen: thresholds that keep a promise, or one that fits a budget."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from huq_utils.arrays import require_share
from huq_utils.metrics.bounds import Promises
from huq_utils.metrics.certificate import Certificate
from huq_utils.metrics.certify import certify_threshold
from huq_utils.triage.labels import NO_LABEL
from huq_utils.uncertainty.ranks import just_above

_OPENINGS = {
    "certified": "Certified threshold.",
    "cross-validated": "Cross-validated threshold, whose confidence is approximate.",
    "empirical": "Empirical threshold, with no guarantee.",
}


class CannotCertifyError(ValueError):
    """The labelled rows cannot prove a promise. ``certificate`` says what they could prove."""

    def __init__(self, message: str, certificate: Certificate) -> None:
        super().__init__(message)
        self.certificate = certificate


class Observed(NamedTuple):
    """Counts of labelled rows, or their total weights.

    Of the ``accepted`` rows, ``removed`` are predicted toxic. ``missed`` are toxic and published,
    and ``blocked`` are harmless and removed.
    """

    rows: float
    accepted: float
    wrong: float
    toxic: float
    removed: float
    missed: float
    blocked: float

    @classmethod
    def of(
        cls, rows: pd.DataFrame, accepted: np.ndarray, toxic: Sequence[int], weights: Any = 1
    ) -> "Observed":
        """``rows`` has the class numbers ``label`` and ``prediction``."""
        is_toxic, as_toxic, errors = _outcomes(rows, toxic)
        removed, wrong = accepted & as_toxic, accepted & errors
        counted = (rows["label"].to_numpy() != NO_LABEL) * weights
        marked = True, accepted, wrong, is_toxic, removed, wrong & is_toxic, wrong & removed
        return cls(*((counted * flags).sum() for flags in marked))

    def shares(self) -> dict[str, float]:
        """Of all rows, and then the three rates that can be promised."""
        return {
            "published": (self.accepted - self.removed) / self.rows,
            "removed": self.removed / self.rows,
            "reviewed": 1 - self.accepted / self.rows,
            "risk": self.wrong / (self.accepted or 1),
            "miss": self.missed / (self.toxic or 1),
            "false_alarm": self.blocked / (self.rows - self.toxic or 1),
        }

    def describe(self) -> str:
        said = "{reviewed:.1%} of the rows went to review, and {risk:.1%} of the others were wrong."
        if self.toxic:
            said = (
                "{published:.1%} of the rows were published, {removed:.1%} removed and "
                "{reviewed:.1%} reviewed; {miss:.1%} of the toxic rows got through, and "
                "{false_alarm:.1%} of the harmless ones were removed."
            )
        return said.format(**self.shares())


@dataclass(frozen=True)
class Rule:
    """Accept an unflagged row whose uncertainty is at most its predicted class's ``limits``.

    ``kind`` is ``certified``, ``cross-validated`` or ``empirical``. ``toxic`` has the numbers of
    the classes that are removed. ``promise`` says in a sentence what is promised, if anything.
    """

    kind: str
    limits: tuple[float, ...]
    toxic: tuple[int, ...]
    promises: Promises | None = None
    promise: str = ""
    description: str = ""

    def accepts(
        self, rows: pd.DataFrame | dict[str, np.ndarray], flagged: np.ndarray
    ) -> np.ndarray:
        limits = np.take(self.limits, rows["prediction"])
        return np.asarray((rows["uncertainty"] <= limits) & np.logical_not(flagged))

    def observe(self, calibration: pd.DataFrame) -> Observed:
        accepted = self.accepts(calibration, calibration["flagged"])
        return Observed.of(calibration, accepted, self.toxic)

    def described(self, calibration: pd.DataFrame) -> "Rule":
        seen = f"Observed in calibration, and not promised: {self.observe(calibration).describe()}"
        parts = _OPENINGS[self.kind], self.promise, seen
        return replace(self, description=" ".join(filter(None, parts)))


def certify(
    calibration: pd.DataFrame,
    risk: float | None,
    delta: float = 0.05,
    among: Sequence[int] | None = None,
    *,
    toxic: Sequence[int] = (),
    groups: pd.DataFrame | None = None,
    **targets: float | None,
) -> Certificate:
    """What the calibration rows can promise, if only the classes ``among`` may be accepted."""
    # A risk, unlike a bound on one class, depends on where the cut-off was tuned to lie.
    rows = calibration if risk is None else calibration[~calibration["tuned"]]
    is_toxic, as_toxic, errors = _outcomes(rows, toxic)
    return certify_threshold(
        rows["uncertainty"],
        errors,
        risk,
        delta,
        among=~rows["flagged"] & (among is None or np.isin(rows["prediction"], among)),
        groups=None if groups is None else groups.loc[rows.index],
        toxic=is_toxic if toxic else None,
        missed=~as_toxic if toxic else None,
        distinct=rows["distinct"],
        unlabelled=rows["label"] == NO_LABEL,
        **targets,
    )


def promised_rule(
    calibration: pd.DataFrame,
    kind: str,
    promises: Promises,
    toxic: tuple[int, ...],
    only: int | None = None,
    groups: pd.DataFrame | None = None,
) -> Rule:
    """Publishing and removing each get a threshold, or with a risk they share one.

    Raises ``CannotCertifyError``.
    """
    classes, risk = range(_n_classes(calibration)), promises.risk
    targets = {"miss": promises.miss, "false_alarm": promises.false_alarm}
    sides = [(list(classes), targets)]
    if risk is None:
        decided = {"miss": [n for n in classes if n not in toxic], "false_alarm": list(toxic)}
        sides = [(decided[name], {name: target}) for name, target in targets.items() if target]
    limits = np.full(len(classes), -math.inf)
    for side, asked in sides:
        among, delta = [n for n in side if only in (None, n)], promises.delta / len(sides)
        if not among:
            raise ValueError(
                f"`{next(iter(asked))}=` could decide no row. `miss=` only publishes harmless "
                "classes and `false_alarm=` only removes toxic ones, so each needs such a class "
                "that `positive=` and `predicted_class=` leave to it."
            )
        found = certify(calibration, risk, delta, among, toxic=toxic, groups=groups, **asked)
        found = replace(found, delta=promises.delta)
        if found.threshold is None:
            raise CannotCertifyError(found.explain(), found)
        scores = calibration["uncertainty"].to_numpy()[np.isin(calibration["prediction"], among)]
        limits[among] = just_above(found.threshold, scores)
    promise = "" if kind == "empirical" else replace(found, **targets).promised()  # type: ignore[arg-type]
    return Rule(kind, tuple(limits), toxic, promises, promise).described(calibration)


def budget_rule(calibration: pd.DataFrame, review: float, toxic: tuple[int, ...] = ()) -> Rule:
    """The threshold that sends the share ``review`` of the calibration rows to review."""
    require_share(review, "review")
    scores = calibration["uncertainty"][~calibration["flagged"]].to_numpy()
    kept = min(math.ceil(len(calibration) * (1 - review) - 1e-9), len(scores))
    threshold = just_above(np.sort(scores)[kept - 1], scores) if kept else -math.inf
    limits = (math.inf if review == 0 else threshold,) * _n_classes(calibration)
    return Rule("empirical", limits, toxic).described(calibration)


def describe_ties(rule: Rule, calibration: pd.DataFrame, review: float) -> str:
    """Why a budget's rule reviews far fewer rows than were asked for, if it does."""
    reviewed = 1 - rule.accepts(calibration, calibration["flagged"]).mean()
    if reviewed >= review / 2 - 1 / len(calibration):
        return ""
    return (
        f"`review={review:g}` sends only {reviewed:.1%} of the calibration rows to review, "
        "because the next rows all tie, as verdicts of 0 and 1 do. To tell them apart, use "
        "finer scores, or fit with `texts=` and `combine=True`."
    )


def _n_classes(calibration: pd.DataFrame) -> int:
    return calibration.filter(regex="^p_").shape[1]


def _outcomes(rows: pd.DataFrame, toxic: Sequence[int]) -> tuple[np.ndarray, ...]:
    """Whether each row is toxic, predicted toxic, and wrong. To mix up toxic classes is not."""
    labels, predictions = rows["label"].to_numpy(), rows["prediction"].to_numpy()
    is_toxic, as_toxic = (np.isin(each, toxic, kind="sort") for each in (labels, predictions))
    return is_toxic, as_toxic, (labels != predictions) & ~(is_toxic & as_toxic)
