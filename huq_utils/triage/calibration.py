"""The calibration rows: what their number can prove, and what their results say of the fit."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from huq_utils.metrics.certify import best_case_miss, best_case_risk
from huq_utils.triage.labels import NO_LABEL
from huq_utils.triage.sample import Sample


def describe_best_case(sample: Sample, calibrating: np.ndarray, n_given: int) -> str:
    """The most that the calibration rows could certify, which is known before any training."""
    distinct, n_rows = calibrating & sample.part("distinct"), calibrating.sum()
    different = f", with {distinct.sum():,} distinct ones" * int(distinct.sum() < n_rows)
    said = (
        f"{n_rows:,} of the {n_given:,} rows will calibrate{different}. At best, if none is wrong, "
        f"they can support `risk={best_case_risk(np.sum(distinct & sample.part('calibrate'))):g}`"
    )
    if (positive := sample.labels.positive) is not None:
        toxic = int(np.sum(sample.labels.numbers[distinct] == positive))
        said += f", and their {toxic:,} toxic rows `miss={best_case_miss(toxic):g}`"
    said += "."
    if sample.groups.shape[1]:
        sizes = sample.groups[distinct].sum()
        said += (
            f" `each_group=True` is held back by the smallest group, {sizes.idxmin()!r}, which has "
            f"{sizes.min():,} of those rows."
        )
    return said


def tune_cutoff(margins: np.ndarray, above: np.ndarray, costs: np.ndarray | float = 1) -> float:
    """The cut-off whose errors cost least, if the rows flagged in ``above`` belong over it.

    ``costs`` says what an error on each row costs. The cut-off lies halfway between two different
    margins. Of several as good it is the middle one.

    >>> tune_cutoff(np.array([-5.0, -4.0, -2.0, 1.0]), np.array([False, False, True, True]))
    -3.0
    """
    values, places = np.unique(margins, return_inverse=True)
    # Each row that the cut-off passes becomes wrong if it belongs above, and right if not.
    errors = np.r_[0, np.bincount(places, np.where(above, 1, -1) * costs).cumsum()]
    cutoffs = np.r_[values[0] - 1, (values[:-1] + values[1:]) / 2, values[-1] + 1]
    best = cutoffs[errors <= errors.min() + 1e-9 * np.max(costs)]
    return float(best[len(best) // 2])


def warn_if_weak(calibration: pd.DataFrame, classes: Sequence[Any]) -> None:
    from sklearn.metrics import roc_auc_score

    calibration = calibration[calibration["label"] != NO_LABEL]
    labels, predictions = calibration["label"], calibration["prediction"]
    right, usual = labels == predictions, labels.mode()[0]
    gained, lost = (right & (labels != usual)).sum(), (~right & (labels == usual)).sum()
    # A tuned cut-off hides crossed classes from the accuracy, but not from the scores' order.
    crossed = set(labels) == {0, 1} and roc_auc_score(labels, calibration["p_1"]) < 0.4
    if crossed or right.groupby(labels).mean().mean() < 1 / len(classes):
        warnings.warn(
            "The classifier does worse than chance on the calibration rows. If it is a finished "
            "model or a system's scores, are the labels paired with its classes rightly?",
            stacklevel=2,
        )
    elif gained - lost <= 2 * np.sqrt(gained + lost):  # McNemar's test
        warnings.warn(
            f"The classifier is right on {right.mean():.1%} of the calibration rows, and always "
            f"answering {classes[usual]!r} is right on {(labels == usual).mean():.1%}. Its "
            "predictions are no clear gain, although its ranking may still spare some reviews.",
            stacklevel=2,
        )
