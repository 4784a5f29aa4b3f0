"""Which rows to accept: a threshold that is certified, or one that merely fits a budget."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from huq_utils.arrays import require_share
from huq_utils.metrics import Certificate, certify_threshold
from huq_utils.uncertainty.ranks import just_above


class CannotCertifyError(ValueError):
    """No threshold keeps the promise asked for. ``certificate`` says what could be kept."""

    def __init__(self, certificate: Certificate) -> None:
        super().__init__(certificate.explain())
        self.certificate = certificate


@dataclass(frozen=True)
class Rule:
    """Accept scores up to ``threshold``; if ``only`` is a class number, for that class alone.

    With ``readable_only`` no text is accepted that the model sees mostly as unknown tokens.
    """

    kind: Literal["certified", "empirical"]
    threshold: float
    only: int | None
    description: str
    readable_only: bool = False

    def accepts(
        self, uncertainty: np.ndarray, predictions: np.ndarray, unreadable: ArrayLike = False
    ) -> np.ndarray:
        barred = np.logical_and(self.readable_only, unreadable)
        allowed = self.only is None or predictions == self.only
        return (uncertainty <= self.threshold) & allowed & ~barred


def certify(
    calibration: pd.DataFrame,
    risk: float | None,
    delta: float = 0.05,
    only: int | None = None,
    *,
    miss: float | None = None,
    positive: int | None = None,
    groups: pd.DataFrame | None = None,
) -> Certificate:
    """What the calibration rows can promise. ``positive`` is the toxic class."""
    labels, predictions = calibration["label"], calibration["prediction"]
    among = ~np.asarray(calibration.get("unreadable", np.zeros(len(labels), dtype=bool)))
    return certify_threshold(
        calibration["uncertainty"],
        predictions != labels,
        risk,
        delta,
        among=among if only is None else among & (predictions == only),
        groups=groups,
        miss=miss,
        toxic=None if positive is None else labels == positive,
    )


def certified_rule(
    calibration: pd.DataFrame,
    risk: float | None,
    delta: float,
    only: int | None,
    *,
    repeats_once: bool = True,
    **promises: Any,
) -> Rule:
    """``promises`` go to ``certify``. Raises ``CannotCertifyError``."""
    certificate = certify(calibration, risk, delta, only, **promises)
    if certificate.threshold is None:
        raise CannotCertifyError(certificate)
    scope = "" if only is None else " Rows predicted as any other class all go to review."
    copies = " Copies of a text count as one row." * repeats_once
    return Rule(
        "certified",
        just_above(certificate.threshold, calibration["uncertainty"].to_numpy()),
        only,
        f"Certified threshold. {certificate.explain()}{copies}{scope}",
        # Format version 1 calibrated on unreadable texts as on any other.
        readable_only="unreadable" in calibration,
    )


def empirical_rule(calibration: pd.DataFrame, review: float, positive: int | None = None) -> Rule:
    require_share(review, "review")
    scores = calibration["uncertainty"].to_numpy()
    kept = math.ceil(len(scores) * (1 - review) - 1e-9)
    threshold = just_above(np.sort(scores)[kept - 1], scores) if kept else -math.inf
    threshold = math.inf if review == 0 else threshold
    seen = outcome(calibration, scores <= threshold, positive)
    description = (
        f"Empirical threshold, with no guarantee. Of {len(scores):,} calibration rows it sends "
        f"{1 - seen.coverage:.1%} to review"
    ) + (f", and {seen.risk:.2%} of the others are wrong." if kept else ".")
    if not math.isnan(seen.miss):
        description += f" It accepts {seen.miss:.1%} of the toxic rows as clean."
    return Rule("empirical", threshold, None, description)


class Outcome(NamedTuple):
    """The shares of rows accepted, of those that are wrong, and of toxic rows let through."""

    coverage: float
    risk: float
    miss: float


def outcome(calibration: pd.DataFrame, accepted: np.ndarray, positive: int | None) -> Outcome:
    wrong = calibration["prediction"] != calibration["label"]
    toxic = calibration["label"] == positive
    return Outcome(accepted.mean(), wrong[accepted].mean(), (wrong & accepted)[toxic].mean())
